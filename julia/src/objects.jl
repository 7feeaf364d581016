# Gives the shared, local and constant arrays of a module symbols by which a report finds their
# names and sizes.

"A shared, local or constant array. `dims` is `nothing` where it is not known."
struct Object
    name::String
    element_bytes::Int
    dims::Union{Vector{Int},Nothing}
end

const UNKNOWN = Object("", 0, nothing)

"The objects of a kernel, by symbol. All arrays in dynamic shared memory have the same."
const Objects = Dict{String,Vector{Object}}

"The line of `instruction`, then those of the calls that were inlined there."
function places_of(instruction::LLVM.Instruction)::Vector{Place}
    places, location = Place[], LLVM.debuglocation(instruction)
    while location !== nothing
        push!(places, (LLVM.filename(LLVM.file(LLVM.scope(location))), LLVM.line(location)))
        location = LLVM.inlined_at(location)
    end
    return places
end

"The calls of the function `name`, in the order of the code."
function calls_of(ir::LLVM.Module, name::String)::Vector{LLVM.CallInst}
    haskey(LLVM.functions(ir), name) || return LLVM.CallInst[]
    callee = LLVM.functions(ir)[name]
    return [each for caller in LLVM.functions(ir) for block in LLVM.blocks(caller)
            for each in LLVM.instructions(block)
            if each isa LLVM.CallInst && LLVM.called_operand(each) == callee]
end

"Where each mutable object is made. Julia's optimiser hands its number on to its `alloca`."
const Allocations = Vector{Vector{Place}}

function label_allocations!(allocations::Allocations, ir::LLVM.Module)::Nothing
    LLVM.API.LLVMContextSetDiscardValueNames(LLVM.context(ir), false)
    for call in calls_of(ir, "julia.gc_alloc_obj")
        LLVM.name!(call, "object$(length(push!(allocations, places_of(call))))_")
    end
end

"The variable or `alloca` that `pointer` leads into, or `nothing`."
function root_of(pointer::LLVM.Value)::Union{LLVM.Value,Nothing}
    pointer isa Union{LLVM.GlobalVariable,LLVM.AllocaInst} && return pointer
    is_step = pointer isa Union{LLVM.ConstantExpr,LLVM.AddrSpaceCastInst,LLVM.GetElementPtrInst}
    return is_step ? root_of(first(LLVM.operands(pointer))) : nothing
end

"What a call of `mark_array` has recorded."
struct MarkedArray
    root::LLVM.Value
    places::Vector{Place}
    element_bytes::Int
    dims::Union{Vector{Int},Nothing}
end

function take_array_marks!(ir::LLVM.Module)::Vector{MarkedArray}
    found = MarkedArray[]
    for call in calls_of(ir, ARRAY_MARK)
        start, numbers... = LLVM.arguments(call)
        bytes, rank, dims... = [each isa LLVM.ConstantInt ? convert(Int, each) : -1 for each in numbers]
        root = root_of(start)
        known = all(>=(0), dims) ? dims[1:rank] : nothing
        root === nothing || push!(found, MarkedArray(root, places_of(call), bytes, known))
        LLVM.erase!(call)
    end
    return found
end

"A fault does not say in which module it lies, so a symbol means the same in all."
function add_object!(objects::Objects, root::LLVM.Value, held::Vector{Object})::Nothing
    LLVM.name!(root, "array_" * string(hash(repr(held)); base=16, pad=16))
    objects[LLVM.name(root)] = held
    return
end

"LLVM may add to a symbol, to keep two apart."
stem(symbol::String)::String = first(symbol, length("array_") + 16)

function name_shared_arrays!(objects::Objects, marks::Vector{MarkedArray},
                             variables::Variables)::Nothing
    shared = filter(mark -> mark.root isa LLVM.GlobalVariable, marks)
    names = assigned_names(variables, [mark.places for mark in shared])
    for root in unique(mark.root for mark in shared)
        add_object!(objects, root, [Object(name, mark.element_bytes, mark.dims)
                                    for (name, mark) in zip(names, shared) if mark.root == root])
    end
end

function name_local_arrays!(objects::Objects, ir::LLVM.Module, allocations::Allocations,
                            marks::Vector{MarkedArray}, variables::Variables)::Nothing
    names, mark_of = assigned_names(variables, allocations), Dict(mark.root => mark for mark in marks)
    for body in LLVM.functions(ir), block in LLVM.blocks(body), slot in LLVM.instructions(block)
        slot isa LLVM.AllocaInst || continue
        label, mark = match(r"^object(\d+)_", LLVM.name(slot)), get(mark_of, slot, nothing)
        name = label === nothing ? "" : names[parse(Int, label[1])]
        if mark !== nothing
            add_object!(objects, slot, [Object(name, mark.element_bytes, mark.dims)])
        elseif isempty(name)
            # Julia's own name would mean nothing to the user.
            LLVM.name!(slot, "")
        else
            add_object!(objects, slot, [Object(name, 0, nothing)])
        end
    end
end

"A constant tuple or `SArray` of the user's. Specialising code on its type would take minutes."
struct Table
    name::String
    elements::Vector
    dims::Vector{Int}
end

function Table(name::String, @nospecialize(value))::Union{Table,Nothing}
    value isa Union{Tuple,StaticArrays.SArray} && isbits(value) || return nothing
    tuple = value isa Tuple ? value : getfield(value, :data)
    types = typeof(tuple).parameters
    length(types) > 1 && allequal(types) || return nothing
    elements = Vector{first(types)}(undef, length(types))
    for index in eachindex(elements)
        elements[index] = getfield(tuple, index)
    end
    dims = value isa Tuple ? [length(types)] : collect(Int, first(typeof(value).parameters).parameters)
    return Table(name, elements, dims)
end

Object(table::Table) = Object(table.name, Base.elsize(table.elements), table.dims)

"Whether `variable` holds `elements`. LLVM keeps one copy of equal constants."
function holds(variable::LLVM.GlobalVariable, elements::Vector)::Bool
    contents = LLVM.initializer(variable)
    while contents isa Union{LLVM.ConstantArray,LLVM.ConstantStruct} &&
          length(LLVM.operands(contents)) == 1
        contents = only(LLVM.operands(contents))
    end
    if contents isa LLVM.ConstantDataArray &&
       eltype(elements) <: Union{Base.BitInteger64,Float32,Float64}
        return contents == LLVM.ConstantDataArray(elements)
    end
    layout = LLVM.datalayout(LLVM.parent(variable))
    return LLVM.abi_size(layout, LLVM.global_value_type(variable)) == sizeof(elements)
end

function name_constants!(objects::Objects, ir::LLVM.Module, variables::Variables)::Nothing
    tables = filter(!isnothing, [Table(name, getglobal(constant.mod, constant.name))
                                 for (name, constant) in variables.constants])
    for variable in collect(LLVM.globals(ir))
        startswith(LLVM.name(variable), "_j_const") || continue
        found = filter(table -> holds(variable, table.elements), tables)
        object = length(found) == 1 ? Object(only(found)) : UNKNOWN
        add_object!(objects, variable, [object])
    end
end

function name_objects!(ir::LLVM.Module, allocations::Allocations, variables::Variables)::Objects
    objects, marks = Objects(), take_array_marks!(ir)
    name_shared_arrays!(objects, marks, variables)
    name_local_arrays!(objects, ir, allocations, marks, variables)
    name_constants!(objects, ir, variables)
    return objects
end
