target_sources(PTXGuardPasses PRIVATE
  BuiltinVariables.cpp
  DeviceLaunches.cpp
  Diagnostics.cpp
  EmbeddedRuntime.cpp
  EscapePaths.cpp
  KernelAttributes.cpp
  LocalNames.cpp
  Options.cpp
  Signature.cpp
  SourcePlace.cpp
  StaticVariables.cpp
)
