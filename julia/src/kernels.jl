# The guarded kernels: their own cache, and their launches.

using CUDACore: CuContext, CuFunction

"A guarded kernel that is loaded in one context. Like a stock one, it is never unloaded."
struct Kernel
    fun::CuFunction
    state::CUDACore.KernelState
    instance::Core.CodeInstance
    "A `ptxguard_kernel`."
    handle::Ptr{Cvoid}
    slots::Vector{ArraySlot}
    "The kinds of lost checks that have had their warning."
    losses::Set{Cint}
    launches::Base.RefValue{Int}
end

"A kernel that could not be guarded."
struct Unguarded
    "What runs in its place."
    fun::CuFunction
    world::UInt
    "It did compile, so the cause may pass, as a lack of memory does."
    failed_to_load::Bool
    "How often it has been asked for since it first failed."
    requests::Base.RefValue{Int}
end

"Under CUDA.jl's lock on compiling."
const compiled = Dict{Tuple{CuContext,Core.MethodInstance,CompilerConfig},Union{Kernel,Unguarded}}()

"Under `launch_lock`. `nothing` stands for a stock kernel that has had its warning."
const loaded = IdDict{CuFunction,Union{Kernel,Nothing}}()

function load(job::GuardedJob, lowered::Lowered, image::Vector{UInt8})::Kernel
    fun = CuFunction(CUDACore.CuModule(image), lowered.entry)
    parameters = parameters_of(job.source)
    slots, hidden = array_slots(parameters), 1 + count(each -> each.argument == 0, parameters)
    names, handle = Dict(lowered.entry => kernel_name(job.source.def)), Ref(C_NULL)
    status = with_front_end(job.source.def, names; hidden) do front_end
        C.@call kernel_open_for(front_end::Ptr{C.FrontEnd}, fun.handle::Ptr{Cvoid},
                                handle::Ptr{Ptr{Cvoid}})::Cint
    end
    status == 0 || error(C.last_error())
    state = CUDACore.KernelState(CUDACore.create_exceptions!(fun.mod), UInt32(0))
    kernel = Kernel(fun, state, lowered.instance, handle[], slots, Set(), Ref(0))
    @lock launch_lock begin
        remember!(lowered.objects, lowered.variables, slots)
        loaded[fun] = kernel
    end
    return kernel
end

is_current(kernel::Kernel, world::UInt)::Bool =
    kernel.instance.min_world <= world <= kernel.instance.max_world

# Any new method may be the cure, even one that stock code never calls. A load is tried ever more
# rarely, since each try compiles.
is_current(kernel::Unguarded, world::UInt)::Bool =
    kernel.world == world && !(kernel.failed_to_load && ispow2(kernel.requests[]))

"""
The guarded kernel for a function of type `F`, or `nothing` if there can be none. `stock()` compiles
it the stock way.
"""
function guarded_kernel(stock::Function, ::Type{F}, ::Type{tt}, options::Options;
                        kwargs...)::Union{Kernel,Nothing} where {F,tt}
    cuda, world = CUDACore.active_state(), GPUCompiler.tls_world_age()
    @lock CUDACore.cufunction_lock begin
        source = GPUCompiler.methodinstance(F, tt)
        config = guarded_config(CUDACore.compiler_config(cuda.device; kwargs...), options)
        key = (cuda.context, source, config)
        known = get(compiled, key, nothing)
        known isa Unguarded && (known.requests[] += 1)
        if known !== nothing && is_current(known, world)
            known isa Unguarded && return nothing
            hook = GPUCompiler.compile_hook[]
            hook === nothing || invokelatest(hook, CompilerJob(source, config))
            return known
        end
        job, image = CompilerJob(source, config), nothing
        problem = try
            lowered = lower(job)
            image = compile(job, lowered)
            return compiled[key] = load(job, lowered, image)
        catch problem
            # Loading a module waits for the device, and so throws what earlier kernels have left.
            is_earlier = problem isa Union{OutOfBoundsError,CUDACore.KernelException}
            (is_earlier || is_finding(problem) || problem isa InterruptException) && rethrow()
            problem
        end
        # If the mistake is the user's, this throws CUDA.jl's own error.
        fun = stock().fun
        is_repeat = known isa Unguarded && known.fun == fun
        is_repeat || warn_unguarded("kernel '$(kernel_name(source.def))' runs without ptxguard: " *
                                    sprint(showerror, problem))
        @lock launch_lock loaded[fun] = nothing
        compiled[key] = Unguarded(fun, world, image !== nothing, is_repeat ? known.requests : Ref(0))
        return nothing
    end
