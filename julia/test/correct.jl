# Kernels with nothing wrong have to give stock's results, and draw no word.

"Runs `f`, which gives device arrays, both ways."
same_as_stock(f) = isequal(map(Array, f()), map(Array, quietly(f)))

function mirror(values, divisor)
    staged = CuStaticSharedArray(Float32, 128)
    t = threadIdx().x
    staged[t] = values[t] + Int32(t ÷ divisor) + sqrt(values[t])
    values[t] < 0 && error("negative")
    sync_threads()
    values[t] = staged[129 - t]
    return
end

@testset "Julia's own checks before a barrier" begin
    @test same_as_stock() do
        values = CuArray(Float32.(1:128))
        @cuda threads=128 mirror(values, 3)
        [values]
    end
end

@testset "arithmetic is fused only where stock fuses it" begin
    function mix(out, a, b)
        i = position()
        out[i, 1] = a[i] * b[i] + a[i]
        out[i, 2] = muladd(a[i], b[i], a[i])
        out[i, 3] = exp(a[i]) / b[i]
        return
    end
    a, b = CuArray(rand(Float32, 256)), CuArray(rand(Float32, 256))
    @test same_as_stock(() -> (out = blank(256, 3); @cuda threads=256 mix(out, a, b); [out]))
end

@testset "kinds of arrays" begin
    copy_back(out, source) = (i = position(); out[i] = source[end + 1 - i]; nothing)
    whole = CuArray(reshape(Float32.(1:48), 6, 8))
    sources = [view(whole, 2:3, 1:2:8), view(whole, 6:-1:5, 2:5), view(whole, 3, :),
               view(whole, CuArray([5, 1]), 1:4), transpose(CuArray(rand(Float32, 4, 2))),
               reshape(view(whole, 1:2, 1:4), 8), reinterpret(Float32, CuArray(rand(ComplexF32, 4))),
               CuArray(Union{Missing,Float32}[1, missing, 3, 4, 5, missing, 7, 8]),
               view(CuArray(Union{Missing,Float32}[0, 0, 1, missing, 3, 4, 5, 6, 7, 8]), 3:10)]
    for source in sources
        @test same_as_stock() do
            out = CuArray(zeros(Union{Missing,Float32}, 8))
            @cuda threads=8 copy_back(out, source)
            [out]
        end
    end
end

@testset "what lies outside an array, and is not read" begin
    function edges(out, values, part)
        n = length(values)
        out[1] = length(view(values, n + 1:n))
        out[2] = unsafe_load(pointer(values, n + 1) - sizeof(Float32))
        out[3] = unsafe_load(pointer(values, 0) + sizeof(Float32))
        out[4] = checkbounds(Bool, values, n + 1) ? values[n + 1] : -1
        out[5] = get(values, 0, -2)
        out[6] = parent(part)[1, 1] + sum(values)
        return
    end
    values, whole = CuArray(Float32.(1:5)), CuArray(ones(Float32, 4, 4))
    @test same_as_stock(() -> (out = blank(6); @cuda edges(out, values, view(whole, 2:3, 2:3)); [out]))
end

@testset "an MArray stays off the heap" begin
    scale!(m, x) = (for i in 1:3, j in 1:3; m[i, j] = x * i + j + m[j, i]; end; m)
    function small(out)
        m = zero(MMatrix{3,3,Float32})
        out[position()] = sum(scale!(m, position()) * SVector(1, 2, 3))
        return
    end
    ptx = PTXGuard.enable() do
        sprint(io -> PTXGuard.GPUCompiler.@device_code_native io=io @cuda launch=false small(blank(8)))
    end
    @test !contains(ptx, "malloc")
    @test same_as_stock(() -> (out = blank(8); @cuda threads=8 small(out); [out]))
end

@kernel function tiled_transpose(out, @Const(source))
    i, j = @index(Global, NTuple)
    li, lj = @index(Local, NTuple)
    tile = @localmem Float32 (9, 8)
    tile[li, lj] = source[i, j]
    @synchronize
    out[j, i] = tile[li, lj]
end

@testset "KernelAbstractions" begin
    source, out = rand(Float32, 21, 13), blank(13, 21)
    quietly(() -> tiled_transpose(CUDABackend(), (8, 8))(out, CuArray(source); ndrange=size(source)))
    @test Array(out) == source'
end

@testset "graphs" begin
    bump(values, count) = (i = position(); i <= count && @inbounds values[i] += 1; nothing)
    values = blank(100)
    quietly() do
        for count in (100, 100, 50, 25)
            @captured @cuda threads=64 blocks=2 bump(values, count)
        end
    end
    @test Array(values) == [fill(4, 25); fill(3, 25); fill(2, 50)]
end

@testset "tasks" begin
    double(values) = (values[position()] *= 2; nothing)
    work(n) = (values = CuArray(Float32.(1:n)); @cuda threads=n double(values); Array(values))
    @test quietly(() -> fetch.([Threads.@spawn work(n) for n in 1:8])) == [2 .* (1:n) for n in 1:8]
end
