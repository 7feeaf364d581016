# Where the arrays lie among the parameters of a kernel, and their descriptions for a launch.

"A `CuDeviceArray` at byte `offset` of a parameter."
struct ArraySlot
    name::String
    "From 0, as the launch counts them."
    parameter::Int
    "From 1, as the user counts them; 0 for what the function has captured."
    argument::Int
    offset::Int
    rank::Int
    element_bytes::Int
    is_union::Bool
    "The `SubArray` that the user passed, with its offset, if the array is the parent of one."
    view::Union{Pair{DataType,Int},Nothing}
end

"These hold one array, and the user indexes them in its place."
const Wrapper = Union{SubArray,Const,Base.ReshapedArray,Base.ReinterpretArray}

function part_name(whole::String, @nospecialize(type::DataType), field::Int)::String
    type <: Wrapper && field == 1 && return whole
    name = fieldname(type, field)
    isempty(whole) && return name isa Int ? "" : String(name)
    return name isa Int ? "$whole[$name]" : "$whole.$name"
end

function add_slots!(slots::Vector{ArraySlot}, @nospecialize(type::Type), name::String, parameter::Int,
                    argument::Int, offset::Int=0, view=nothing)::Nothing
    isbitstype(type) || return
    if type <: CuDeviceArray
        element = eltype(type)
        bytes = Base.aligned_sizeof(element)
        bytes > 0 && push!(slots, ArraySlot(name, parameter, argument, offset, ndims(type), bytes,
                                            Base.isbitsunion(element), view))
        return
    end
    for field in 1:fieldcount(type)
        part = fieldtype(type, field)
        isprimitivetype(part) && continue
        around = field > 1 || !(type <: Wrapper) ? nothing :
                 type <: Const ? view : something(view, type => offset)
        add_slots!(slots, part, part_name(name, type, field), parameter, argument,
                   offset + Int(fieldoffset(type, field)), around)
    end
end

is_passed(@nospecialize(type::Type))::Bool =
    !GPUCompiler.isghosttype(type) && !Core.Compiler.isconstType(type)

"The name of argument `position` of `kernel`, where 0 is the function itself."
function argument_name(kernel::Method, position::Int)::String
    names = Base.method_argnames(kernel)
    name = String(names[min(position + 1, end)])
    Base.isidentifier(name) || return ""
    first_rest = length(names) - 1
    return kernel.isva && position >= first_rest ? "$name[$(position - first_rest + 1)]" : name
end

"A parameter of a kernel, after the first, which is CUDA.jl's state."
struct Parameter
    name::String
    "As in an `ArraySlot`."
    argument::Int
    type::Type
end

function parameters_of(source::Core.MethodInstance)::Vector{Parameter}
    kernel = source.def
    return [Parameter(argument_name(kernel, index - 1), max(index - 1 - is_abstracted(kernel), 0), type)
            for (index, type) in enumerate(source.specTypes.parameters) if is_passed(type)]
end

"Its name in the IR. An argument without contents is no parameter, so this has the number too."
symbol_of(parameter::Parameter)::String = "$(parameter.argument):$(parameter.name)"

function array_slots(parameters::Vector{Parameter})::Vector{ArraySlot}
    slots = ArraySlot[]
    for (index, each) in enumerate(parameters)
        add_slots!(slots, each.type, each.name, index, each.argument)
    end
    return slots
end

const AnyVector = CuDeviceArray{UInt8,1,AS.Global}
const MAXSIZE_OFFSET = fieldoffset(AnyVector, 2)
const DIMS_OFFSET = fieldoffset(AnyVector, 3)

"Reads the array from `value`, the bytes of its parameter."
function describe(slot::ArraySlot, value::Ptr{Cvoid}, arena::C.Arena)::C.Array
    array = value + slot.offset
    shape = Ptr{Int64}(array + DIMS_OFFSET)
    common = (; name=Cstring(pointer(slot.name)), slot.parameter, slot.offset, slot.argument,
              data=unsafe_load(Ptr{UInt64}(array)))
    if slot.is_union
        # A byte for the type of each element follows the whole allocation's elements.
        bytes = unsafe_load(Ptr{Int}(array + MAXSIZE_OFFSET)) + unsafe_load(shape, slot.rank + 1)
        return C.Array(; common..., element_size=max(bytes, 1))
    end
    view = slot.view
    view === nothing && return C.Array(; common..., slot.rank, shape, element_size=slot.element_bytes)
    view_shape = collect(Int64, size(unsafe_load(Ptr{view.first}(value + view.second))))::Vector{Int64}
    return C.Array(; common..., slot.rank, shape, element_size=slot.element_bytes,
                   view_shape=C.hold(arena, view_shape), view_rank=length(view_shape))
end
