target_sources(PTXGuardPasses PRIVATE
  EmbeddedRuntime.cpp
  Manifest.cpp
  ParameterSpace.cpp
)