end

"The guarded kernel that `fun` is, or `nothing`."
kernel_of(fun::CuFunction)::Union{Kernel,Nothing} =
    isempty(loaded) ? nothing : @lock launch_lock get(loaded, fun, nothing)

function warn_of_stock_launch(fun::CuFunction)::Nothing
    @lock launch_lock begin
        haskey(loaded, fun) && return
        loaded[fun] = nothing
    end
    name = Ref(Cstring(C_NULL))
    CUDACore.cuFuncGetName(name, fun)
    warn_unguarded("kernel '$(unsafe_string(name[]))' runs without ptxguard: it was not compiled " *
                   "by CUDA.jl while PTXGuard was enabled")
end

"Launches as `cuLaunchKernelEx` does."
function launch(kernel::Kernel, config::Ptr{CUDACore.CUlaunchConfig},
                parameters::Ptr{Ptr{Cvoid}})::Nothing
    arena, lost, context = C.Arena(), Ref(Cint(0)), kernel.fun.mod.ctx
    arrays = [describe(slot, unsafe_load(parameters, slot.parameter + 1), arena)
              for slot in kernel.slots]
    CUDACore.initialize_context()
    status, loss, refusal = @lock launch_lock begin
        # Rearming waits for the device, which a capture forbids.
        get!(needs_rearming, context, false) && !is_capturing(config) && rearm!(context)
        site = (kernel.launches[] += 1) <= TRACED_LAUNCHES ? launch_site() : Ptr{C.Frame}(C_NULL)
        status = GC.@preserve arena kernel C.@call launch_from(
            site::Ptr{C.Frame}, kernel.handle::Ptr{Cvoid}, config::Ptr{Cvoid},
            parameters::Ptr{Ptr{Cvoid}}, arrays::Ptr{C.Array}, length(arrays)::Csize_t,
            lost::Ptr{Cint})::Cint
        is_new = lost[] != 0 && !in!(lost[], kernel.losses)
        loss = is_new ? unsafe_string(C.@call last_loss()::Cstring) : nothing
        status, loss, status == 0 ? nothing : C.last_error()
    end
    if refusal !== nothing
        @warn refusal _group = :refused _id = Symbol(refusal) _file = nothing maxlog = 1
        CUDACore.throw_api_error(CUDACore.CUresult(status))
    end
    loss === nothing && return
    if lost[] == C.OPTED_IN
        @warn loss _group = Symbol("opted-in") _file = nothing
    else
        warn_unguarded(loss)
    end
    return
end

function is_capturing(config::Ptr{CUDACore.CUlaunchConfig})::Bool
    status = Ref(CUDACore.CU_STREAM_CAPTURE_STATUS_NONE)
    CUDACore.cuStreamIsCapturing(unsafe_load(config).hStream, status)
    return status[] != CUDACore.CU_STREAM_CAPTURE_STATUS_NONE
end

"Lowers the `blocks` on a multiprocessor to what the kernel reaches with its checks."
function limit_occupancy(kernel::Kernel, blocks::Integer, threads::Integer, bytes::Integer)::Cint
    limited = Ref{Cint}(blocks)
    C.@call limit_occupancy(kernel.handle::Ptr{Cvoid}, threads::Cint, bytes::Csize_t,
                            limited::Ptr{Cint})::Cint
    return limited[]
end
