# From a kernel's IR to a guarded cubin.

"What the marks do where an option has turned their checks off."
const MARK_BODIES = """
    target triple = "nvptx64-nvidia-cuda"
    define linkonce_odr i64 @$INDEX_MARK(i64 %index, i64, i32, ptr, i32) alwaysinline {
      ret i64 %index
    }
    define linkonce_odr void @$REFUSAL_MARK(ptr, i64, i32) alwaysinline {
      ret void
    }
    """

function compiler_options(job::GuardedJob, relocatable::Bool)::Vector{String}
    target = job.config.target
    return ["arch=$(GPUCompiler.cpu_name(target))", "ptx=$(target.ptx.major).$(target.ptx.minor)",
            "fma=marked", "relocatable=$(spell(relocatable))", DEFAULTS...,
            job.config.params.options...]
end

"`names` are the user's for the symbols of `bitcode`."
function guarded_ptx(job::GuardedJob, bitcode::Vector{UInt8}, names::Dict{String,String},
                     relocatable::Bool)
    (; ptx, diagnostics) = with_front_end(job.source.def, names) do front_end
        guard([bitcode, collect(codeunits(MARK_BODIES))], compiler_options(job, relocatable), front_end)
    end
    # With this flag ptxas does not optimise.
    job.config.debug_level < 2 && (ptx = replace(ptx, r"^(\.target .+), debug$"m => s"\1"))
    return (; ptx=CUDACore.rewrite_ptx_header(ptx, job.config.params.ptx, job.config.params.sm),
            diagnostics)
end

# Only reflection, such as `@device_code_ptx`, comes this way.
function GPUCompiler.mcgen(job::GuardedJob, ir::LLVM.Module, format)
    foreach(LLVM.erase!, calls_of(ir, ARRAY_MARK))
    return guarded_ptx(job, bitcode_of(ir), Dict{String,String}(), needs_device_runtime(ir)).ptx
end

function run_tool(command::Cmd)::Nothing
    process, log = CUDACore.run_and_collect(command)
    success(process) || error("$(basename(first(command))) failed: $log")
    return
end

"CUDA.jl's own step refuses large arguments, which the passes have moved."
function assemble(job::GuardedJob, ptx::String, relocatable::Bool)::Vector{UInt8}
    tools, arch = CUDACore.CUDA_Compiler, CUDACore.cpu_name(job.config.params.sm)
    is_debug = job.config.debug_level >= 2
    return mktempdir() do folder
        source, object, linked = joinpath.(folder, ("kernel.ptx", "kernel.cubin", "linked.cubin"))
        write(source, ptx)
        flags = [is_debug ? "--device-debug" : "--generate-line-info";
                 fill("--compile-only", relocatable)]
        run_tool(`$(tools.ptxas()) $flags --gpu-name $arch --output-file $object $source`)
        relocatable || return read(object)
        run_tool(`$(tools.nvlink()) $(fill("--debug", is_debug)) --arch $arch --library cudadevrt
                  --library-path $(dirname(tools.libcudadevrt)) --output-file $linked $object`)
        return read(linked)
    end
end

function log_finding(finding::Diagnostic, kernel::Method)::Nothing
    file, line = finding.line > 0 ? (finding.file, finding.line) :
                 (String(kernel.file), Int(kernel.line))
    @warn string(finding) _module=kernel.module _file=file _line=line _group=Symbol(finding.name)
end

"Gives the cubin of a kernel, and logs what the passes found in it."
function compile(job::GuardedJob, lowered::Lowered)::Vector{UInt8}
    kernel = job.source.def
    names = Dict(symbol => join(unique(each.name for each in objects), ", ")
                 for (symbol, objects) in lowered.objects)
    names[lowered.entry] = kernel_name(kernel)
    for parameter in parameters_of(job.source)
        isempty(parameter.name) || (names[symbol_of(parameter)] = parameter.name)
    end
    (; ptx, diagnostics) = guarded_ptx(job, lowered.bitcode, names, lowered.needs_device_runtime)
    image = assemble(job, ptx, lowered.needs_device_runtime)
    foreach(finding -> log_finding(finding, kernel), diagnostics)
    return image
end
