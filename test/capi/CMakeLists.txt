# The executor brings a stand-in for the driver, and a second LLVM to live beside.
add_executable(capi-tests CompileTest.cpp FrontEndTest.cpp LaunchTest.cpp LayoutTest.cpp
               LibrariesTest.cpp ThrowingTest.cpp "${PROJECT_SOURCE_DIR}/tools/CAPI/Layout.cpp")
target_include_directories(capi-tests PRIVATE "${PROJECT_SOURCE_DIR}/tools")
target_link_libraries(capi-tests PRIVATE PTXGuardC Executor GTest::gtest_main GTest::gmock)
add_test(NAME capi COMMAND capi-tests --gtest_brief=1)
