# How Julia differs from CUDA C++, so that the library's messages suit its users.

"By the keys of `include/ptxguard/Terms.def`."
const TERMS = Dict(
    "assume" => "",
    "ballot" => "vote_ballot_sync",
    "barrier" => "sync_threads()",
    "warp-barrier" => "sync_warp()",
    "block-index" => "blockIdx()",
    "constant-cure" => "you can pass it to the kernel as a CuArray",
    "device-copy" => "CuArray",
    "early-return" => "i > n && return",
    "grid-sync" => "launch it with cooperative=true and use CG.sync(CG.this_grid())",
    "line-tables" => "run Julia without -g0 or --strip-metadata",
    "mapped-memory" => "cu(array; host=true)",
    "shape" => "size",
    "shared-size" => "the `shmem` of the launch",
    "thread-index" => "threadIdx()",
)

"These are nobody's own code, however they were installed."
const LIBRARIES = Set([
    :Adapt, :Atomix, :BFloat16s, :Base, :CUDACore, :Core, :GPUArrays, :GPUArraysCore, :GPUCompiler,
    :GPUToolbox, :KernelAbstractions, :LLVM, :PTXGuard, :Random123, :RandomNumbers, :StaticArrays,
    :StaticArraysCore, :UnsafeAtomics,
])

is_stdlib(package::Module)::Bool = Base.is_stdlib(Base.PkgId(package))
is_toolchain(package::Module)::Bool = nameof(package) in LIBRARIES || is_stdlib(package)

"A package that was added, not developed, is library code too, unless the kernel is its own."
function is_library(package::Module, kernel::Method)::Bool
    is_toolchain(package) && return true
    folder = pkgdir(package)
    return folder !== nothing && package !== Base.moduleroot(kernel.module) &&
           any(depot -> startswith(folder, joinpath(depot, "packages", "")), DEPOT_PATH)
end

"The library knows the files of Base by itself."
function folders_of(packages::Vector{Module})::Vector{String}
    roots = filter(!isnothing, map(pkgdir, filter(!is_stdlib, setdiff(packages, [Base, Core]))))
    # The lines of a standard library are those of the machine that built Julia.
    return ["share/julia/stdlib";
            [joinpath(root, part) for root in roots for part in ("src", "ext", "lib")]]
end

"The folders of code that is not the user's."
library_paths(kernel::Method)::Vector{String} =
    folders_of(filter(package -> is_library(package, kernel), Base.loaded_modules_array()))

is_library(file::String, paths::Vector{String})::Bool =
    isabspath(file) ? any(path -> contains(file, path * "/"), paths) : endswith(file, ".jl")

"Whether KernelAbstractions has made `kernel` of the user's function, and given it a context."
is_abstracted(kernel::Method)::Bool = get(Base.method_argnames(kernel), 2, nothing) === :__ctx__

"What the user calls a function. Julia's own names for closures and keywords have a `#`."
function users_name(name::AbstractString)::String
    parts = filter(part -> !all(isdigit, part), split(rstrip(name, ';'), '#'))
    return isempty(parts) ? "an anonymous function" : first(parts)
end

kernel_name(kernel::Method)::String =
    users_name(chopprefix(String(kernel.name), is_abstracted(kernel) ? "gpu_" : ""))

"Calls `f` with the `ptxguard_front_end` of `kernel`. `names` are the user's, by symbol."
function with_front_end(f::Function, kernel::Method, names::Dict{String,String}; hidden::Int=1)
    arena = C.Arena()
    paths = [C.hold(arena, path) for path in library_paths(kernel)]
    front_end = C.FrontEnd(sizeof(C.FrontEnd), C.hold(arena, paths), length(paths),
                           C.hold(arena, TERMS), length(TERMS), C.hold(arena, names), length(names),
                           hidden, 0, 1, 1, 1)
    return GC.@preserve arena f(Ref(front_end))
end
