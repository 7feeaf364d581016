target_sources(PTXGuardPasses PRIVATE
  InlinePTX.cpp
  MemoryAccess.cpp
  SyncOps.cpp
)
