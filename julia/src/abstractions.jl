# `@kernel` moves statements about, and some lose their line on the way: a barrier, the making of an
# array, and a statement that stands alone. This gives the lines back in kernels that are defined
# from now on. The code stays the same.

line_of(::Any)::Nothing = nothing
function line_of(code::Expr)::Union{LineNumberNode,Nothing}
    Meta.isexpr(code, :macrocall) && code.args[2] isa LineNumberNode && return code.args[2]
    return Meta.isexpr(code, :(=)) ? line_of(code.args[2]) : nothing
end

if isdefined(KernelAbstractions, :emit_gpu) && isdefined(KernelAbstractions, :WorkgroupLoop) &&
   (:stmts, :allocations, :terminated_in_sync) ⊆ fieldnames(KernelAbstractions.WorkgroupLoop)
    function KernelAbstractions.emit_gpu(part::KernelAbstractions.WorkgroupLoop)
        lines = filter(statement -> statement isa LineNumberNode, part.stmts)
        if !isempty(lines)
            push!(part.stmts, nothing)
            map!(part.allocations, part.allocations) do statement
                Expr(:block, something(line_of(statement), first(lines)), statement)
            end
        end
        code = @invoke KernelAbstractions.emit_gpu(part::Any)
        if part.terminated_in_sync && !isempty(lines) && Meta.isexpr(code, :block)
            code.args[end] = Expr(:block, last(lines), code.args[end])
        end
        return code
    end
end
