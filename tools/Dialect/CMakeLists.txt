add_library(PTXGuardDialect MODULE
  Declarations.cpp
  ExecutionSpaces.cpp
  Identity.cpp
  LaunchBrackets.cpp
  ParameterNames.cpp
  Plugin.cpp
  Pragmas.cpp
  Registration.cpp
  Severities.cpp
  Spellings.cpp
)
target_include_directories(PTXGuardDialect PRIVATE "${PROJECT_SOURCE_DIR}/passes")
target_link_libraries(PTXGuardDialect PRIVATE LLVMHeaders ClangLibrary LLVM)
