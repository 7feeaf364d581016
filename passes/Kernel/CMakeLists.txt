target_sources(PTXGuardPasses PRIVATE
  EmbeddedRuntime.cpp
  Entries.cpp
  Manifest.cpp
  ParameterSpace.cpp
)
