add_custom_command(
  OUTPUT Flags.inc
  COMMAND llvm-tblgen -gen-opt-parser-defs -I "${LLVM_INCLUDE_DIR}"
          "${CMAKE_CURRENT_SOURCE_DIR}/Flags.td" -o Flags.inc
  DEPENDS Flags.td
  VERBATIM)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/include" include/*)
foreach(header IN LISTS headers)
  configure_file(include/${header} "${PROJECT_BINARY_DIR}/lib/ptxguard/${header}" COPYONLY)
endforeach()

add_library(PTXGuardNVCC STATIC
  Architectures.cpp
  Cache.cpp
  DeviceLink.cpp
  Flags.cpp
  Flags.inc
  FrontEnd.cpp
  HostFlags.cpp
  Invocation.cpp
  KeptPTX.cpp
  OpenMP.cpp
  Plan.cpp
  PTXConstants.cpp
  Step.cpp
)
target_include_directories(PTXGuardNVCC PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(PTXGuardNVCC PUBLIC PTXGuardToolchain PRIVATE ClangLibrary)

add_executable(ptxguard-nvcc Main.cpp)
target_link_libraries(ptxguard-nvcc PRIVATE PTXGuardNVCC)
add_dependencies(PTXGuardNVCC PTXGuard PTXGuardDialect PTXGuardOpenMP)
