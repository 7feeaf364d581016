# The names in the user's code. LLVM's IR has none, so they come from Julia's lowered code, which is
# there for the REPL's functions too.

const Place = Tuple{String,Int}

"What each line of the user's does with which names."
struct Variables
    assigned::Dict{Place,Vector{String}}
    indexed::Dict{Place,Vector{String}}
    "The constants that the code names."
    constants::Dict{String,GlobalRef}
    library_paths::Vector{String}
end

function add_methods!(methods::Set{Method}, seen::Base.IdSet{Core.DebugInfo},
                      lines::Core.DebugInfo)::Nothing
    lines in seen && return
    push!(seen, lines)
    lines.def isa Core.MethodInstance && push!(methods, lines.def.def)
    foreach(inlined -> add_methods!(methods, seen, inlined), lines.edges)
end

"Reads the user's methods among `instances`, and among all that those have inlined."
function Variables(kernel::Method, instances::Vector{Core.CodeInstance})
    methods, seen = Set([kernel]), Base.IdSet{Core.DebugInfo}()
    for instance in instances
        isdefined(instance, :debuginfo) && add_methods!(methods, seen, instance.debuginfo)
    end
    variables = Variables(Dict(), Dict(), Dict(), library_paths(kernel))
    for method in methods
        if isdefined(method, :source) && !is_toolchain(Base.moduleroot(method.module))
            read_code!(variables, Base.uncompressed_ir(method))
        end
    end
    return variables
end

function users_place(variables::Variables, code::Core.CodeInfo, index::Int)::Union{Place,Nothing}
    frames = Base.IRShow.buildLineInfoNode(code.debuginfo, nothing, index)
    users = findlast(frame -> !is_library(String(frame.file), variables.library_paths), frames)
    return users === nothing ? nothing : (String(frames[users].file), frames[users].line)
end

"The variable that `value` reads, or an empty string."
function name_of(code::Core.CodeInfo, value::Any)::String
    value isa Core.SSAValue && return name_of(code, code.code[value.id])
    name = value isa Core.SlotNumber ? code.slotnames[value.id] :
           value isa GlobalRef ? value.name : ""
    return Base.isidentifier(name) ? String(name) : ""
end

function read_code!(variables::Variables, code::Core.CodeInfo)::Nothing
    for (index, statement) in enumerate(code.code)
        place = users_place(variables, code, index)
        place === nothing && continue
        record!(table, name) = isempty(name) || union!(get!(table, place, String[]), [name])
        if Meta.isexpr(statement, :(=))
            record!(variables.assigned, name_of(code, statement.args[1]))
            statement = statement.args[2]
        end
        parts = Meta.isexpr(statement, :call) ? statement.args : [statement]
        if length(parts) > 1 && name_of(code, parts[1]) in ("getindex", "setindex!", "view")
            record!(variables.indexed, name_of(code, parts[2]))
        end
        for part in parts
            if part isa GlobalRef && isconst(part) && isdefined(part.mod, part.name)
                variables.constants[String(part.name)] = part
            end
        end
    end
end

"""
The variables that take some objects, given in the order of the code by where each is made: a line,
then the calls that lead to it. A name that is in doubt is empty.
"""
function assigned_names(variables::Variables, made_at::Vector{Vector{Place}})::Vector{String}
    # The first line that assigns anything, with the calls of its function.
    chains = map(made_at) do places
        places[something(findfirst(in(keys(variables.assigned)), places), end + 1):end]
    end
    return map(enumerate(chains)) do (index, chain)
        isempty(chain) && return ""
        beside, names = findall(==(chain), chains), variables.assigned[first(chain)]
        # `@inbounds` passes its value on through a variable of this name.
        length(names) > length(beside) && (names = filter(!=("val"), names))
        length(names) == length(beside) ? names[findfirst(==(index), beside)] : ""
    end
end
