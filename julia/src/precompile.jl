# Lowering needs neither a GPU nor the library, and it is most of the wait for the first kernel.

function sample_kernel(values::CuDeviceArray, shift::Int)::Nothing
    staged = CUDACore.CuStaticSharedArray(Float32, 32)
    kept = StaticArrays.MVector{4,Float32}(undef)
    thread = CUDACore.threadIdx().x
    @inbounds staged[thread] = kept[shift] = values[thread, shift]
    CUDACore.sync_threads()
    values[thread] = staged[shift] + kept[thread] + (1.0f0, 2.0f0)[shift]
    return
end

# With a release that was not tried, a failure here would keep the package from loading.
if :NVPTX in LLVM.backends() &&
   all(Base.thisminor(pkgversion(package)) in tested for (package, tested) in TESTED)
    @compile_workload begin
        target = PTXCompilerTarget(; cap=v"7.5", ptx=v"8.0", debuginfo=true)
        params = CUDACore.CUDACompilerParams(; sm=CUDACore.SMVersion(v"7.5"), ptx=v"8.0")
        source = GPUCompiler.methodinstance(typeof(sample_kernel),
                                            Tuple{CuDeviceArray{Float32,2,AS.Global},Int})
        lower(CompilerJob(source, guarded_config(CompilerConfig(target, params), ())))
        array_slots(parameters_of(source))
    end
end

precompile(compile, (GuardedJob, Lowered))
precompile(load, (GuardedJob, Lowered, Vector{UInt8}))
precompile(launch, (Kernel, Ptr{CUDACore.CUlaunchConfig}, Ptr{Ptr{Cvoid}}))
precompile(throw_pending, ())
precompile(enable, ())
