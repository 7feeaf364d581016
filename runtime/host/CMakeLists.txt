# What the C library shares with programs built by the plugin.
set(core
  core/AllocationTable.cpp
  core/Allocations.cpp
  core/ArgumentBounds.cpp
  core/ArgumentCopies.cpp
  core/Context.cpp
  core/Driver.cpp
  core/Fault.cpp
  core/Kernel.cpp
  core/LaunchFootprints.cpp
  core/ManifestView.cpp
  core/Pool.cpp
  core/Report.cpp
  core/Runtime.cpp
  core/RuntimeOptions.cpp
  core/Shortcuts.cpp
  core/Text.cpp
  core/Version1.cpp
)
# What only those programs have: one runtime for the process, and CUDA's calls.
set(process
  process/GraphHooks.cpp
  process/LaunchHooks.cpp
  process/LifetimeHooks.cpp
  process/Process.cpp
  process/Reporter.cpp
)

ptxguard_embed_bitcode(HostRuntime HOST ${core} ${process})

find_package(Threads REQUIRED)
add_library(PTXGuardHostRuntime STATIC ${core} ${process})
target_include_directories(PTXGuardHostRuntime
  PUBLIC "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/runtime")
target_link_libraries(PTXGuardHostRuntime PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(PTXGuardHostRuntime PROPERTIES CXX_VISIBILITY_PRESET hidden)
