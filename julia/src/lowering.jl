# From a Julia function to the IR that ptxguard takes. The parameters' own type selects the methods
# here, so no other job of GPUCompiler sees them.

using GPUCompiler: CompilerConfig, CompilerJob, PTXCompilerTarget

struct GuardedParams <: CUDACore.AbstractCUDACompilerParams
    sm::fieldtype(CUDACore.CUDACompilerParams, :sm)
    ptx::VersionNumber
    options::Options
    custom::Methods
end

const GuardedJob = CompilerJob{PTXCompilerTarget,GuardedParams}

"""
Julia's optimiser has to run, since it puts an `MArray` on the stack and removes code that no GPU
can run. At this level it does not yet merge accesses or reshape loops, so the passes see the
source's shape. They optimise afterwards.
"""
const LIGHT = 1

function guarded_config(stock::CompilerConfig, options::Options)::CompilerConfig
    custom = custom_methods(GPUCompiler.tls_world_age())
    params = GuardedParams(stock.params.sm, stock.params.ptx, options, custom)
    return CompilerConfig(stock; params, opt_level=LIGHT, debug_level=max(stock.debug_level, 1))
end

function stock_job(job::GuardedJob)::CompilerJob
    params = CUDACore.CUDACompilerParams(; job.config.params.sm, job.config.params.ptx)
    return CompilerJob(job.source, CompilerConfig(job.config; params, opt_level=2), job.world)
end

GPUCompiler.method_table(::GuardedJob) = OVERLAY
GPUCompiler.method_table_view(job::GuardedJob) = GuardedMethods(job.world, job.config.params.custom)

# A new method does not invalidate the callers of an overlay that hides it, so such methods are
# part of the key of inferred code. A release without this function has all parameters in its key.
if isdefined(GPUCompiler, :ci_cache_token)
    import GPUCompiler: ci_cache_token
    ci_cache_token(job::GuardedJob) =
        (@invoke(ci_cache_token(job::CompilerJob)), job.config.params.custom)
end

# Marks count against inlining, and an MArray that is passed to a call goes to the heap.
function GPUCompiler.optimization_params(job::GuardedJob)
    stock = GPUCompiler.optimization_params(stock_job(job))
    return Core.Compiler.OptimizationParams(
        stock; inline_cost_threshold=max(stock.inline_cost_threshold, 1000))
end

# GPUCompiler keeps its runtime on the disk, for stock kernels too.
GPUCompiler.load_runtime(job::GuardedJob) = GPUCompiler.load_runtime(stock_job(job))

const MARKS = (INDEX_MARK, REFUSAL_MARK, ARRAY_MARK)

GPUCompiler.isintrinsic(job::GuardedJob, name::String) =
    name in MARKS || GPUCompiler.isintrinsic(stock_job(job), name)

"`memory(inaccessiblemem: readwrite)`: a mark stays in its place, and hinders nothing else."
const ONLY_INACCESSIBLE_MEMORY = 0b1100

"Those of the kernel that this task compiles."
const current_allocations = Base.ScopedValues.ScopedValue{Allocations}()

function GPUCompiler.irgen(job::GuardedJob)
    generated = @invoke GPUCompiler.irgen(job::CompilerJob)
    ir = first(generated)
    isassigned(current_allocations) && label_allocations!(current_allocations[], ir)
    for mark in LLVM.functions(ir)
        LLVM.name(mark) in MARKS || continue
        attributes = LLVM.function_attributes(mark)
        push!(attributes, LLVM.EnumAttribute("memory", ONLY_INACCESSIBLE_MEMORY))
        foreach(name -> push!(attributes, LLVM.EnumAttribute(name)), ("nomerge", "nounwind"))
    end
    return generated
end

function declare(ir::LLVM.Module, name::String, result::Type, parameters::Tuple)::LLVM.Function
    haskey(LLVM.functions(ir), name) && return LLVM.functions(ir)[name]
    types = LLVM.LLVMType[convert(LLVM.LLVMType, each) for each in parameters]
    return LLVM.Function(ir, name, LLVM.FunctionType(convert(LLVM.LLVMType, result), types))
end

"The index and the length that were compared on the way to `throw`, if they can be seen."
function failed_comparison(throw::LLVM.CallInst)::Union{Vector{LLVM.Value},Nothing}
    before = collect(LLVM.predecessors(LLVM.parent(throw)))
    length(before) == 1 || return nothing
    branch = LLVM.terminator(only(before))
    branch isa LLVM.BrInst && LLVM.isconditional(branch) || return nothing
    test = LLVM.condition(branch)
    is_below = test isa LLVM.ICmpInst && LLVM.predicate(test) == LLVM.API.LLVMIntULT
    return is_below ? collect(LLVM.Value, LLVM.operands(test)) : nothing
end

