target_sources(PTXGuardPasses PRIVATE
  Annotations.cpp
  Diagnostics.cpp
  Markers.cpp
  Options.cpp
  Signature.cpp
  SourcePlace.cpp
)
