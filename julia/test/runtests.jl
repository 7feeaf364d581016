# `Pkg.test` turns `@inbounds` off, and the tests are about what happens under it.
if Base.JLOptions().check_bounds != 0
    command = `$(Base.julia_cmd()) --check-bounds=auto --project=$(Base.active_project())`
    exit(success(run(ignorestatus(`$command $(@__FILE__) $ARGS`))) ? 0 : 1)
end

using CUDACore
using PTXGuard
using Test

@testset "PTXGuard" begin
    include("releases.jl")
    if CUDACore.functional()
        # `Pkg.test(test_args=["faults"])` runs one file.
        names = ["switching", "faults", "findings", "limits", "correct", "library", "methods"]
        for name in (isempty(ARGS) ? names : ARGS)
            suite = Module(Symbol(name))
            Base.include(suite, joinpath(@__DIR__, "fixture.jl"))
            @testset "$name" Base.include(suite, joinpath(@__DIR__, "$name.jl"))
        end
    else
        @warn "The tests of kernels are skipped: CUDA.jl finds no GPU."
        @test_skip CUDACore.functional()
    end
end
