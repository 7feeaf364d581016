using CUDACore
using KernelAbstractions
using Logging
using PTXGuard
using PTXGuard: OutOfBoundsError
using StaticArrays
using Test

const wait_for = CUDACore.synchronize

blank(dims...) = CuArray(zeros(Float32, dims))
position() = (blockIdx().x - 1) * blockDim().x + threadIdx().x

"The fault of what `f` launches, or `nothing`."
function fault_of(f; options...)
    try
        PTXGuard.enable(f; options...)
    catch fault
        fault isa OutOfBoundsError && return fault
        rethrow()
    end
    return nothing
end

"The warnings that `f` draws."
function warnings_of(f; options...)
    logs, _ = Test.collect_test_logs(() -> PTXGuard.enable(f; options...); min_level=Logging.Warn)
    return logs
end

"Gives what `f` gives with ptxguard, which has to have nothing to say."
quietly(f; options...) = @test_logs min_level = Logging.Warn PTXGuard.enable(f; options...)

"The first line of `file` that ends in the comment `mark`."
marked_line(file, mark) = findfirst(endswith("# $mark"), readlines(file))
