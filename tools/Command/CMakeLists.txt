# The suffix keeps the target apart from the plugin's, PTXGuard, where case is ignored.
add_executable(ptxguard-command
  Baseline.cpp
  Check.cpp
  CompilationDatabase.cpp
  Compile.cpp
  Doctor.cpp
  Inspect.cpp
  KernelSummary.cpp
  Main.cpp
  Report.cpp
  ResponseFiles.cpp
  SARIF.cpp
  Unit.cpp
)
set_target_properties(ptxguard-command PROPERTIES OUTPUT_NAME ptxguard)
target_link_libraries(ptxguard-command PRIVATE PTXGuardNVCC)
add_dependencies(ptxguard-command PTXGuard)
