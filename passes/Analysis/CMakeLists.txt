target_sources(PTXGuardPasses PRIVATE
  CallTree.cpp
  IntegerAddresses.cpp
  LocalNames.cpp
  Origins.cpp
  PointerFlow.cpp
  PointsTo.cpp
)
