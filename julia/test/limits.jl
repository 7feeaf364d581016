line(mark) = marked_line(@__FILE__, mark)

function mirror(values, ::Val{waits}) where {waits}
    t = threadIdx().x
    staged = CuStaticSharedArray(Float32, 128)
    staged[t] = t  # stage
    waits && sync_threads()
    values[t] = staged[129 - t]  # mirror
    return
end

@testset "a race" begin
    values = blank(128)
    outcome(waits) =
        fault_of(() -> @cuda(threads=128, mirror(values, Val(waits))); races=true, barriers=false)
    @test outcome(true) === nothing
    @test Array(values) == 128:-1:1
    fault = outcome(false)
    @test (fault.cause, fault.array) == (:race, "staged")
    @test (fault.kind, fault.line) == (:read, line("mirror"))
    @test (fault.other_kind, fault.other_file, fault.other_line) == (:write, @__FILE__, line("stage"))
    @test fault.thread[1] + fault.other_thread[1] == 129
end

function large_static(values, at)
    staged = CuStaticSharedArray(Float32, 16384)
    staged[end] = 7
    sync_threads()
    @inbounds values[1] = staged[at]
    return
end

@testset "static shared memory past 48 KiB" begin
    values = blank(1)
    outcome(at) = fault_of(() -> @cuda(large_static(values, at)); shared_moved=:off)
    @test outcome(16384) === nothing
    @test Array(values) == [7]
    fault = outcome(16385)
    @test (fault.cause, fault.space, fault.axis_size) == (:out_of_bounds, :shared, 16384)
end

@noinline hash_of(count::Int)::Int = count == 0 ? 1 : xor(hash_of(count - 1), count) * 31
hash_into(out, count) = (out[1] = hash_of(count); nothing)

@testset "a recursion" begin
    out = CuArray([0])
    @test fault_of(() -> @cuda hash_into(out, 200)) === nothing
    @test Array(out) == [hash_of(200)]
    fault = fault_of(() -> @cuda hash_into(out, -1))
    @test fault.cause == :stack_overflow
    @test fault.depth > 200
end
