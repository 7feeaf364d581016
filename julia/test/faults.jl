line(mark) = marked_line(@__FILE__, mark)

function fill_ones(::Val, count, values)
    i = position()
    i <= count && @inbounds values[i] = 1  # fill
    return
end

@testset "a report" begin
    values = blank(1000)
    fault = fault_of(() -> @cuda threads=256 blocks=4 fill_ones(Val(0), 1001, values))  # launch
    @test (fault.file, fault.line, fault.kernel) == (@__FILE__, line("fill"), "fill_ones")
    @test (fault.array, fault.argument, fault.size, fault.index) == ("values", 3, (1000,), (1001,))
    @test (fault.axis, fault.axis_index, fault.axis_size) == (1, 1001, 1000)
    @test (fault.block, fault.thread) == ((4, 1, 1), (233, 1, 1))
    @test (fault.cause, fault.space, fault.kind) == (:out_of_bounds, :global, :write)
    @test sprint(showerror, fault) == """
        PTXGuard.OutOfBoundsError: index 1001 is out of bounds for axis 1 with size 1000
          out-of-bounds global write of element [1001] of argument 3 ('values'), which has size (1000,)
          at $(@__FILE__):$(line("fill"))
            i <= count && @inbounds values[i] = 1  # fill
          in fill_ones, block (4, 1, 1) of (4, 1, 1), thread (233, 1, 1) of (256, 1, 1)
          launched at $(@__FILE__):$(line("launch"))
          help: the grid has more threads than the axis has elements; return early from the spare \
        ones, as in `i > n && return`"""
    @test !fault.context_lost && Array(values) == ones(1000)
end

unchecked(A, I...) = (@inbounds A[I...] = 1; nothing)  # unchecked
checked(A, I...) = (A[I...] = 1; nothing)  # checked

@testset "axes, $kernel" for kernel in (unchecked, checked)
    at(A, I...) = fault_of(() -> @cuda kernel(A, I...))
    summary(fault) = (fault.line, fault.array, fault.size, fault.index, fault.axis)
    here, A = line(string(kernel)), blank(4, 3)
    @test at(A, 4, 3) === nothing
    @test summary(at(A, 5, 1)) == (here, "A", (4, 3), (5, 1), 1)
    @test summary(at(A, 2, 4)) == (here, "A", (4, 3), (2, 4), 2)
    @test summary(at(A, 0, 2)) == (here, "A", (4, 3), (0, 2), 1)
    @test summary(at(A, CartesianIndex(5, 1))) == (here, "A", (4, 3), (5, 1), 1)
    @test at(A, 1, 1, 2).axis == 3
    @test (at(A, 13).axis, at(A, 13).axis_index, at(A, 13).axis_size) == (nothing, 13, 12)
    @test at(blank(4), Int32(-3)).index == (-3,)
    @test at(blank(0), 1).size == (0,)
    @test count(==(1), Array(A)) == 1

    whole = blank(10, 10)
    @test summary(at(view(whole, :, 2:3), 1, 3)) == (here, "A", (10, 2), (1, 3), 2)
    @test summary(at(view(whole, 2:5, 3:4), 5, 1)) == (here, "A", (4, 2), (5, 1), 1)
    @test summary(at(view(whole, 3, 1:2:6), 4)) == (here, "A", (3,), (4,), 1)
    @test at(view(whole, CuArray([7, 2]), 1), 3).axis_size == 2
    @test at(transpose(A), 1, 5).axis_size == 4
    @test all(iszero, Array(whole))
end

@testset "views that a kernel makes" begin
    function column(A, j, i)
        part = view(A, 2:3, j)  # view
        @inbounds part[i] = 1  # part
        return
    end
    @test fault_of(() -> @cuda column(blank(4, 3), 3, 2)) === nothing
    fault = fault_of(() -> @cuda column(blank(4, 3), 4, 1))
    @test (fault.line, fault.kind, fault.axis, fault.axis_index) == (line("view"), :use, 2, 4)
    fault = fault_of(() -> @cuda column(blank(4, 3), 1, 3))
    @test (fault.line, fault.axis_index, fault.axis_size) == (line("part"), 3, 2)
    @test contains(fault.message, "a view of argument 1 ('A')")

    row(A, i) = (@inbounds view(A, i, :)[1] = 1; nothing)
    @test fault_of(() -> @cuda row(blank(4, 3), 4)) === nothing
    @test fault_of(() -> @cuda row(blank(4, 3), 5)).index == (5, 1)

    shifted(A, i) = (view(A, Base.IdentityUnitRange(2:3))[i] = 1; nothing)
    values = blank(4)
    @test fault_of(() -> @cuda shifted(values, 3)) === nothing
    @test Array(values) == [0, 0, 1, 0]
    @test_throws CUDACore.KernelException fault_of(() -> @cuda shifted(values, 1))
