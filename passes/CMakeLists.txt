get_property(bitcode_objects GLOBAL PROPERTY PTXGUARD_BITCODE_OBJECTS)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cpp)
list(REMOVE_ITEM sources Plugin.cpp Host/PrecompileRuntime.cpp)
add_library(PTXGuardPasses STATIC ${sources} ${bitcode_objects})
target_include_directories(PTXGuardPasses
  PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
         "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>")
target_link_libraries(PTXGuardPasses PUBLIC "$<BUILD_INTERFACE:LLVMHeaders>")
target_compile_options(PTXGuardPasses PRIVATE -fno-exceptions)
set_target_properties(PTXGuardPasses PROPERTIES CXX_VISIBILITY_PRESET hidden)

add_executable(precompile-runtime Host/PrecompileRuntime.cpp)
target_include_directories(precompile-runtime PRIVATE . ../include)
target_link_libraries(precompile-runtime PRIVATE LLVMHeaders LLVM)
set_target_properties(precompile-runtime PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

add_library(PTXGuard MODULE Plugin.cpp)
target_compile_definitions(PTXGuard PRIVATE PTXGUARD_VERSION="${PROJECT_VERSION}")
# Naming libLLVM binds the plugin to its own release. Loaded into another, it
# then gets far enough to say so.
target_link_libraries(PTXGuard PRIVATE PTXGuardPasses LLVM ${CMAKE_DL_LIBS})
