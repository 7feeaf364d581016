# Where CUDA.jl's calls reach this package. It has no place for that, so each method here is more
# specific than CUDA.jl's own, which it goes on to. They are there from the start, and not added by
# `enable`, since a function that is running does not see new methods.

function CUDACore.cufunction(f::F, tt::Type{TT}; kwargs...) where {F,TT<:Tuple}
    stock() = @invoke CUDACore.cufunction(f::Any, tt::Any; kwargs...)
    options = @atomic settings.options
    kernel = options === nothing ? nothing : guarded_kernel(stock, F, TT, options; kwargs...)
    kernel === nothing && return stock()::CUDACore.HostKernel{F,TT}
    return CUDACore.HostKernel{F,TT}(f, kernel.fun, kernel.state)
end

function CUDACore.cuLaunchKernelEx(config, fun::CuFunction, parameters, extra)
    kernel = kernel_of(fun)
    if kernel === nothing
        isenabled() && warn_of_stock_launch(fun)
        return @invoke CUDACore.cuLaunchKernelEx(config::Any, fun::Any, parameters::Any, extra::Any)
    end
    types = (Ref{CUDACore.CUlaunchConfig}, Ptr{Ptr{Cvoid}})
    owners = map(Base.cconvert, types, (config, parameters))
    GC.@preserve owners launch(kernel, map(Base.unsafe_convert, types, owners)...)
end

# A cooperative grid is sized by one of these two, and has to be resident with its checks.

function CUDACore.cuOccupancyMaxActiveBlocksPerMultiprocessor(
        blocks::Base.RefValue{Cint}, fun::CuFunction, threads, bytes)
    @invoke CUDACore.cuOccupancyMaxActiveBlocksPerMultiprocessor(
        blocks::Any, fun::Any, threads::Any, bytes::Any)
    kernel = kernel_of(fun)
    kernel === nothing || (blocks[] = limit_occupancy(kernel, blocks[], threads, bytes))
    return
end

function CUDACore.cuOccupancyMaxPotentialBlockSize(
        blocks::Base.RefValue{Cint}, threads::Base.RefValue{Cint}, fun::CuFunction, bytes_for,
        bytes, limit)
    @invoke CUDACore.cuOccupancyMaxPotentialBlockSize(
        blocks::Any, threads::Any, fun::Any, bytes_for::Any, bytes::Any, limit::Any)
    kernel = kernel_of(fun)
    (kernel === nothing || blocks[] == 0) && return
    processors = CUDACore.attribute(CUDACore.device(), CUDACore.DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
    each = limit_occupancy(kernel, blocks[] ÷ processors, threads[], bytes)
    blocks[] = min(blocks[], max(each, 1) * processors)
    return
end

# The waits for a stream or a device end in `check_exceptions`, and those for an event do not.

function CUDACore.cuEventSynchronize(event::CUDACore.CuEvent)
    @invoke CUDACore.cuEventSynchronize(event::Any)
    throw_pending()
end

function CUDACore.nonblocking_synchronize(event::CUDACore.CuEvent)
    @invoke CUDACore.nonblocking_synchronize(event::Any)
    throw_pending()
end

# A fault that has ended the context makes the wait itself fail.
@noinline function CUDACore.throw_api_error(status::CUDACore.CUresult)
    status == CUDACore.ERROR_LAUNCH_FAILED && throw_pending()
    @invoke CUDACore.throw_api_error(status::Any)
end

function __init__()
    Base.generating_output() && return
    # No method can be more specific than one without arguments, so this one is replaced.
    world = Base.get_world_counter()
    Base.delete_method(which(CUDACore.check_exceptions, ()))
    @eval function CUDACore.check_exceptions()
        throw_pending()
        Base.invoke_in_world($world, CUDACore.check_exceptions)
        return
    end
    atexit(report_at_exit)
end
