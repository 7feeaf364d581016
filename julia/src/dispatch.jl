# Which method a call in a guarded kernel runs. An overlay wins over any other method, however
# specific, so it has to give way where stock code could reach a method of the user's.

const CC = Core.Compiler

"The packages whose methods the overlays stand in for."
const OVERLAID = (Base, CUDACore, StaticArrays)

"Equal ones are `===`, as a key of compiled code has to be."
const Methods = Tuple{Vararg{Method}}

stock_methods(world::UInt) = GPUCompiler.StackedMethodTable(world, CUDACore.method_table)

function find_custom_methods(world::UInt)::Methods
    found = Method[]
    Base.visit(OVERLAY) do overlay
        for match in CC.findall(overlay.sig, stock_methods(world)).matches
            Base.moduleroot(match.method.module) in OVERLAID || push!(found, match.method)
        end
    end
    return Tuple(unique(found))
end

"Under CUDA.jl's lock on compiling. Every launch asks, so the answer for one world is kept."
const last_custom_methods = Ref{Pair{UInt,Methods}}(UInt(0) => ())

"The methods of other packages, and of the user, that an overlay would hide."
function custom_methods(world::UInt)::Methods
    # A world's number means nothing to the next process.
    Base.generating_output() && return find_custom_methods(world)
    if first(last_custom_methods[]) != world
        last_custom_methods[] = world => find_custom_methods(world)
    end
    return last(last_custom_methods[])
end

"""
`call` and the calls that stock code may pass it on to: `A[i, j]` becomes `A[k]`, and an index into
a view one into its parent.
"""
function with_forwarded(@nospecialize(call::Type))::Type
    call isa DataType || return call
    f, arguments... = call.parameters
    leading = f === typeof(getindex) ? 1 : f === typeof(setindex!) ? 2 : return call
    length(arguments) >= leading && !any(Base.isvarargtype, arguments[1:leading]) || return call
    array, value = arguments[1], arguments[2:leading]
    array <: SubArray && isconcretetype(array) && (array = Union{array,fieldtype(array, :parent)})
    index = Union{Base.BitInteger,map(Base.unwrapva, arguments[leading + 1:end])...}
    return Union{call,Tuple{f,array,value...,index,Vararg{index}}}
end

"The overlays above CUDA.jl's methods, but for calls that may reach one of `custom`."
struct GuardedMethods <: CC.MethodTableView
    world::UInt
    custom::Methods
end

CC.isoverlayed(::GuardedMethods) = true

function CC.findall(@nospecialize(call::Type), table::GuardedMethods; limit::Int=-1)
    stock = stock_methods(table.world)
    if !isempty(table.custom)
        calls = with_forwarded(call)
        any(method -> typeintersect(calls, method.sig) !== Union{}, table.custom) &&
            return CC.findall(call, stock; limit)
    end
    return CC.findall(call, GPUCompiler.StackedMethodTable(table.world, OVERLAY, stock); limit)
end

# `invoke` asks for one method in particular.
CC.findsup(@nospecialize(call::Type), table::GuardedMethods) =
    CC.findsup(call, stock_methods(table.world))