"Julia checks the index of a tuple in its code generator, where no method can stand in."
function mark_tuple_refusals!(ir::LLVM.Module)::Nothing
    for kind in ("int", "tuple_int", "unboxed_int"), throw in calls_of(ir, "ijl_bounds_error_$kind")
        compared = failed_comparison(throw)
        compared === nothing && continue
        LLVM.@dispose builder = LLVM.IRBuilder() begin
            LLVM.position!(builder, throw)
            call(name, result, parameters, arguments...) =
                let callee = declare(ir, name, result, parameters)
                    LLVM.call!(builder, LLVM.function_type(callee), callee, LLVM.Value[arguments...])
                end
            # A tuple is a value, which has an address only for this call.
            start, number = LLVM.null(LLVM.PointerType()), LLVM.ConstantInt
            index = call(INDEX_MARK, Int, (Int, Int, Int32, Address, Int32),
                         compared..., number(Int32(0)), start, number(OF_ARRAY))
            call(REFUSAL_MARK, Nothing, (Address, Int, Int32),
                 LLVM.gep!(builder, LLVM.Int8Type(), start, [index]), number(1), number(READ))
        end
    end
end

function GPUCompiler.lower_throw!(job::GuardedJob, ir::LLVM.Module)
    mark_tuple_refusals!(ir)
    return @invoke GPUCompiler.lower_throw!(job::CompilerJob, ir::LLVM.Module)
end

"The stock method copies an argument element by element, which takes minutes for a large one."
function GPUCompiler.lower_byval(job::GuardedJob, ir::LLVM.Module, entry::LLVM.Function)
    is_large(type) = isbitstype(type) && sizeof(type) > 1024
    any(is_large, job.source.specTypes.parameters) && return entry
    return @invoke GPUCompiler.lower_byval(job::CompilerJob, ir::LLVM.Module, entry::LLVM.Function)
end

# The stock method also unrolls loops, which would hide their ranges.
function GPUCompiler.optimize_module!(::GuardedJob, ir::LLVM.Module)
    LLVM.@dispose builder = LLVM.NewPMPassBuilder() begin
        for pass in (GPUCompiler.PTXRSqrtFastPass(), GPUCompiler.PTXFDivFastPass(),
                     GPUCompiler.PTXFSqrtFastPass())
            LLVM.register!(builder, pass)
            LLVM.add!(builder, pass)
        end
        LLVM.add!(builder, LLVM.GlobalDCEPass())
        LLVM.run!(builder, ir)
    end
end

"A kernel's IR, and what only Julia knows of it."
struct Lowered
    bitcode::Vector{UInt8}
    entry::String
    "It is valid for as long as the kernel and all that it calls stay as they are."
    instance::Core.CodeInstance
    objects::Objects
    variables::Variables
    heap_allocations::Int
    needs_device_runtime::Bool
end

"The functions that the driver supplies."
const SYSTEM_CALLS = ("vprintf", "malloc", "free", "__assertfail")

needs_device_runtime(ir::LLVM.Module)::Bool = any(LLVM.functions(ir)) do each
    name = LLVM.name(each)
    LLVM.isdeclaration(each) && !startswith(name, "llvm.") && name ∉ (SYSTEM_CALLS..., MARKS...)
end

bitcode_of(ir::LLVM.Module)::Vector{UInt8} = convert(Vector{UInt8}, ir)

function lower_once(job::GuardedJob)::Lowered
    allocations = Allocations()
    return GPUCompiler.JuliaContext() do _
        ir, meta = Base.ScopedValues.with(current_allocations => allocations) do
            GPUCompiler.compile(:llvm, job)
        end
        variables = Variables(job.source.def, [each.ci for each in values(meta.compiled)])
        objects = name_objects!(ir, allocations, variables)
        for (value, parameter) in zip(LLVM.parameters(meta.entry)[2:end], parameters_of(job.source))
            LLVM.name!(value, symbol_of(parameter))
        end
        entry = LLVM.name(meta.entry)
        GPUCompiler.prepare_execution!(job, ir)
        lowered = Lowered(bitcode_of(ir), entry, meta.compiled[job.source].ci, objects, variables,
                          length(calls_of(ir, "gpu_gc_pool_alloc")), needs_device_runtime(ir))
        LLVM.dispose(ir)
        return lowered
    end
end

"Some kernels need all of Julia's optimiser to become valid, or to stay off the heap."
function lower(job::GuardedJob)::Lowered
    thorough = CompilerJob(job.source, CompilerConfig(job.config; opt_level=2), job.world)
    light = try
        lower_once(job)
    catch problem
        problem isa GPUCompiler.InvalidIRError || rethrow()
        return lower_once(thorough)
    end
    light.heap_allocations == 0 && return light
    return argmin(each -> each.heap_allocations, (light, lower_once(thorough)))
end
