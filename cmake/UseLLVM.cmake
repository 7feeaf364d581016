# Finds LLVM, the newest supported release unless LLVM_DIR names another, and the
# programs of that release that the build runs.

if(LLVM_DIR)
  # Asked for a version, CMake would pass over this folder without a word.
  find_package(LLVM CONFIG NO_DEFAULT_PATH)
else()
  find_package(LLVM 22.1 CONFIG QUIET HINTS /usr/lib/llvm-22)
  if(NOT LLVM_FOUND)
    find_package(LLVM 21.1 CONFIG QUIET HINTS /usr/lib/llvm-21)
  endif()
endif()
if(NOT LLVM_FOUND)
  message(FATAL_ERROR "ptxguard needs LLVM 21 or 22. Run scripts/build, which installs one, "
                      "or set LLVM_DIR to the folder that holds its LLVMConfig.cmake.")
elseif(NOT LLVM_VERSION_MAJOR MATCHES "^(21|22)$")
  message(FATAL_ERROR "ptxguard needs LLVM 21 or 22, and ${LLVM_DIR} is LLVM ${LLVM_PACKAGE_VERSION}.")
endif()

find_program(PTXGUARD_CLANG clang++ PATHS "${LLVM_TOOLS_BINARY_DIR}" NO_DEFAULT_PATH REQUIRED)
find_program(PTXGUARD_LLVM_LINK llvm-link PATHS "${LLVM_TOOLS_BINARY_DIR}" NO_DEFAULT_PATH REQUIRED)

# Headers only: each program or library chooses between shared and static LLVM.
add_library(LLVMHeaders INTERFACE)
separate_arguments(llvm_definitions NATIVE_COMMAND "${LLVM_DEFINITIONS}")
target_include_directories(LLVMHeaders SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_compile_options(LLVMHeaders INTERFACE ${llvm_definitions})
if(NOT LLVM_ENABLE_RTTI)
  target_compile_options(LLVMHeaders INTERFACE -fno-rtti)
endif()

# clang's own package would demand every one of its programs and static libraries.
find_library(PTXGUARD_CLANG_LIBRARY clang-cpp PATHS "${LLVM_LIBRARY_DIR}" NO_DEFAULT_PATH)
if(NOT PTXGUARD_CLANG_LIBRARY OR NOT EXISTS "${LLVM_INCLUDE_DIR}/clang/Sema/Sema.h")
  message(FATAL_ERROR "ptxguard needs clang's library and headers. Run scripts/build, or install "
                      "libclang-cpp${LLVM_VERSION_MAJOR}-dev and libclang-${LLVM_VERSION_MAJOR}-dev.")
endif()
add_library(ClangLibrary SHARED IMPORTED)
set_target_properties(ClangLibrary PROPERTIES IMPORTED_LOCATION "${PTXGUARD_CLANG_LIBRARY}")
