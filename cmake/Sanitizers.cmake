# Builds everything that runs on the host, but the embedded runtime, with sanitizers.

set(PTXGUARD_SANITIZE "" CACHE STRING "The value of -fsanitize, such as address,undefined or thread")
if(NOT PTXGUARD_SANITIZE)
  return()
endif()

add_compile_options(-fsanitize=${PTXGUARD_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
add_link_options(-fsanitize=${PTXGUARD_SANITIZE})
if(NOT PTXGUARD_SANITIZE MATCHES "address")
  return()
endif()

set(runtime_name libasan.so)
if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  set(runtime_name libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so)
  add_link_options(-shared-libsan)
endif()
execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=${runtime_name}
                OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
if(NOT EXISTS "${runtime}")
  message(FATAL_ERROR "The compiler has no ${runtime_name}. "
                      "On Debian, clang's is in libclang-rt-VERSION-dev.")
endif()
get_filename_component(runtime_folder "${runtime}" DIRECTORY)
list(APPEND CMAKE_BUILD_RPATH "${runtime_folder}")

# clang, opt and Python load our libraries but were built without the sanitizer, so ctest preloads
# it. They leak on purpose, and libLLVM does not unpoison what its own headers poison in our code.
file(WRITE "${PROJECT_BINARY_DIR}/SanitizerEnvironment.cmake" "
set(ENV{LD_PRELOAD} [[${runtime}]])
set(ENV{ASAN_OPTIONS} detect_leaks=0:allow_user_poisoning=0:allocator_may_return_null=1)
")
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${PROJECT_BINARY_DIR}/SanitizerEnvironment.cmake")
