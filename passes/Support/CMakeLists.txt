target_sources(PTXGuardPasses PRIVATE
  Diagnostics.cpp
  EmbeddedRuntime.cpp
  EscapePaths.cpp
  LocalNames.cpp
  Options.cpp
  Signature.cpp
  SourcePlace.cpp
  StaticVariables.cpp
)
