# Times kernels under stock CUDA.jl and under ptxguard, and prints a table.

using CUDACore
using PTXGuard
using Printf: @printf
using Random: randperm

"Evaluates `code` with `@inbounds`, or with Julia's own checks, as `Val(inbounds)` says."
macro maybe_inbounds(inbounds, code)
    return esc(:($inbounds === Val(true) ? @inbounds($code) : $code))
end

position()::Int = (blockIdx().x - 1) * blockDim().x + threadIdx().x

function add(inbounds::Val, c::AbstractVector, a::AbstractVector, b::AbstractVector)::Nothing
    i = position()
    i <= length(c) && @maybe_inbounds inbounds c[i] = a[i] + b[i]
    return
end

function stencil(inbounds::Val, out::AbstractMatrix, u::AbstractMatrix)::Nothing
    i, j = position(), (blockIdx().y - 1) * blockDim().y + threadIdx().y
    if 1 < i < size(u, 1) && 1 < j < size(u, 2)
        @maybe_inbounds inbounds begin
            out[i, j] = u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1] - 4 * u[i, j]
        end
    end
    return
end

const TILE = 16

function matmul(inbounds::Val, c::AbstractMatrix, a::AbstractMatrix, b::AbstractMatrix)::Nothing
    left, right = CuStaticSharedArray(Float32, (TILE, TILE)), CuStaticSharedArray(Float32, (TILE, TILE))
    x, y = threadIdx().x, threadIdx().y
    i, j, total = (blockIdx().x - 1) * TILE + x, (blockIdx().y - 1) * TILE + y, 0.0f0
    @maybe_inbounds inbounds begin
        for tile in 0:(size(a, 2) ÷ TILE - 1)
            left[x, y], right[x, y] = a[i, tile * TILE + y], b[tile * TILE + x, j]
            sync_threads()
            for k in 1:TILE
                total = muladd(left[x, k], right[k, y], total)
            end
            sync_threads()
        end
        c[i, j] = total
    end
    return
end

function gather(inbounds::Val, out::AbstractVector, table::AbstractVector, at::AbstractVector)::Nothing
    i = position()
    i <= length(out) && @maybe_inbounds inbounds out[i] = table[at[i]]
    return
end

numbers(dims::Int...)::CuArray{Float32} = CuArray(rand(Float32, dims))

"Each kernel with its arguments, of which the first is the result, and its launch."
function cases()::Vector{Tuple{Function,Tuple,NamedTuple}}
    n, side = 50_000_001, 2048
    return [
        (add, (numbers(n), numbers(n), numbers(n)), (threads=256, blocks=cld(n, 256))),
        (stencil, (numbers(8001, 8001), numbers(8001, 8001)),
         (threads=(32, 8), blocks=cld.(8001, (32, 8)))),
        (matmul, ntuple(_ -> numbers(side, side), 3),
         (threads=(TILE, TILE), blocks=(side, side) .÷ TILE)),
        (gather, (numbers(1 << 24), numbers(1 << 24), CuArray(Int32.(randperm(1 << 24)))),
         (threads=256, blocks=1 << 16)),
    ]
end

median(samples::Vector{Float64})::Float64 = sort(samples)[(end + 1) ÷ 2]

"The median of `measure` for each of `kernels`, which take turns."
function in_turns(measure::Function, kernels::Vector)::Vector{Float64}
    samples = [Float64(measure(kernel)) for kernel in kernels, _ in 1:15]
    return [median(samples[mode, :]) for mode in eachindex(kernels)]
end

"The stock and the guarded kernel, and the seconds that each took to compile."
function compile_both(f::Function, arguments::Tuple)::Tuple{Vector,Vector{Float64}}
    stock = @timed @cuda launch=false f(arguments...)
    guarded = PTXGuard.enable(() -> @timed @cuda launch=false f(arguments...))
    return [stock.value, guarded.value], [stock.time, guarded.time]
end

function pause()::Nothing
    for _ in 1:10
        CUDACore.nanosleep(UInt32(100_000))
    end
end

function main()::Nothing
    println(CUDACore.name(device()), "\n")
    small = (Val(false), ntuple(_ -> CuArray(zeros(1 << 15)), 3)...)
    # This also has Julia compile both compilers.
    launches = in_turns(first(compile_both(add, small))) do kernel
        synchronize()
        Base.@elapsed(foreach(_ -> kernel(small...; threads=256, blocks=128), 1:400)) / 400
    end
    println("| Kernel | `@inbounds` | Stock (ms) | Guarded | Ratio | Stock compile (ms) | Guarded |")
    println("|---|---|--:|--:|--:|--:|--:|")
    for (f, arrays, launch) in cases(), inbounds in (true, false)
        arguments = (Val(inbounds), arrays...)
        kernels, compiling = compile_both(f, arguments)
        results = map(kernels) do kernel
            fill!(first(arrays), 0)
            kernel(arguments...; launch...)
            Array(first(arrays))
        end
        allequal(results) || error("$f gives another result with ptxguard")
        stock, guarded = in_turns(kernels) do kernel
            # The device sleeps while the host queues the launches.
            @cuda pause()
            CUDACore.@elapsed(foreach(_ -> kernel(arguments...; launch...), 1:8)) / 8
        end
        @printf("| %s | %s | %.3f | %.3f | %.2f | %.0f | %.0f |\n", f, inbounds ? "yes" : "no",
                1e3 * stock, 1e3 * guarded, guarded / stock, 1e3 .* compiling...)
    end
    @printf("\nA launch takes the host %.1f µs stock, and %.1f µs guarded.\n", 1e6 .* launches...)
end

abspath(PROGRAM_FILE) == (@__FILE__) && main()
