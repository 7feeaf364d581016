"""
    OutOfBoundsError <: Exception

A kernel was stopped before a bad access. The next wait or copy throws it. Indices, axes, blocks,
threads and arguments count from 1, and what is not known is `nothing`.

| Field | Meaning |
|:--|:--|
| `message` | The whole report |
| `file`, `line`, `kernel` | The user's line, and the kernel |
| `array`, `argument`, `size`, `index` | The array's name, its place among the arguments, its size, and the element |
| `axis`, `axis_index`, `axis_size` | The index that left its axis |
| `block`, `thread` | The first thread that faulted there |
| `cause` | `:out_of_bounds`, `:use_after_free`, `:host_pointer`, `:null_pointer`, `:misaligned`, `:race` or `:stack_overflow` |
| `alignment` | That which a misaligned access needs |
| `other_file`, `other_line`, `other_kind`, `other_thread` | The other access of a race, which stops no thread |
| `depth` | How many calls deep a recursion has overflowed its stack |
| `space`, `kind` | Such as `:shared` and `:write` |
| `context_lost` | The threads wait for each other, so the whole kernel had to be stopped |
| `others` | The faults at other lines since the last wait |
"""
Base.@kwdef struct OutOfBoundsError <: Exception
    message::String
    file::Union{String,Nothing}
    line::Union{Int,Nothing}
    kernel::String
    array::Union{String,Nothing}
    argument::Union{Int,Nothing}
    size::Union{Dims,Nothing}
    index::Union{Dims,Nothing}
    axis::Union{Int,Nothing}
    axis_index::Union{Int,Nothing}
    axis_size::Union{Int,Nothing}
    block::Dims{3}
    thread::Dims{3}
    cause::Symbol
    space::Union{Symbol,Nothing}
    kind::Symbol
    alignment::Union{Int,Nothing} = nothing
    other_file::Union{String,Nothing} = nothing
    other_line::Union{Int,Nothing} = nothing
    other_kind::Union{Symbol,Nothing} = nothing
    other_thread::Union{Dims{3},Nothing} = nothing
    depth::Union{Int,Nothing} = nothing
    context_lost::Bool
    others::Vector{OutOfBoundsError} = OutOfBoundsError[]
end

function Base.showerror(io::IO, fault::OutOfBoundsError)
    print(io, "PTXGuard.OutOfBoundsError: ", fault.message)
    foreach(other -> print(io, "\nalso: ", other.message), fault.others)
end

"""
    CompileError <: Exception

A kernel has a finding that an option such as `warnings="error"` has made an error.
"""
struct CompileError <: Exception
    diagnostics::Vector{Diagnostic}
end

Base.showerror(io::IO, problem::CompileError) =
    print(io, "PTXGuard.CompileError: ", join(problem.diagnostics, '\n'))

"Whether the only errors are warnings that an option has made errors."
is_finding(problem::CompileError)::Bool = all(each -> !isempty(each.name), problem.diagnostics)
is_finding(::Any)::Bool = false

warn_unguarded(message::String)::Nothing =
    @warn "$message [ptxguard-unguarded]" _group = :unguarded _file = nothing
