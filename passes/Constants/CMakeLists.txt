target_sources(PTXGuardPasses PRIVATE
  Bank.cpp
  DemoteConstants.cpp
  DemotionPlan.cpp
  Knapsack.cpp
  LaneVariance.cpp
  MoveLargeArguments.cpp
  MoveToGlobal.cpp
  Printer.cpp
)
