add_library(PTXGuardDialect MODULE
  Declarations.cpp
  Identity.cpp
  LaunchBrackets.cpp
  Plugin.cpp
  Pragmas.cpp
  RegisterNames.cpp
  RelocatableName.cpp
  Severities.cpp
)
target_link_libraries(PTXGuardDialect PRIVATE LLVMHeaders ClangLibrary LLVM)
