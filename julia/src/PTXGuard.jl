"""
Guards the kernels of CUDA.jl and KernelAbstractions, with no change to their code.

    using PTXGuard
    PTXGuard.enable()

A bad access then throws an [`OutOfBoundsError`](@ref) at the next wait or copy, and what the
compiler finds is logged as a warning.
"""
module PTXGuard

import CUDACore
import GPUCompiler
import KernelAbstractions
import LLVM
import Libdl
import StaticArrays
using PrecompileTools: @compile_workload
using Preferences: @load_preference, @set_preferences!, @delete_preferences!

public enable, disable, isenabled, set_library!, OutOfBoundsError, CompileError

include("library.jl")
include("errors.jl")
include("releases.jl")
include("settings.jl")

# These extend CUDA.jl's internals, and so may not even load with another release.
if isempty(MISFITS)
    include("indexing.jl")
    include("dispatch.jl")
    include("language.jl")
    include("variables.jl")
    include("arguments.jl")
    include("objects.jl")
    include("lowering.jl")
    include("compilation.jl")
    include("faults.jl")
    include("sites.jl")
    include("kernels.jl")
    include("hooks.jl")
    include("abstractions.jl")
    include("precompile.jl")
end

end