end

@testset "elements of a union" begin
    fetch_one(out, values, i) = (@inbounds out[1] = coalesce(values[i], 0f0); nothing)
    values = CuArray([1f0, missing, 3f0])
    @test fault_of(() -> @cuda fetch_one(blank(1), values, 3)) === nothing
    fault = fault_of(() -> @cuda fetch_one(blank(1), values, 4))
    @test (fault.array, fault.axis_index, fault.axis_size) == ("values", 4, 3)
end

function stage()
    staged = CuDynamicSharedArray(Float32, (4, 2))  # staged
    return
end

function carve(out, i, j)
    first = @inbounds CuDynamicSharedArray(Float32, 8)
    second = @inbounds CuDynamicSharedArray(Float32, (4, 2), 32)
    @inbounds first[i] = 1
    @inbounds second[1, j] = 2
    @inbounds out[1] = first[i] + second[1, j]
    return
end

@testset "dynamic shared memory" begin
    fault = fault_of(() -> @cuda threads=(32, 2) blocks=2 stage())
    @test (fault.line, fault.array, fault.others) == (line("staged"), "staged", [])
    @test contains(fault.message, r"asked for no dynamic shared memory.*`shmem`")
    @test contains(fault_of(() -> @cuda shmem=8 stage()).message, r"needs 32 bytes.*`shmem`")
    @test fault_of(() -> @cuda shmem=32 stage()) === nothing

    at(bytes, i, j) = fault_of(() -> @cuda shmem=bytes carve(blank(1), i, j))
    @test at(64, 8, 2) === nothing
    @test (at(64, 9, 1).array, at(64, 9, 1).size) == ("first", (8,))
    @test (at(64, 1, 3).array, at(64, 1, 3).index) == ("second", (1, 3))
    @test at(48, 1, 2).array == "second" && contains(at(48, 1, 2).message, "`shmem`")
end

const GAINS = (1.0f0, 2.0f0, 3.0f0)

@testset "other objects" begin
    function tiles(out, i, j)
        τ = CuStaticSharedArray(Float32, (4, 8))
        kept, other = MMatrix{2,3,Float32}(undef), MVector{5,Float32}(undef)
        fill!(other, 1)
        @inbounds τ[i, 1] = kept[j, 1] = 1
        @inbounds out[1] = τ[i, 1] + kept[j, 1] + other[j]
        return
    end
    summary(fault) = (fault.array, fault.space, fault.size, fault.index)
    @test summary(fault_of(() -> @cuda tiles(blank(1), 5, 1))) == ("τ", :shared, (4, 8), (5, 1))
    @test summary(fault_of(() -> @cuda tiles(blank(1), 1, 3))) == ("kept", :local, (2, 3), (3, 1))

    pick(out, from, i) = (out[1] = from[i]; nothing)  # pick
    for from in ((1, 2, 3), SVector(1, 2, 3), 4:6)
        fault = fault_of(() -> @cuda pick(blank(1), from, 4))
        @test (fault.line, fault.array, fault.axis_index, fault.axis_size) ==
              (line("pick"), "from", 4, 3)
    end
    gain(out, i) = (@inbounds out[1] = GAINS[i]; nothing)
    @test summary(fault_of(() -> @cuda gain(blank(1), 4))) == ("GAINS", :global, (3,), (4,))
end

