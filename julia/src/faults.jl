# Turns the faults that kernels have left into an exception.

"No task may launch while a log of faults is cleared."
const launch_lock = ReentrantLock()

"The contexts with guarded launches, and whether their lines may have reported already."
const needs_rearming = Dict{CUDACore.CuContext,Bool}()

"The objects and the lines of all guarded kernels."
const known_objects = Objects()
const known_variables = Variables(Dict(), Dict(), Dict(), [])

"What each line indexes besides the arrays that have a name."
const known_values = Dict{Place,Vector{String}}()

function remember!(objects::Objects, variables::Variables, slots::Vector{ArraySlot})::Nothing
    arrays = [[slot.name for slot in slots]; [each.name for held in values(objects) for each in held]]
    # Julia's own check of a constant does not see its memory.
    setdiff!(arrays, keys(variables.constants))
    merge!(known_values, Dict(place => setdiff(names, arrays) for (place, names) in variables.indexed))
    foreach(((symbol, held),) -> known_objects[stem(symbol)] = held, objects)
    merge!(known_variables.assigned, variables.assigned)
    merge!(known_variables.indexed, variables.indexed)
    return
end

"Lets every line of the current context report again, after a wait for its work."
rearm!(context::CUDACore.CuContext)::Bool = needs_rearming[context] = C.@call(rearm()::Cint) != 0

unless_empty(text::Cstring)::Union{String,Nothing} =
    unsafe_load(pointer(text)) == 0 ? nothing : unsafe_string(text)

function source_line(file::String, line::Int)::String
    isfile(file) || return ""
    return strip(first(Iterators.flatten((Iterators.drop(eachline(file), line - 1), [""]))))
end

"The one of `candidates` that the line at `place` indexes or makes, if there is just one."
function named_at(candidates::Vector{Object}, place::Place)::Object
    length(candidates) == 1 && return only(candidates)
    for table in (known_variables.indexed, known_variables.assigned)
        found = filter(each -> each.name in get(table, place, ()), candidates)
        isempty(found) || return allequal(each -> each.name, found) ? first(found) : UNKNOWN
    end
    return UNKNOWN
end

"The object of a fault, or `nothing` if a launch has described it."
function identify(fault::C.Fault, place::Place)::Union{Object,Nothing}
    kind, symbol = unsafe_string(fault.object_kind), stem(unsafe_string(fault.name))
    contains(kind, "argument") && return nothing
    if kind == "dynamic-shared" && haskey(known_objects, symbol)
        indexed = filter(each -> each.dims === nothing || fault.axis < 0 || fault.is_linear != 0 ||
                                 get(each.dims, fault.axis + 1, 1) == fault.axis_size,
                         known_objects[symbol])
        object = named_at(indexed, place)
        # An address is held against all of the dynamic shared memory, not against one array.
        return fault.axis < 0 ? Object(object.name, 0, nothing) : object
    end
    object = first(get(known_objects, symbol, [UNKNOWN]))
    # A tuple or a range has no memory of its own, but its line may leave no doubt.
    names = get(known_values, place, String[])
    is_guessed = isempty(object.name) && length(names) == 1 && kind in ("buffer", "array", "variable")
    return is_guessed ? Object(only(names), object.element_bytes, object.dims) : object
end

"""
The calls around a fault, without the many that each access is made of. A kernel that is wholly a
library's is placed at its own line.
"""
function shown_frames(start::Ptr{C.Frame}, count::Integer, arena::C.Arena)::Vector{C.Frame}
    frames = [unsafe_load(start, index) for index in 1:count]
    place = findfirst(frame -> frame.role == C.USER, frames)
    place === nothing && return frames
    lies_in(packages, frame) = is_library(unsafe_string(frame.file), folders_of(packages))
    toolchain = filter(is_toolchain, Base.loaded_modules_array())
    if lies_in(toolchain, frames[place])
        is_own(frame) = frame.line > 0 && frame.role in (C.USER, C.LIBRARY) &&
                        !lies_in([KernelAbstractions, LLVM, PTXGuard], frame)
        found = findlast(is_own, frames)
        own = found === nothing ? C.Frame(C_NULL, C.hold(arena, ""), 0, 0, C.USER) : frames[found]
        return [C.Frame(own.function_name, own.file, index == place ? own.line : 0, 0, frame.role)
                for (index, frame) in enumerate(frames)]
    end
    names = [users_name(unsafe_string(frame.function_name)) for frame in frames]
    return map(enumerate(frames)) do (index, frame)
        is_plumbing = if index < place
            index < place - 1 || names[index] in PLUMBING
        else
            index > place && frame.role == C.USER && names[index - 1] == "macro expansion"
        end
        C.Frame(C.hold(arena, names[index]), frame.file, is_plumbing ? 0 : frame.line, 0, frame.role)
    end
end

const PLUMBING = ("getindex", "setindex!", "macro expansion", "CuDynamicSharedArray")

"The user's line among `frames`."
function place_of(frames::Vector{C.Frame})::Place
    at = findfirst(frame -> frame.role == C.USER, frames)
    return at === nothing ? ("", 0) : (unsafe_string(frames[at].file), Int(frames[at].line))
end

