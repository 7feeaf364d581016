# CUDA.jl's own kernels, and its features that need a real GPU.

using Random

@testset "broadcasts" begin
    a, b = rand(Float32, 300, 70), rand(Float32, 300)
    @test Array(quietly(() -> CuArray(a) .* CuArray(b) .+ 2)) == a .* b .+ 2
    @test Array(quietly(() -> (A = CuArray(a); A[2:2:end, 3:9] .= 0; A))) ==
          (A = copy(a); A[2:2:end, 3:9] .= 0; A)
    @test Array(quietly(() -> permutedims(CuArray(a)))) == permutedims(a)
    @test Array(quietly(() -> reverse(CuArray(a); dims=2))) == reverse(a; dims=2)
    @test Array(quietly(() -> CuArray(b)[CuArray(b) .> 0.5f0])) == b[b .> 0.5f0]
end

@testset "reductions" begin
    a = rand(1:100, 3001, 517)
    @test quietly(() -> sum(CuArray(a))) == sum(a)
    @test Array(quietly(() -> maximum(CuArray(a); dims=1))) == maximum(a; dims=1)
    @test Array(quietly(() -> sum(abs2, CuArray(a); dims=2))) == sum(abs2, a; dims=2)
    @test quietly(() -> findmax(CuArray(a))) == findmax(a)
    @test quietly(() -> extrema(CuArray(a))) == extrema(a)
end

@testset "scans" begin
    for dims in ((1,), (100_003,), (700, 33))
        a = rand(1:100, dims)
        @test Array(quietly(() -> cumsum(CuArray(a); dims=length(dims)))) ==
              cumsum(a; dims=length(dims))
    end
end

@testset "sorts" begin
    a, b = rand(Float32, 100_003), rand(Int32, 130, 7)
    @test Array(quietly(() -> sort(CuArray(a)))) == sort(a)
    @test Array(quietly(() -> sortperm(CuArray(a)))) == sortperm(a)
    @test Array(quietly(() -> sort(CuArray(b); dims=1, rev=true))) == sort(b; dims=1, rev=true)
end

@testset "random numbers" begin
    function draw(out)
        Random.seed!(7)
        out[position(), 1], out[position(), 2] = rand(Float32), randn(Float32)
        return
    end
    draws() = (out = blank(4096, 2); @cuda threads=256 blocks=16 draw(out); Array(out))
    @test quietly(draws) == draws()
    @test 0.45 < sum(draws()[:, 1]) / 4096 < 0.55
    filled() = Array(rand!(CUDACore.GPUArrays.RNG{CuArray}(3), blank(100_001)))
    @test quietly(filled) == filled()
end

@testset "a cooperative launch" begin
    function rotate(out, staged)
        i = position()
        staged[i] = i
        CG.sync(CG.this_grid())
        out[i] = staged[mod1(i + 1, length(staged))]
        return
    end
    out = quietly() do
        kernel = @cuda launch=false rotate(blank(1), blank(1))
        (; blocks, threads) = launch_configuration(kernel.fun)
        out = blank(blocks * threads)
        kernel(out, similar(out); blocks, threads, cooperative=true)
        Array(out)
    end
    @test out == circshift(1:length(out), -1)
end

@testset "warps, narrow atomics and tensor cores" begin
    function warp_sum(out, halves)
        total = Float32(threadIdx().x)
        for distance in (16, 8, 4, 2, 1)
            total += shfl_down_sync(0xffffffff, total, distance)
        end
        laneid() == 1 && CUDACore.@atomic out[1] += total
        CUDACore.@atomic halves[3] += Float16(1)
        return
    end
    out, halves = blank(1), CuArray(zeros(Float16, 3))
    quietly(() -> @cuda threads=64 warp_sum(out, halves))
    @test (Array(out), Array(halves)) == ([2080], [0, 0, 64])

    function product(c, a, b)
        config, order = WMMA.Config{16,16,16,Float32}, WMMA.ColMajor
        sum = WMMA.mma(WMMA.load_a(pointer(a), 16, order, config),
                       WMMA.load_b(pointer(b), 16, order, config),
                       WMMA.fill_c(0.0f0, config), config)
        WMMA.store_d(pointer(c), sum, 16, order, config)
        return
    end
    a, b, c = Float16.(rand(0:3, 16, 16)), Float16.(rand(0:3, 16, 16)), blank(16, 16)
    quietly(() -> @cuda threads=32 product(c, CuArray(a), CuArray(b)))
    @test Array(c) == a * b
end

@testset "a launch from the device" begin
    child(out) = (out[threadIdx().x] = threadIdx().x; nothing)
    launcher(out) = (@cuda dynamic=true threads=length(out) child(out); nothing)
    out = blank(5)
    quietly(() -> @cuda launcher(out))
    @test Array(out) == 1:5
end

@testset "dynamic shared memory past 48 KiB" begin
    out = blank(1)
    quietly() do
        kernel = @cuda launch=false last_word(out, 16_000)
        attributes(kernel.fun)[CUDACore.FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = 64_000
        kernel(out, 16_000; shmem=64_000)
    end
    @test Array(out) == [3]
end

@testset "a fault that ends the context is thrown in place of CUDA's error" begin
    script = """using CUDACore, PTXGuard; PTXGuard.enable()
                wait(A) = (@inbounds A[threadIdx().x] = 1; CG.sync(CG.this_grid()); nothing)
                @cuda threads=64 blocks=2 cooperative=true wait(CuArray(zeros(63)))
                try synchronize() catch fault; print(fault.index, fault.context_lost) end"""
    command = `$(Base.julia_cmd()) --project=$(Base.active_project()) -e $script`
    # CUDA.jl's finalizers then complain of the lost context.
    @test startswith(read(pipeline(ignorestatus(command); stderr=devnull), String), "(64,)true")
end
