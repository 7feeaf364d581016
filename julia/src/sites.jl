# The user's line that is launching a kernel. Only a backtrace tells, which takes longer than the
# launch itself, so just the first launches of each kernel get one.

const TRACED_LAUNCHES = 100

"Under `launch_lock`. By the addresses of backtraces; null where the code is not the user's."
const known_sites = Dict{Union{Ptr{Cvoid},Base.InterpreterIP},Ptr{C.Frame}}()

"The top-level statement that is running. Only Julia's internals tell, so they may be missing."
function running_statement()::Vector{Place}
    try
        file = unsafe_string(unsafe_load(cglobal(:jl_filename, Cstring)))
        return [(file, Int(unsafe_load(cglobal(:jl_lineno, Cint))))]
    catch problem
        problem isa ErrorException || rethrow()
        return []
    end
end

"The lines that are running at `address`, from the innermost."
function places_at(address::Union{Ptr{Cvoid},Base.InterpreterIP})::Vector{Place}
    frames = filter(frame -> !frame.from_c, StackTraces.lookup(address))
    # Julia 1.12 gives those of interpreted code from the outermost.
    isempty(frames) || first(frames).inlined || reverse!(frames)
    places = Place[(String(frame.file), frame.line) for frame in frames]
    # A statement that is a single macro call, as `@cuda` in a script, has only the macro's lines.
    address isa Base.InterpreterIP && address.code isa Core.CodeInfo &&
        append!(places, running_statement())
    return filter(((_, line),) -> line > 0, places)
end

function site_at(address::Union{Ptr{Cvoid},Base.InterpreterIP})::Ptr{C.Frame}
    places = places_at(address)
    isempty(places) && return C_NULL
    toolchain = folders_of(filter(is_toolchain, Base.loaded_modules_array()))
    at = findfirst(((file, _),) -> !is_library(file, toolchain), places)
    at === nothing && return C_NULL
    file, line = places[at]
    return C.@call launch_site(file::Cstring, line::Cuint)::Ptr{C.Frame}
end

function launch_site()::Ptr{C.Frame}
    for address in backtrace()
        site = get!(() -> site_at(address), known_sites, address)
        site == C_NULL || return site
    end
    return C_NULL
end
