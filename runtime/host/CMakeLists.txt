# What the C library shares with programs built by the plugin.
file(GLOB core CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" core/*.cpp)
# What only those programs have: one runtime for the process, and CUDA's calls.
file(GLOB process CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" process/*.cpp)

ptxguard_embed_bitcode(HostRuntime HOST ${core} ${process})

find_package(Threads REQUIRED)
add_library(PTXGuardHostRuntime STATIC ${core} ${process})
target_include_directories(PTXGuardHostRuntime
  PUBLIC "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/runtime")
target_link_libraries(PTXGuardHostRuntime PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(PTXGuardHostRuntime PROPERTIES CXX_VISIBILITY_PRESET hidden)
