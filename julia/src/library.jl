"The C library, as `include/ptxguard/ptxguard.h` declares it."
module C

import ..Libdl

const INVALID_ARGUMENT = 1
const OPTED_IN = 5
@enum Severity::Cint ERROR WARNING NOTE REMARK
@enum FrameRole::Cint USER LIBRARY MERGED ACCESS

struct Field
    key::Cstring
    value::Cstring
end

struct FrontEnd
    struct_size::Csize_t
    library_paths::Ptr{Cstring}
    library_path_count::Csize_t
    terms::Ptr{Field}
    term_count::Csize_t
    names::Ptr{Field}
    name_count::Csize_t
    hidden_first::Cuint
    hidden_last::Cuint
    index_base::Cint
    column_major::Cint
    numbers_arguments::Csize_t
end

struct Input
    name::Cstring
    data::Ptr{UInt8}
    size::Csize_t
end

struct Diagnostic
    severity::Severity
    name::Cstring
    message::Cstring
    file::Cstring
    line::Cuint
    column::Cuint
    function_name::Cstring
    fields::Ptr{Field}
    field_count::Csize_t
end

Base.@kwdef struct Array
    struct_size::Csize_t = sizeof(Array)
    name::Cstring = C_NULL
    parameter::UInt32 = 0
    offset::UInt32 = 0
    argument::UInt32 = 0
    rank::UInt32 = 0
    data::UInt64 = 0
    element_size::UInt64
    shape::Ptr{Int64} = C_NULL
    strides::Ptr{Int64} = C_NULL
    view_shape::Ptr{Int64} = C_NULL
    view_rank::Csize_t = 0
end

struct Frame
    function_name::Cstring
    file::Cstring
    line::Cuint
    column::Cuint
    role::FrameRole
end

struct Fault
    report::Cstring
    cause::Cstring
    space::Cstring
    kind::Cstring
    file::Cstring
    line::Cuint
    column::Cuint
    function_name::Cstring
    object::Cstring
    help::Cstring
    parameter::Cint
    context_lost::Cint
    bytes::UInt64
    offset::Int64
    size::UInt64
    address::UInt64
    block::NTuple{3,Cuint}
    thread::NTuple{3,Cuint}
    grid_dim::NTuple{3,Cuint}
    block_dim::NTuple{3,Cuint}
    shared_bytes::Cuint
    message::Cstring
    object_kind::Cstring
    name::Cstring
    argument::Cuint
    field_offset::Cuint
    origin::Frame
    frames::Ptr{Frame}
    frame_count::Csize_t
    advice::Cstring
    array::Ptr{Array}
    index::Ptr{Int64}
    is_ambiguous::Cint
    axis::Cint
    axis_index::Int64
    axis_size::UInt64
    is_linear::Cint
    launch_sites::Ptr{Frame}
    launch_site_count::Csize_t
    alignment::Cuint
    misalignment::Cuint
    other_kind::Cstring
    other_frames::Ptr{Frame}
    other_frame_count::Csize_t
    other_thread::NTuple{3,Cuint}
    depth::UInt64
end

struct Amendment
    struct_size::Csize_t
    function_name::Cstring
    name::Cstring
    array::Ptr{Array}
    frames::Ptr{Frame}
    origin::Ptr{Frame}
    source_line::Cstring
    argument::Csize_t
    other_frames::Ptr{Frame}
    other_source_line::Cstring
end

"Set once the library has been found. It is never unloaded."
const handle = Ref(C_NULL)

"Like `@ccall`, for the function `ptxguard_NAME`. The collector may run meanwhile."
macro call(typed::Expr)
    call, result = typed.args
    name = QuoteNode(Symbol(:ptxguard_, call.args[1]))
    signature = Expr(:call, Expr(:$, :address), call.args[2:end]...)
    return esc(quote
        let address = $Libdl.dlsym($handle[], $name)
            @ccall gc_safe=true $signature::$result
        end
    end)
end

last_error()::String = unsafe_string(@call last_error()::Cstring)

"Keeps alive what the structs of one call point to."
struct Arena
    owned::Vector{Any}
end
Arena() = Arena([])

hold(arena::Arena, text::String)::Cstring =
    Base.unsafe_convert(Cstring, push!(arena.owned, text)[end]::String)
