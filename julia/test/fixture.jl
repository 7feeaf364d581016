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

"Passes 3 through the last of `count` words of dynamic shared memory."
function last_word(out, count)
    staged = CuDynamicSharedArray(Float32, count)
    staged[count] = 3
    out[1] = staged[count]
    return
end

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
