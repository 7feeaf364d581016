# The kernel asks for dynamic shared memory, and its launch gives none.

using CUDACore
using PTXGuard

PTXGuard.enable()

function stage(values)
    staged = CuDynamicSharedArray(Float32, (4, 2))  # FAULT
    return
end

values = CuArray(ones(Float32, 3))
@cuda threads=(32, 2) blocks=2 stage(values)
println(Array(values))
