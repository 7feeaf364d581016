target_sources(PTXGuardPasses PRIVATE
  CallTree.cpp
  ControlFlow.cpp
  IntegerAddresses.cpp
  LocalNames.cpp
  Origins.cpp
  PointerFlow.cpp
  PointsTo.cpp
  Waits.cpp
)
