# Finds LLVM 22 and the programs of that release that the build runs.

find_package(LLVM 22.1 CONFIG HINTS /usr/lib/llvm-22)
if(NOT LLVM_FOUND)
  message(FATAL_ERROR "ptxguard needs LLVM 22. Run scripts/build, which installs it, "
                      "or set LLVM_DIR to the folder that holds its LLVMConfig.cmake.")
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
                      "libclang-cpp22-dev and libclang-22-dev.")
endif()
add_library(ClangLibrary SHARED IMPORTED)
set_target_properties(ClangLibrary PROPERTIES IMPORTED_LOCATION "${PTXGUARD_CLANG_LIBRARY}")