"Tells the library what only Julia knows of a fault."
function amend!(raw::Ptr{C.Fault})::Nothing
    fault, arena = unsafe_load(raw), C.Arena()
    frames = shown_frames(fault.frames, fault.frame_count, arena)
    others = shown_frames(fault.other_frames, fault.other_frame_count, arena)
    place = place_of(frames)
    object, name, array = identify(fault, place), C_NULL, C_NULL
    object === nothing || (name = C.hold(arena, object.name))
    parameter = match(r"^(\d+):(.*)$", unsafe_string(fault.name))
    parameter === nothing || (name = C.hold(arena, String(parameter[2])))
    if object !== nothing && object.dims !== nothing
        shape, rank = C.hold(arena, object.dims), length(object.dims)
        # An array that starts within dynamic shared memory counts as a view of that.
        view_rank = unsafe_string(fault.object_kind) == "dynamic-shared" ? rank : 0
        array = C.hold(arena, [C.Array(; rank, shape, element_size=max(object.element_bytes, 1),
                                       view_shape=shape, view_rank)])
    end
    amendment = C.Amendment(sizeof(C.Amendment),
                            C.hold(arena, users_name(unsafe_string(fault.function_name))), name,
                            array, C.hold(arena, frames), C_NULL, C.hold(arena, source_line(place...)),
                            parameter === nothing ? 0 : parse(Int, parameter[1]),
                            C.hold(arena, others), C.hold(arena, source_line(place_of(others)...)))
    status = GC.@preserve arena C.@call fault_amend(raw::Ptr{C.Fault},
                                                    amendment::Ref{C.Amendment})::Cint
    status == 0 || error(C.last_error())
    return
end

function OutOfBoundsError(fault::C.Fault)
    array = fault.array == C_NULL ? nothing : unsafe_load(fault.array)
    numbers(start) = start == C_NULL ? nothing : ntuple(axis -> unsafe_load(start, axis), array.rank)
    word(text) = Symbol(replace(unsafe_string(text), '-' => '_'))
    is_value = fault.axis >= 0 && word(fault.object_kind) === :buffer
    if_axis(value) = fault.axis < 0 ? nothing : value % Int
    is_race = word(fault.cause) === :race
    other_file, other_line = place_of([unsafe_load(fault.other_frames, index)
                                       for index in 1:fault.other_frame_count])
    return OutOfBoundsError(;
        message=unsafe_string(fault.message), file=unless_empty(fault.file),
        line=fault.line == 0 ? nothing : fault.line, kernel=unsafe_string(fault.function_name),
        array=unless_empty(fault.name), argument=fault.argument == 0 ? nothing : fault.argument,
        size=array === nothing ? nothing : numbers(array.shape), index=numbers(fault.index),
        axis=fault.is_linear == 0 ? if_axis(fault.axis + 1) : nothing,
        axis_index=if_axis(fault.axis_index),
        axis_size=if_axis(fault.axis_size), block=fault.block .+ 1, thread=fault.thread .+ 1,
        cause=word(fault.cause), space=is_value ? nothing : word(fault.space), kind=word(fault.kind),
        alignment=fault.alignment == 0 ? nothing : fault.alignment,
        other_file=isempty(other_file) ? nothing : other_file,
        other_line=other_line == 0 ? nothing : other_line,
        other_kind=is_race ? word(fault.other_kind) : nothing,
        other_thread=is_race ? fault.other_thread .+ 1 : nothing,
        depth=fault.depth == 0 ? nothing : fault.depth,
        context_lost=fault.context_lost != 0)
end

function take_faults!(taken::Vector{OutOfBoundsError})::Vector{OutOfBoundsError}
    while (raw = C.@call take_fault()::Ptr{C.Fault}) != C_NULL
        try
            amend!(raw)
            push!(taken, OutOfBoundsError(unsafe_load(raw)))
        finally
            C.@call fault_free(raw::Ptr{C.Fault})::Cvoid
        end
    end
    return taken
end

"Throws the faults that have arrived. It does not wait for more."
function throw_pending()::Nothing
    # Julia would only print what a finalizer throws.
    (isempty(needs_rearming) || GC.in_finalizer()) && return
    taken = OutOfBoundsError[]
    @lock launch_lock begin
        isempty(take_faults!(taken)) && return
        map!(Returns(true), values(needs_rearming))
        # A graph is replayed with no launch that is seen here, so the next may be too late.
        if !any(fault -> fault.context_lost, taken) && haskey(needs_rearming, CUDACore.context())
            rearm!(CUDACore.context())
            take_faults!(taken)
        end
    end
    append!(first(taken).others, taken[2:end])
    throw(first(taken))
end

"Calls `wait` in each context with guarded launches, and throws their faults."
function wait_for_faults(wait::Function=CUDACore.unchecked_cuCtxSynchronize)::Nothing
    # Any other failure stays with its context, for CUDA.jl to report.
    for context in @lock launch_lock collect(keys(needs_rearming))
        CUDACore.context!(wait, context)
    end
    throw_pending()
end

"A fault that nothing has waited for fails the script. Those that were suppressed are counted."
function report_at_exit(status::Integer)::Nothing
    # A signal may have stopped a task anywhere.
    status > 128 && return
    has_fault = try
        # A kernel may never end, and this wait has a limit.
        wait_for_faults(() -> @lock launch_lock C.@call rearm()::Cint)
        false
    catch fault
        fault isa OutOfBoundsError || rethrow()
        println(stderr, "ERROR: ", sprint(showerror, fault))
        true
    end
    isempty(needs_rearming) || print(stderr, unsafe_string(C.@call suppression_summary()::Cstring))
    has_fault && status == 0 && !isinteractive() && exit(1)
    return
end
