# Kernels that call methods of the user's own.

struct Fixed
    raw::Int32
end
raw(A::CuDeviceArray{Fixed}) = reinterpret(Int32, A)
Base.getindex(A::CuDeviceArray{Fixed}, i::Int) = Fixed(raw(A)[i] + 100)
Base.setindex!(A::CuDeviceArray{Fixed}, value::Fixed, i::Int) = (raw(A)[i] = -value.raw; A)
Base.getindex(::MVector{2,Fixed}, i::Int) = Fixed(777)

struct Backwards <: Integer
    from_end::Int
end
Base.getindex(A::CuDeviceVector{Float32}, i::Backwards) = A[end - i.from_end]

fetch_at(out, A, I...) = (@inbounds out[1] = A[I...]; nothing)

@testset "the user's indexing methods run" begin
    function each_way(out, A, values)
        out[1] = A[2].raw
        out[2] = A[1, 2].raw
        out[3] = A[CartesianIndex(2, 2)].raw
        out[4] = view(A, 2, :)[1].raw
        out[5] = A[Int32(2)].raw
        out[6] = (@invoke getindex(A::CuDeviceArray, 2::Integer)).raw
        out[7] = MVector(Fixed(1), Fixed(2))[1].raw
        out[8] = values[Backwards(1)]
        A[1] = Fixed(5)
        A[2, 2] = Fixed(6)
        return
    end
    function results()
        out, A = blank(8), CuArray(Fixed.([1 3; 2 4]))
        @cuda each_way(out, A, CuArray(Float32[7, 8, 9]))
        return Array(out), [each.raw for each in Array(A)]
    end
    @test quietly(results) == results() == ([102, 103, 104, 102, 2, 2, 777, 8], [-5 3; 2 -6])

    out, A = CuArray([Fixed(0)]), CuArray(Fixed.([1 3; 2 4]))
    @test fault_of(() -> @cuda fetch_at(out, A, 5)) isa OutOfBoundsError
    @test fault_of(() -> @cuda fetch_at(out, A, 3, 1)).axis == 1
    @test fault_of(() -> @cuda fetch_at(blank(1), blank(4), 5)).index == (5,)
end

struct Late
    raw::Int32
end

@testset "an indexing method that is defined after a launch" begin
    out, A = CuArray([Late(0)]), CuArray([Late(1)])
    launch() = @cuda fetch_at(out, A, 1, 1)
    before = quietly(launch)
    @test Array(out) == [Late(1)]
    @eval Base.getindex(::CuDeviceArray{Late}, ::Int) = Late(2)
    @test invokelatest(quietly, launch).fun != before.fun
    @test Array(out) == [Late(2)]
end

struct Wrapper{T,P} <: AbstractVector{T}
    inner::P
end
Wrapper{T}(inner) where {T} = Wrapper{T,typeof(inner)}(inner)
Base.parent(wrapper::Wrapper) = wrapper.inner
Base.size(wrapper::Wrapper) = (length(wrapper.inner),)
Base.getindex(wrapper::Wrapper, i::Int) = (checkbounds(wrapper, i); @inbounds wrapper.inner[i])

unwrap(out, at, wrapper, i) = (@inbounds out[at] = wrapper[i]; nothing)

@testset "a wrapper of something that is no array" begin
    for element in (Float32, Real)
        out, wrapper = blank(1), Wrapper{element}((1f0, 2f0, 3f0))
        quietly(() -> @cuda unwrap(out, 1, wrapper, 3))
        @test Array(out) == [3]
        @test fault_of(() -> @cuda unwrap(out, 2, wrapper, 3)).array == "out"
        fault = fault_of(() -> @cuda unwrap(out, 1, wrapper, 4))
        @test (fault.axis_index, fault.axis_size) == (4, 3)
    end
end

# Only guarded code asks for the parent, and no GPU can run this method.
Base.parent(wrapper::Wrapper{Int}) = (println(wrapper.inner); wrapper.inner)
scale() = 1
unwrap_scaled(out, at, wrapper, i) = (@inbounds out[at] = scale() * wrapper[i]; nothing)

@testset "a kernel is guarded once the method to blame is mended" begin
    out = blank(1)
    launch(at=1) = @cuda unwrap_scaled(out, at, Wrapper{Int}((1, 2, 3)), 3)
    warnings() = invokelatest(warnings_of, launch)
    @test only(warnings()).group == :unguarded
    @test isempty(warnings())
    @eval unrelated() = 1
    @test isempty(warnings())
    @test Array(out) == [3]

    @eval scale() = 2
    @test contains(only(warnings()).message, "'unwrap_scaled' runs without ptxguard: InvalidIRError")
    @test Array(out) == [6]

    @eval Base.parent(wrapper::Wrapper{Int}) = wrapper.inner
    @test isempty(warnings())
    @test invokelatest(fault_of, () -> launch(2)).index == (2,)
end
