target_sources(PTXGuardPasses PRIVATE
  BuiltinVariables.cpp
  DeviceLaunches.cpp
  EscapePaths.cpp
  KernelAttributes.cpp
  StaticVariables.cpp
  TensorMaps.cpp
)
