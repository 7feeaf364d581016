# The launch layer of the Python package. It keeps to the stable ABI of Python 3.10, and needs no
# other package at run time, so one file serves whichever Python is pointed at this build.

find_package(Python3 3.10 COMPONENTS Interpreter Development.Module)
find_program(PTXGUARD_CYTHON cython HINTS "${PROJECT_BINARY_DIR}/venv/bin"
  DOC "Cython, as in scripts/requirements/build.txt")
if(NOT Python3_Development.Module_FOUND OR NOT PTXGUARD_CYTHON)
  set(severity WARNING)
  if(SKBUILD)
    set(severity FATAL_ERROR)
  endif()
  message(${severity} "Without Cython and Python's headers, the Python package cannot launch")
  return()
endif()

add_custom_command(OUTPUT Launcher.cpp
  COMMAND "${PTXGUARD_CYTHON}" --cplus --module-name ptxguard._launcher --fast-fail -Werror
          "${CMAKE_CURRENT_SOURCE_DIR}/Launcher.pyx" -o Launcher.cpp
  DEPENDS Launcher.pyx Arguments.pxi CuPy.pxi DLPack.pxi Driver.pxi Formats.pxi Kernel.pxi Numba.pxi
          PyCUDA.pxi Sites.pxi
  VERBATIM)

add_library(PTXGuardPython MODULE Launcher.cpp)
set_target_properties(PTXGuardPython PROPERTIES
  PREFIX "" OUTPUT_NAME ptxguard-python SUFFIX .abi3.so
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN")
target_compile_definitions(PTXGuardPython PRIVATE Py_LIMITED_API=0x030A0000)
# Cython turns std::bad_alloc into MemoryError. Warnings about the code that it writes help nobody.
target_compile_options(PTXGuardPython PRIVATE -O2 -fexceptions -w)
target_link_libraries(PTXGuardPython PRIVATE PTXGuardC Python3::Module ${CMAKE_DL_LIBS})