@testset "arrays within arguments" begin
    field(state) = (@inbounds state.parts[2][3] = 1; nothing)
    fault = fault_of(() -> @cuda field((step=1, parts=(blank(4), blank(2)))))
    @test (fault.array, fault.argument, fault.size) == ("state.parts[2]", 1, (2,))

    captured = blank(4)
    fault = fault_of(() -> @cuda (() -> (@inbounds captured[5] = 1; nothing))())
    @test (fault.array, fault.argument) == ("captured", nothing)

    raw(::Val, start, i) = (unsafe_store!(start, 1.0f0, i); nothing)
    fault = fault_of(() -> @cuda raw(Val(1), pointer(captured), 1 << 20))
    @test (fault.array, fault.argument) == ("start", 2)
end

@noinline store!(A, i) = (@inbounds A[i] = 2; nothing)  # store
load(A, i) = @inbounds A[i]  # load

@testset "calls and atomics" begin
    fault = fault_of(() -> @cuda ((values, i) -> store!(values, i))(blank(4), 5))
    @test (fault.line, fault.kernel, fault.array) == (line("store"), "store!", "values")
    caller(A) = (A[1] = load(A, 5); nothing)  # caller
    fault = fault_of(() -> @cuda caller(blank(4)))
    @test fault.line == line("load")
    @test contains(fault.message, "load was called at $(@__FILE__):$(line("caller"))")
    count_at(A, i, j) = (CUDACore.@atomic A[i, j] += 1.0f0; nothing)
    fault = fault_of(() -> @cuda count_at(blank(4, 3), 5, 1))
    @test (fault.kind, fault.index) == (:atomic, (5, 1))
    table = blank(4)
    fault = fault_of(() -> load.(Ref(table), CuArray([1, 7])))
    @test (fault.line, fault.index) == (line("load"), (7,))
end

@kernel function next_of(out, @Const(source))
    i = @index(Global)
    @inbounds out[i] = source[i + 1]  # next
end

@kernel function staged_sum(out, j, k)
    i = @index(Local)
    tile = @localmem Float32 (1, 2)
    own = @private Float32 (3,)
    @inbounds tile[i, j] = own[k] = 1
    @synchronize
    @inbounds out[i] = tile[i, j] + own[k]
end

@testset "KernelAbstractions" begin
    fault = fault_of(() -> next_of(CUDABackend(), 4)(blank(8), blank(8); ndrange=8))
    @test (fault.line, fault.kernel, fault.array, fault.argument) ==
          (line("next"), "next_of", "source", 2)
    at(j, k) = fault_of(() -> staged_sum(CUDABackend(), 1)(blank(1), j, k; ndrange=1))
    @test (at(3, 1).array, at(1, 4).array, at(2, 3)) == ("tile", "own", nothing)
end

@testset "every wait and copy throws, once" begin
    values = blank(4)
    function after_event(; options...)
        event = CuEvent()
        record(event)
        wait_for(event; options...)
    end
    waits = [wait_for, device_synchronize, () -> device_synchronize(blocking=true), after_event,
             () -> after_event(spin=false), () -> Array(values),
             () -> copyto!(zeros(Float32, 4), values),
             () -> CUDACore.@allowscalar(values[1])]
    PTXGuard.enable() do
        for wait in waits
            @cuda unchecked(values, 5)
            @test_throws OutOfBoundsError wait()
            wait()
        end
    end
    fault = fault_of(() -> (@cuda unchecked(values, 5); @cuda checked(values, 6)))
    @test sort([fault.line, only(fault.others).line]) == [line("unchecked"), line("checked")]
end

@testset "a graph faults in each replay" begin
    values = blank(4)
    PTXGuard.enable() do
        @cuda unchecked(values, 1)
        graph = instantiate(capture(() -> @cuda unchecked(values, 5)))
        for _ in 1:2
            CUDACore.launch(graph)
            @test_throws OutOfBoundsError wait_for()
        end
    end
end

@testset "a launch at the top level of a script" begin
    @eval alone(A) = (@inbounds A[2] = 1; nothing)
    @eval nested(A) = (@inbounds A[2] = 1; nothing)
    run(script) = try
        include_string(@__MODULE__, script, "/script.jl")
    catch wrapped
        throw(wrapped.error)
    end
    report(script) = fault_of(() -> run(script)).message
    @test contains(report("\n@cuda alone(blank(1))"), "launched at /script.jl:2")
    @test contains(report("CUDACore.@sync begin\n\n@cuda nested(blank(1))\nend"),
                   "launched at /script.jl:3")
end
