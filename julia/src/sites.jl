# The user's line that is launching a kernel. Only a backtrace tells, which takes longer than the
# launch itself, so just the first launches of each kernel get one.

const TRACED_LAUNCHES = 100

"Under `launch_lock`. By the addresses of backtraces; null where the code is not the user's."
const known_sites = Dict{Union{Ptr{Cvoid},Base.InterpreterIP},Ptr{C.Frame}}()

function site_at(address::Union{Ptr{Cvoid},Base.InterpreterIP})::Ptr{C.Frame}
    frames = filter(frame -> !frame.from_c && frame.line > 0, StackTraces.lookup(address))
    isempty(frames) && return C_NULL
    toolchain = folders_of(filter(is_toolchain, Base.loaded_modules_array()))
    at = findfirst(frame -> !is_library(String(frame.file), toolchain), frames)
    at === nothing && return C_NULL
    file, line = String(frames[at].file), frames[at].line
    return C.@call launch_site(file::Cstring, line::Cuint)::Ptr{C.Frame}
end

function launch_site()::Ptr{C.Frame}
    for address in backtrace()
        site = get!(() -> site_at(address), known_sites, address)
        site == C_NULL || return site
    end
    return C_NULL
end
