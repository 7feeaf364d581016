set(PTXGUARD_TEST_PYTHON "${PROJECT_BINARY_DIR}/venv/bin/python" CACHE FILEPATH
    "A Python with the packages of scripts/requirements/python.txt")

add_library(python-device MODULE standin/Device.cpp)
target_link_libraries(python-device PRIVATE Executor)
set_target_properties(python-device PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

set(run Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/run.py" "${PTXGUARD_TEST_PYTHON}")
add_test(NAME python COMMAND ${run} compile)
add_test(NAME python-standin COMMAND ${run} standin)
add_test(NAME python-gpu COMMAND ${run} gpu)
set(environment
    "CUDA_HOME=${PTXGUARD_CUDA}"
    "PTXGUARD_ROOT=${PROJECT_BINARY_DIR}"
    "PYTHONPATH=${PROJECT_SOURCE_DIR}/python")
set_tests_properties(python python-standin python-gpu
                     PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77)
set_tests_properties(python-gpu PROPERTIES LABELS gpu)
