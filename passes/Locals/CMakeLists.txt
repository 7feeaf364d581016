target_sources(PTXGuardPasses PRIVATE
  Interleave.cpp
  Plan.cpp
  Prefetch.cpp
  Printer.cpp
  PromoteLocals.cpp
  Report.cpp
  Selection.cpp
  StackFrame.cpp
  StaticPool.cpp
  Transform.cpp
)
