target_sources(PTXGuardPasses PRIVATE
  CheckBarriers.cpp
  Flatten/CallChain.cpp
  Flatten/Cleanup.cpp
  Flatten/FlatModule.cpp
  Printer.cpp
  Report.cpp
  Trial/CrossBlock.cpp
  Trial/TrialLaunch.cpp
  Uniformity/Assumptions.cpp
  Uniformity/BlockShape.cpp
  Uniformity/Divergence.cpp
  Uniformity/Evaluate.cpp
  Uniformity/IndexForm.cpp
  Uniformity/ThreadTable.cpp
  Uniformity/Transfer.cpp
  Uniformity/Uniformity.cpp
)
