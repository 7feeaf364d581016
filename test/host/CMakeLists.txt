add_subdirectory(StandIn)

file(GLOB sources CONFIGURE_DEPENDS *Test.cpp)
add_executable(host-tests Main.cpp ${sources})
target_link_libraries(host-tests PRIVATE Executor GTest::gmock)
# ProcessTest.cpp hides the driver, or one of its functions, from the runtime, and gives it the
# fcloseall of a later glibc.
target_link_options(host-tests PRIVATE LINKER:--wrap=dlopen,--wrap=dlsym,--wrap=fcloseall)
add_test(NAME host COMMAND host-tests --gtest_brief=1)
set_tests_properties(host PROPERTIES LABELS exec)