hold(arena::Arena, values::Vector{T}) where {T} = pointer(push!(arena.owned, values)[end]::Vector{T})
hold(arena::Arena, fields::AbstractDict{String,String})::Ptr{Field} =
    hold(arena, [Field(hold(arena, key), hold(arena, value)) for (key, value) in fields])

end

const LIBRARY_NAME = "libptxguard-c.so.0"

"""
    PTXGuard.set_library!(path)
    PTXGuard.set_library!(nothing)

Records where `$LIBRARY_NAME` is, as the preference `library` of the active project, or forgets
it. A session that has already called [`enable`](@ref) keeps the library that it has loaded.

Without the preference, the library is looked for in the `lib` of the folder that the variable
`PTXGUARD_ROOT` names, then in the `build` beside this package, then on the system's search path.
"""
function set_library!(path::AbstractString)::Nothing
    isfile(path) || throw(ArgumentError("there is no file $(repr(path))"))
    @set_preferences!("library" => abspath(path))
    return
end
set_library!(::Nothing)::Nothing = (@delete_preferences!("library"); nothing)

function library_path()::String
    preferred = @load_preference("library")
    preferred === nothing || return preferred
    root = get(ENV, "PTXGUARD_ROOT", "")
    isempty(root) || return joinpath(root, "lib", LIBRARY_NAME)
    built = joinpath(dirname(realpath(pkgdir(PTXGuard))), "build", "lib", LIBRARY_NAME)
    return isfile(built) ? built : LIBRARY_NAME
end

function load_library()::Nothing
    C.handle[] == C_NULL || return
    try
        C.handle[] = Libdl.dlopen(library_path())
    catch problem
        error("""cannot load ptxguard's library: $(sprint(showerror, problem))
                 Give its path to PTXGuard.set_library!, or set PTXGUARD_ROOT to a build folder.""")
    end
    return
end

"What the compiler has to say, with the `notes` that belong to it."
struct Diagnostic
    severity::C.Severity
    name::String
    message::String
    file::String
    line::Int
    notes::Vector{Diagnostic}
end

Diagnostic(raw::C.Diagnostic) = Diagnostic(
    raw.severity, unsafe_string.((raw.name, raw.message, raw.file))..., raw.line, Diagnostic[])

function Base.print(io::IO, diagnostic::Diagnostic)
    diagnostic.line > 0 && print(io, diagnostic.file, ':', diagnostic.line, ": ")
    print(io, diagnostic.severity == C.NOTE ? "note: " : "", diagnostic.message)
    isempty(diagnostic.name) || print(io, " [ptxguard-", diagnostic.name, ']')
    foreach(note -> print(io, '\n', note), diagnostic.notes)
end

function diagnostics_of(result::Ptr{Cvoid})::Vector{Diagnostic}
    found = Diagnostic[]
    for index in Iterators.countfrom(0)
        raw = C.@call result_diagnostic(result::Ptr{Cvoid}, index::Csize_t)::Ptr{C.Diagnostic}
        raw == C_NULL && break
        each = Diagnostic(unsafe_load(raw))
        # Every launch from here gets a pool of its own size.
        each.name == "static-pool" && continue
        push!(each.severity == C.NOTE ? found[end].notes : found, each)
    end
    return found
end

"Links `modules` of IR, and gives their guarded PTX with the diagnostics."
function guard(modules::Vector{Vector{UInt8}}, options::Vector{String},
               front_end::Union{Ref{C.FrontEnd},Ptr{Nothing}}=C_NULL)
    arena, result = C.Arena(), Ref(C_NULL)
    inputs = [C.Input(C_NULL, C.hold(arena, each), length(each)) for each in modules]
    settings = [C.hold(arena, each) for each in options]
    status = GC.@preserve arena C.@call compile_for(
        front_end::Ptr{C.FrontEnd}, inputs::Ptr{C.Input}, length(inputs)::Csize_t,
        settings::Ptr{Cstring}, length(settings)::Csize_t, result::Ptr{Ptr{Cvoid}})::Cint
    diagnostics = diagnostics_of(result[])
    ptx = unsafe_string(C.@call result_output(result[]::Ptr{Cvoid}, C_NULL::Ptr{Csize_t})::Cstring)
    C.@call result_free(result[]::Ptr{Cvoid})::Cvoid
    status == C.INVALID_ARGUMENT && throw(ArgumentError(diagnostics[end].message))
    status == 0 || throw(CompileError(filter(each -> each.severity == C.ERROR, diagnostics)))
    return (; ptx, diagnostics)
end
