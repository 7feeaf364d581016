# The suffix keeps the file apart from the plugin, libPTXGuard.so, on file systems that ignore case.
add_library(PTXGuardC SHARED
  Compile.cpp Descriptions.cpp History.cpp Launch.cpp Layout.cpp Libraries.cpp OwnedFault.cpp
  PendingFaults.cpp Waits.cpp)
# These run at each launch.
set_source_files_properties(Descriptions.cpp History.cpp Launch.cpp Layout.cpp
  PROPERTIES COMPILE_OPTIONS $<$<CONFIG:>:-O2>)
set_target_properties(PTXGuardC PROPERTIES
  OUTPUT_NAME ptxguard-c
  SOVERSION ${PROJECT_VERSION_MAJOR}
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
target_include_directories(PTXGuardC PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")

llvm_map_components_to_libnames(static_llvm NVPTXCodeGen NVPTXDesc NVPTXInfo Passes IRReader Linker)
target_link_libraries(PTXGuardC PRIVATE PTXGuardCompiler PTXGuardHostRuntime ${static_llvm})
# Only the API is exported, so the process may hold another LLVM. The library is
# never unloaded, as its exit handlers and signal handlers may outlive dlclose.
target_link_options(PTXGuardC PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
  "LINKER:--gc-sections,--as-needed,--no-undefined,-z,nodelete")
