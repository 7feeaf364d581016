add_library(PTXGuardToolchain STATIC
  Devices.cpp
  Exhaustion.cpp
  Files.cpp
  Installation.cpp
  Process.cpp
)
target_link_libraries(PTXGuardToolchain PUBLIC PTXGuardCompiler LLVM ${CMAKE_DL_LIBS})
set_source_files_properties(Installation.cpp PROPERTIES
  COMPILE_DEFINITIONS PTXGUARD_CLANG="${PTXGUARD_CLANG}")
