# Kernels are compiled as far as clang goes before its first pass.
set(kernel_folder "${CMAKE_CURRENT_BINARY_DIR}/kernels")
file(MAKE_DIRECTORY "${kernel_folder}")
file(GLOB kernel_sources CONFIGURE_DEPENDS kernels/*.cu)
foreach(source IN LISTS kernel_sources)
  get_filename_component(stem "${source}" NAME_WE)
  add_custom_command(
    OUTPUT "${kernel_folder}/${stem}.ll"
    COMMAND "${PTXGUARD_CLANG}" --cuda-device-only --cuda-gpu-arch=sm_80 --cuda-feature=+ptx80
            -nocudainc -nocudalib -Wno-unknown-cuda-version -std=c++17 -O2 -gline-tables-only
            -Xclang -disable-llvm-passes -emit-llvm -S "${stem}.cu" -o "${kernel_folder}/${stem}.ll"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/kernels"
    DEPENDS "${source}" kernels/builtins.h kernels/stores.h
    COMMENT "Compiling test kernel ${stem}.cu"
    VERBATIM)
  list(APPEND kernels "${kernel_folder}/${stem}.ll")
endforeach()
add_custom_target(exec-kernels DEPENDS ${kernels})

add_library(Executor STATIC
  Executor/Buffer.cpp
  Executor/Device.cpp
  Executor/Executor.cpp
  Executor/Fiber.cpp
  Executor/Machine.cpp
  Executor/Pipeline.cpp
  Executor/Printf.cpp
  Executor/Retarget.cpp)
target_include_directories(Executor PUBLIC .)
target_compile_definitions(Executor PRIVATE PTXGUARD_KERNEL_FOLDER="${kernel_folder}")
target_link_libraries(Executor PUBLIC PTXGuardPasses PTXGuardHostRuntime StandInDriver LLVM)
add_dependencies(Executor exec-kernels)

file(GLOB sources CONFIGURE_DEPENDS *Test.cpp)
add_executable(exec-tests
  Main.cpp
  Random/Accesses.cpp
  Random/ControlFlow.cpp
  Random/Corpus.cpp
  Random/Emitter.cpp
  Random/Expressions.cpp
  Random/Generator.cpp
  Random/KernelWriter.cpp
  Random/Launchers.cpp
  Random/Oracle.cpp
  Random/RaceOracle.cpp
  Random/RacingKernel.cpp
  Random/Report.cpp
  Random/StaleLauncher.cpp
  Random/Tally.cpp
  Random/Trial.cpp
  ${sources})
target_link_libraries(exec-tests PRIVATE Executor GTest::gmock)
# The tests spend their time here, so even a debug build optimises it.
set_source_files_properties(Executor/Machine.cpp Random/Oracle.cpp Random/RaceOracle.cpp
                            PROPERTIES COMPILE_OPTIONS -O2)
# These run on fibers, whose stacks a sanitizer does not know.
set_property(SOURCE Executor/Fiber.cpp Executor/Machine.cpp APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=all)
# A precompiled header only suits the flags that made it.
set_property(SOURCE Executor/Fiber.cpp Executor/Machine.cpp Random/Oracle.cpp Random/RaceOracle.cpp
             PROPERTY SKIP_PRECOMPILE_HEADERS ON)
add_test(NAME exec COMMAND exec-tests --gtest_brief=1)
set_tests_properties(exec PROPERTIES LABELS exec)
