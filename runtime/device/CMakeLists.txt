ptxguard_embed_bitcode(ArgumentsRuntime DEVICE LargeArguments.cpp)
ptxguard_embed_bitcode(BoundsRuntime DEVICE Confirm.cpp Faults.cpp Lookup.cpp Iterations.cpp)
ptxguard_embed_bitcode(PoolRuntime DEVICE Interleaved.cpp Slots.cpp)
ptxguard_embed_bitcode(RacesRuntime DEVICE ShadowSlots.cpp Ordering.cpp Races.cpp)
