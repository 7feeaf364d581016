line(mark) = marked_line(@__FILE__, mark)

function lopsided(out)
    if threadIdx().x <= 16
        out[threadIdx().x] = 1
        sync_threads()  # barrier
    end
    out[threadIdx().x] += 1
    return
end

@testset "a divergent barrier" begin
    found = only(warnings_of(() -> @cuda launch=false lopsided(blank(64))))
    @test (found.file, found.line, found.group) ==
          (@__FILE__, line("barrier"), Symbol("divergent-barrier"))
    @test startswith(found.message, "$(@__FILE__):$(line("barrier")): ")
    @test contains(found.message, "threadIdx().x")
    @test isempty(warnings_of(() -> @cuda(launch=false, lopsided(blank(64))); divergent_barrier=false))
    @test_throws PTXGuard.CompileError PTXGuard.enable(warnings=:error) do
        @cuda launch=false lopsided(blank(64))
    end
end

@kernel unsafe_indices = true function lopsided_group(out)
    i = @index(Local)
    if i <= 16
        @synchronize  # group
    end
    out[i] = 1
end

@testset "a divergent barrier of KernelAbstractions" begin
    found = only(warnings_of(() -> lopsided_group(CUDABackend(), 32)(blank(32); ndrange=32)))
    @test found.line == line("group")
end

@testset "a shared array that nothing has set" begin
    function uncleared(out)
        sums = CuStaticSharedArray(Float32, 32)
        out[position()] = sums[position()]  # uncleared
        return
    end
    found = only(warnings_of(() -> @cuda launch=false uncleared(blank(32))))
    @test (found.line, found.group) == (line("uncleared"), Symbol("unset-read"))
    @test contains(found.message, "'sums'")
end

function heavy(out, i)
    work = MVector{20_000,Float32}(undef)  # work
    for k in eachindex(work)
        work[k] = k + position()
    end
    out[position()] = work[i]
    return
end

@testset "a large MArray is pooled" begin
    out = blank(64)
    found = only(warnings_of(() -> @cuda threads=32 blocks=2 heavy(out, 19_000)))
    @test contains(found.message, "moved 'work' (80,000 bytes)") && found.line == line("work")
    @test Array(out) == 19_000 .+ (1:64)
    fault = fault_of(() -> @cuda heavy(out, 20_001))
    @test (fault.array, fault.index) == ("work", (20_001,))
end

@testset "a launch that has not opted in to its shared memory" begin
    out = blank(1)
    found = only(warnings_of(() -> @cuda shmem=64_000 last_word(out, 16_000)))
    @test found.group == Symbol("opted-in") && !contains(found.message, "unguarded")
    @test Array(out) == [3]
end

const TABLE = ntuple(Float32, 20_000)

@testset "large tuples" begin
    out = blank(1)
    # Julia keeps a constant in global memory by itself, but passes an argument in the constant bank.
    look_up(out, i) = (@inbounds out[1] = TABLE[i]; nothing)
    quietly(() -> @cuda look_up(out, 19_999))
    @test Array(out) == [19_999]
    @test fault_of(() -> @cuda look_up(out, 20_001)).array == "TABLE"

    pick(out, ::Val, table, i) = (@inbounds out[1] = table[i]; nothing)
    found = only(warnings_of(() -> @cuda pick(out, Val(0), TABLE, 777)))
    @test contains(found.message, "copies argument 'table' (80,000 bytes) to global memory")
    @test Array(out) == [777]
    @test fault_of(() -> @cuda pick(out, Val(0), TABLE, 20_001)).array == "table"
end
