# Whether kernels are guarded, and with which options.

"Where Julia's defaults differ from those of the passes. A captured launch keeps its bounds."
const DEFAULTS = ["inner-bounds=on", "graph-entries=off"]

"Each option as `NAME=VALUE`. Equal options are `===`, as a key of compiled code has to be."
const Options = Tuple{Vararg{String}}

mutable struct Settings
    @atomic options::Union{Options,Nothing}
end
const settings = Settings(nothing)

spell(value::Bool)::String = value ? "on" : "off"
spell(value::Union{Integer,Symbol,AbstractString})::String = string(value)
spell(folders::AbstractVector{<:AbstractString})::String = join(folders, ':')
spell(value::Any) =
    throw(ArgumentError("an option takes a Bool, an integer, a symbol or strings, not $(repr(value))"))

function checked_options(given::Base.Pairs)::Options
    options = map(collect(given)) do (key, value)
        name = replace(String(key), '_' => '-')
        C.@call(is_compiler_option(name::Cstring)::Cint) == 0 ||
            throw(ArgumentError("'$name' is no option of the passes: CUDA.jl decides it"))
        return "$name=$(spell(value))"
    end
    empty = codeunits("target triple = \"nvptx64-nvidia-cuda\"")
    guard([collect(empty)], String["arch=sm_70", "emit=none", options...])
    return Tuple(options)
end

"""
    PTXGuard.enable(; options...)
    PTXGuard.enable(f; options...)

Guards every kernel that CUDA.jl starts, in all tasks, until [`disable`](@ref). The second form
does so while `f()` runs, then waits for the device, so that it throws the faults of `f`.

The options are those of ptxguard's passes, with `_` for `-`. An unknown one is an `ArgumentError`,
as are bad `PTXGUARD_OPTIONS` and a bad file of suppressions.

# Examples
```julia
PTXGuard.enable(warnings=:error, local_threshold="32K")

PTXGuard.enable(inner_bounds=false) do
    @cuda threads=256 scale!(values)
end
```
"""
function enable(; options...)::Nothing
    load_library()
    checked = checked_options(options)
    C.@call(read_options()::Cint) == 0 || throw(ArgumentError(C.last_error()))
    check_releases() && @atomic settings.options = checked
    return
end

function enable(f::Base.Callable; options...)
    before = @atomic settings.options
    enable(; options...)
    is_interrupted = false
    try
        return f()
    catch problem
        is_interrupted = problem isa InterruptException
        rethrow()
    finally
        @atomic settings.options = before
        if isempty(MISFITS) && !is_interrupted
            wait_for_faults()
            invokelatest(CUDACore.check_exceptions)
        end
    end
end

"""
    PTXGuard.disable()

Lets `@cuda` compile and start stock code again. A kernel object that was compiled with checks
keeps them, and a fault that has happened is still thrown.
"""
function disable()::Nothing
    @atomic settings.options = nothing
    return
end

"""
    PTXGuard.isenabled() -> Bool

Whether `@cuda` now gives guarded code.
"""
isenabled()::Bool = (@atomic settings.options) !== nothing
