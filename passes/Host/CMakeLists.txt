target_sources(PTXGuardPasses PRIVATE
  DropReports.cpp RouteLaunches.cpp
)

add_executable(precompile-runtime PrecompileRuntime.cpp)
target_include_directories(precompile-runtime PRIVATE ..)
target_link_libraries(precompile-runtime PRIVATE LLVMHeaders LLVM)
set_target_properties(precompile-runtime PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
