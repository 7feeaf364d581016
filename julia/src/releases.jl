# Which releases of CUDA.jl the package has run with, and whether its hooks fit the loaded one.

const TESTED = (CUDACore => [v"6.2"], GPUCompiler => [v"1.23"])

"What else is used, by the module that has to define it."
const BINDINGS = (
    CUDACore => [
        :AS, :AbstractCUDACompilerParams, :CUDACompilerParams, :CUDA_Compiler,
        :CU_STREAM_CAPTURE_STATUS_NONE, :CUlaunchConfig, :CUresult, :Const, :CuContext,
        :CuDynamicSharedArray, :CuEvent, :CuModule, :CuStaticSharedArray,
        :DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, :ERROR_LAUNCH_FAILED, :KernelException,
        :SMVersion, :active_state,
        :aligned_sizeof, :arrayref, :arrayset, :attribute, :compiler_config, :const_arrayref,
        :context, :context!, :cpu_name, :create_exceptions!, :cuFuncGetName, :cuStreamIsCapturing,
        :cufunction_lock, :device, :dynamic_smem_size, :emit_shmem, :initialize_context,
        :method_table, :rewrite_ptx_header, :run_and_collect, :sync_threads, :threadIdx,
        :throw_boundserror, :unchecked_cuCtxSynchronize,
    ],
    GPUCompiler => [
        :CompilerConfig, :CompilerJob, :InvalidIRError, :JuliaContext, :PTXCompilerTarget,
        :PTXFDivFastPass, :PTXFSqrtFastPass, :PTXRSqrtFastPass, :StackedMethodTable, :compile,
        :compile_hook, :cpu_name, :irgen, :isghosttype, :isintrinsic, :load_runtime, :lower_byval,
        :lower_throw!, :mcgen, :method_table, :method_table_view, :methodinstance,
        :optimization_params, :optimize_module!, :prepare_execution!, :tls_world_age,
    ],
)

"The functions of CUDACore that are hooked, with the signature of the method that they have."
const HOOKED = (
    :check_exceptions => Tuple{},
    :cufunction => Tuple{Any,Any},
    :cuEventSynchronize => Tuple{Any},
    :cuLaunchKernelEx => NTuple{4,Any},
    :cuOccupancyMaxActiveBlocksPerMultiprocessor => NTuple{4,Any},
    :cuOccupancyMaxPotentialBlockSize => NTuple{6,Any},
    :nonblocking_synchronize => Tuple{Any},
    :throw_api_error => Tuple{Any},
)

const FIELDS = (
    :CuDeviceArray => (:ptr, :maxsize, :dims, :len),
    :HostKernel => (:f, :fun, :state),
    :KernelState => (:exception_info, :random_seed),
)

"What `core` and `compiler` have otherwise than the hooks need it."
function misfits(core::Module=CUDACore, compiler::Module=GPUCompiler)::Vector{String}
    found = String[]
    for (owner, (_, names)) in zip((core, compiler), BINDINGS), name in names
        isdefined(owner, name) || push!(found, "$(nameof(owner)).$name")
    end
    for (name, signature) in HOOKED
        isdefined(core, name) && hasmethod(getglobal(core, name), signature) ||
            push!(found, "$(nameof(core)).$name")
    end
    for (name, fields) in FIELDS
        isdefined(core, name) && fieldnames(getglobal(core, name)) == fields ||
            push!(found, "$(nameof(core)).$name")
    end
    return unique(found)
end

const MISFITS = misfits()

function warn_of_release(name::Symbol, loaded::VersionNumber, tested::Vector{VersionNumber})::Nothing
    Base.thisminor(loaded) in tested && return
    known = join(("$(each.major).$(each.minor)" for each in tested), " and ")
    @warn "PTXGuard has not been tried with $name $loaded, only with $known" _id = name maxlog = 1
end

"Says what is amiss with the loaded releases, and returns whether kernels can be guarded."
function check_releases(missing_hooks::Vector{String}=MISFITS)::Bool
    for (package, tested) in TESTED
        warn_of_release(nameof(package), pkgversion(package), tested)
    end
    isempty(missing_hooks) ||
        warn_unguarded("kernels run without ptxguard: this release of CUDA.jl has changed " *
                       join(missing_hooks, ", "))
    return isempty(missing_hooks)
end
