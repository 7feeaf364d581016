# ptxguard_embed_bitcode(NAME DEVICE|HOST SOURCE...)
#
# Compiles the sources to one bitcode module, and defines an object library NAME
# that holds it as `llvm::StringRef ptxguard::bitcode::NAME()`. The module for the
# host is compiled further, by passes/Host/PrecompileRuntime.cpp.
function(ptxguard_embed_bitcode name side)
  set(flags -std=c++17 -O2 -fno-exceptions -fno-rtti -Wall -Wextra -emit-llvm
            "-I${PROJECT_SOURCE_DIR}/include" "-I${PROJECT_SOURCE_DIR}/runtime")
  if(side STREQUAL "DEVICE")
    list(APPEND flags --target=nvptx64-nvidia-cuda -march=sm_70 -ffreestanding -nostdinc++
                      -fconvergent-functions -Xclang -target-feature -Xclang +ptx70)
  else()
    list(APPEND flags -fPIC -fno-threadsafe-statics -fno-unroll-loops -fno-vectorize)
  endif()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.bitcode")
  file(MAKE_DIRECTORY "${folder}")
  foreach(source IN LISTS ARGN)
    get_filename_component(path "${source}" ABSOLUTE)
    get_filename_component(stem "${source}" NAME_WE)
    set(part "${folder}/${stem}.part.bc")
    add_custom_command(
      OUTPUT "${part}"
      COMMAND "${PTXGUARD_CLANG}" ${flags} "-ffile-prefix-map=${PROJECT_SOURCE_DIR}/="
              -MD -MF "${part}.d" -c "${path}" -o "${part}"
      DEPENDS "${path}"
      DEPFILE "${part}.d"
      COMMENT "Compiling ${source} to bitcode"
      VERBATIM)
    list(APPEND parts "${part}")
  endforeach()

  set(bitcode "${folder}/${name}.bc")
  add_custom_command(
    OUTPUT "${bitcode}"
    COMMAND "${PTXGUARD_LLVM_LINK}" ${parts} -o "${bitcode}"
    DEPENDS ${parts}
    COMMENT "Linking ${name}.bc"
    VERBATIM)
  if(side STREQUAL "HOST")
    set(linked "${bitcode}")
    set(bitcode "${folder}/${name}.precompiled.bc")
    add_custom_command(
      OUTPUT "${bitcode}"
      COMMAND precompile-runtime "${linked}" "${bitcode}"
      DEPENDS precompile-runtime "${linked}"
      COMMENT "Compiling ${name}.bc to assembly"
      VERBATIM)
  endif()
  configure_file("${PROJECT_SOURCE_DIR}/cmake/EmbeddedBitcode.cpp.in" "${folder}/${name}.cpp" @ONLY)
  set_source_files_properties("${folder}/${name}.cpp" PROPERTIES OBJECT_DEPENDS "${bitcode}")
  add_library(${name} OBJECT "${folder}/${name}.cpp")
  target_link_libraries(${name} PRIVATE LLVMHeaders)
  # A compiler cache does not see the file behind .incbin.
  set_target_properties(${name} PROPERTIES CXX_COMPILER_LAUNCHER "")
  set_property(GLOBAL APPEND PROPERTY PTXGUARD_BITCODE_OBJECTS "$<TARGET_OBJECTS:${name}>")
endfunction()
