@testset "releases" begin
    @test isempty(PTXGuard.MISFITS)
    source = join(read.(readdir(dirname(pathof(PTXGuard)); join=true), String))
    for (package, listed) in PTXGuard.BINDINGS
        used = [Symbol(found[1]) for found in eachmatch(Regex("$(nameof(package))\\.(\\w+!?)"), source)]
        @test isempty(setdiff(used, listed, first.(PTXGuard.HOOKED), first.(PTXGuard.FIELDS)))
    end
    @test_logs PTXGuard.warn_of_release(:Known, v"6.2.7", [v"6.2"])
    @test_logs (:warn, r"not been tried with Later 6\.9\.1, only with 6\.2") PTXGuard.warn_of_release(
        :Later, v"6.9.1", [v"6.2"])

    changed = Module(:Changed)
    @eval changed struct KernelState end
    @eval changed check_exceptions(context) = nothing
    missing_hooks = invokelatest(PTXGuard.misfits, changed)
    @test ["Changed.KernelState", "Changed.check_exceptions", "Changed.emit_shmem"] ⊆ missing_hooks
    @test_logs (:warn, r"kernels run without ptxguard.*Changed\.emit_shmem") match_mode = :any begin
        @test !PTXGuard.check_releases(missing_hooks)
    end
end
