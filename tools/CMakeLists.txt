add_compile_options(-fno-exceptions)
add_compile_definitions(PTXGUARD_VERSION="${PROJECT_VERSION}")
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
include_directories("${CMAKE_CURRENT_SOURCE_DIR}")

foreach(folder Compiler CAPI Python Toolchain Dialect NVCC Command)
  add_subdirectory(${folder})
endforeach()
