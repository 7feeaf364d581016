# lib/ptxguard-openmp holds what ptxguard-nvcc needs for -Xcompiler -fopenmp.
set(folder "${PROJECT_BINARY_DIR}/lib/ptxguard-openmp")
configure_file(omp.h "${folder}/omp.h" COPYONLY)

# Unlike the host runtime, the adapter stays bitcode, so that it can be inlined.
set(name OpenMPAdapter)
set(bitcode "${CMAKE_CURRENT_BINARY_DIR}/${name}.bc")
add_custom_command(
  OUTPUT "${bitcode}"
  COMMAND "${PTXGUARD_CLANG}" -std=c++17 -O2 -fPIC -fno-exceptions -Wall -Wextra -emit-llvm
          "-I${PROJECT_SOURCE_DIR}/runtime" "-ffile-prefix-map=${PROJECT_SOURCE_DIR}/="
          -c "${CMAKE_CURRENT_SOURCE_DIR}/Adapter.cpp" -o "${bitcode}"
  DEPENDS Adapter.cpp RegionState.h GOMP.h
  COMMENT "Compiling Adapter.cpp to bitcode"
  VERBATIM)
configure_file("${PROJECT_SOURCE_DIR}/cmake/EmbeddedBitcode.cpp.in" ${name}.cpp @ONLY)
set(embedded "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp")
set_source_files_properties("${embedded}" PROPERTIES OBJECT_DEPENDS "${bitcode}")

add_library(PTXGuardOpenMP MODULE LinkAdapter.cpp "${embedded}")
target_include_directories(PTXGuardOpenMP PRIVATE
  "${PROJECT_SOURCE_DIR}/passes" "${PROJECT_SOURCE_DIR}/runtime")
target_compile_definitions(PTXGuardOpenMP PRIVATE PTXGUARD_VERSION="${PROJECT_VERSION}")
target_link_libraries(PTXGuardOpenMP PRIVATE LLVMHeaders LLVM)
# A compiler cache does not see the file behind .incbin.
set_target_properties(PTXGuardOpenMP PROPERTIES
  PREFIX "" OUTPUT_NAME adapter LIBRARY_OUTPUT_DIRECTORY "${folder}"
  INSTALL_RPATH_USE_LINK_PATH ON CXX_COMPILER_LAUNCHER "")
