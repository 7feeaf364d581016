# What the C library shares with programs built by the plugin.
set(core
  AllocationTable.cpp
  Allocations.cpp
  ArgumentBounds.cpp
  ArgumentCopies.cpp
  Context.cpp
  Driver.cpp
  Kernel.cpp
  LaunchFootprints.cpp
  ManifestView.cpp
  Pool.cpp
  Report.cpp
  Runtime.cpp
  RuntimeOptions.cpp
  Shortcuts.cpp
  Text.cpp
)
# What only those programs have: one runtime for the process, and CUDA's calls.
set(process
  GraphHooks.cpp
  LaunchHooks.cpp
  LifetimeHooks.cpp
  Process.cpp
  Reporter.cpp
)

ptxguard_embed_bitcode(HostRuntime HOST ${core} ${process})

find_package(Threads REQUIRED)
add_library(PTXGuardHostRuntime STATIC ${core} ${process})
target_include_directories(PTXGuardHostRuntime
  PUBLIC "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/runtime")
target_link_libraries(PTXGuardHostRuntime PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(PTXGuardHostRuntime PROPERTIES CXX_VISIBILITY_PRESET hidden)
