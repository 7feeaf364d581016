put(values, i) = (@inbounds values[i] = 1; nothing)

@testset "guarded and stock code stay apart" begin
    # The view ends inside its parent, so the stock store does no harm.
    whole = blank(8)
    part = view(whole, 1:4)
    stock = @cuda put(part, 5)
    @test Array(whole)[5] == 1

    PTXGuard.enable()
    @test PTXGuard.isenabled()
    guarded = @cuda put(part, 6)
    @test_throws OutOfBoundsError wait_for()
    @test guarded.fun != stock.fun
    @test (@cuda launch=false put(part, 6)).fun == guarded.fun
    @test_logs (:warn, r"runs without ptxguard.*\[ptxguard-unguarded\]") stock(part, 1)
    @test_logs stock(part, 1)

    PTXGuard.disable()
    @test (@cuda put(part, 7)).fun == stock.fun
    @test Array(whole)[5:7] == [1, 0, 1]
    guarded(part, 8)
    @test_throws OutOfBoundsError wait_for()
end

@testset "within a running function" begin
    function switch_and_launch()
        PTXGuard.enable()
        try
            @cuda put(blank(2), 3)
            wait_for()
        finally
            PTXGuard.disable()
        end
    end
    @test_throws OutOfBoundsError switch_and_launch()
end

shift() = 0
shifted(values) = (@inbounds values[2 + shift()] = 1; nothing)

@testset "a changed callee is compiled again" begin
    launch() = @cuda shifted(blank(2))
    first_kernel = PTXGuard.enable(launch)
    @eval unrelated() = 1
    @test invokelatest(PTXGuard.enable, launch).fun == first_kernel.fun
    @eval shift() = 1
    @test invokelatest(fault_of, launch).index == (3,)
end

@testset "options" begin
    put2(values, i, j) = (@inbounds values[i, j] = 1; nothing)
    checked2(values, i, j) = (values[i, j] = 1; nothing)
    @test fault_of(() -> @cuda put2(blank(2, 2), 3, 1)).axis == 1
    @test fault_of(() -> @cuda(put2(blank(2, 2), 3, 1)); inner_bounds=false) === nothing
    @test fault_of(() -> @cuda(put2(blank(2, 2), 1, 3)); inner_bounds=false).index == (1, 3)
    @test fault_of(() -> @cuda(checked2(blank(2, 2), 1, 3)); inner_bounds=false).index == (1, 3)
    PTXGuard.enable(bounds=false) do
        @cuda checked2(blank(2, 2), 1, 3)
        @test_throws CUDACore.KernelException wait_for()
    end
    @test_throws "no-such" PTXGuard.enable(no_such=true)
    @test_throws "CUDA.jl decides" PTXGuard.enable(arch="sm_80")
    @test_throws ArgumentError PTXGuard.enable(local_threshold=1.5)
    @test !PTXGuard.isenabled()
end

@testset "CUDA.jl's own errors stay" begin
    PTXGuard.enable() do
        @test_throws CUDACore.InvalidIRError @cuda (values -> (println(values); nothing))(blank(1))
        @test_throws CUDACore.KernelError @cuda (values -> values)(Dict())
        @test_throws "exceeds" @cuda threads=2048 put(blank(1), 1)
        @cuda (values -> (values[1] = Int(values[1] + 0.5f0); nothing))(blank(1))
        @test_throws CUDACore.KernelException wait_for()
    end
end

@testset "compiling throws what an earlier kernel has left, and stays guarded" begin
    later(values, i) = (@inbounds values[i] = 2; nothing)
    values = blank(4)
    PTXGuard.enable() do
        @cuda put(values, 5)
        @test_throws OutOfBoundsError @cuda later(values, 6)
    end
    @test fault_of(() -> @cuda later(values, 6)).index == (6,)
end

@testset "a block leaves nothing for the next" begin
    inexact(values) = (values[1] = Int(values[1] + 0.5f0); nothing)
    @test_throws CUDACore.KernelException PTXGuard.enable(() -> @cuda inexact(blank(1)))
    @test fault_of(() -> (@cuda put(blank(1), 2); error("later"))).index == (2,)
    @test fault_of(() -> @cuda put(blank(1), 1)) === nothing
end

@testset "reflection shows the guarded code" begin
    ptx = PTXGuard.enable() do
        sprint(io -> PTXGuard.GPUCompiler.@device_code_native io=io @cuda put(blank(1), 1))
    end
    @test contains(ptx, "\$checked")
end

@testset "a fault that nothing waits for fails the script" begin
    script = """using CUDACore, PTXGuard; PTXGuard.enable()
                @cuda (values -> (@inbounds values[2] = 1; nothing))(CuArray([0]))"""
    command = `$(Base.julia_cmd()) --project=$(Base.active_project()) -e $script`
    output = IOBuffer()
    @test run(pipeline(ignorestatus(command); stderr=output)).exitcode == 1
    @test contains(String(take!(output)), "OutOfBoundsError: index 2 is out of bounds")
end
