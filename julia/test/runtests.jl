using CUDACore
using PTXGuard
using Test

@testset "PTXGuard" begin
    include("releases.jl")
    if CUDACore.functional()
        # `Pkg.test(test_args=["faults"])` runs one file.
        names = isempty(ARGS) ? ["switching", "faults", "findings", "limits", "correct", "library"] : ARGS
        for name in names
            suite = Module(Symbol(name))
            Base.include(suite, joinpath(@__DIR__, "fixture.jl"))
            @testset "$name" Base.include(suite, joinpath(@__DIR__, "$name.jl"))
        end
    else
        @warn "The tests of kernels are skipped: CUDA.jl finds no GPU."
        @test_skip CUDACore.functional()
    end
end
