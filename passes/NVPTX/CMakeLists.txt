target_sources(PTXGuardPasses PRIVATE
  InlinePTX.cpp
  MemoryAccess.cpp
  SpecialRegisters.cpp
  SyncOps.cpp
  Warpgroups.cpp
)
