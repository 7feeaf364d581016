# What `cmake --install` and CPack ship. The tools find the plugin at ../lib from
# their own folder, so the layout is fixed and the tree can be moved as a whole.

include(CMakePackageConfigHelpers)

# ptxguard_install(TARGET NAME COMPONENT) exports TARGET as PTXGuard::NAME.
function(ptxguard_install target name component)
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${target} EXPORT PTXGuardTargets
    RUNTIME DESTINATION bin COMPONENT ${component}
    LIBRARY DESTINATION lib COMPONENT ${component}
    ARCHIVE DESTINATION lib COMPONENT ${component}
    INCLUDES DESTINATION include)
endfunction()

ptxguard_install(PTXGuard Plugin tools)
ptxguard_install(PTXGuardDialect Dialect tools)
ptxguard_install(ptxguard-command Command tools)
ptxguard_install(ptxguard-nvcc NVCC tools)
ptxguard_install(PTXGuardC C library)
ptxguard_install(PTXGuardPasses Passes development)
install(DIRECTORY tools/NVCC/include/ DESTINATION lib/ptxguard COMPONENT tools)
install(TARGETS PTXGuardOpenMP LIBRARY DESTINATION lib/ptxguard-openmp COMPONENT tools)
install(FILES runtime/openmp/omp.h DESTINATION lib/ptxguard-openmp COMPONENT tools)
install(DIRECTORY include/ptxguard DESTINATION include COMPONENT development)
install(FILES LICENSE DESTINATION share/doc/ptxguard COMPONENT development)
install(DIRECTORY docs/ DESTINATION share/doc/ptxguard COMPONENT development)

if(TARGET PTXGuardPython)
  install(TARGETS PTXGuardPython LIBRARY DESTINATION lib COMPONENT library OPTIONAL)
endif()

# What the Python wheel holds. A wheel has no symbolic links.
if(SKBUILD)
  install(TARGETS PTXGuard PTXGuardDialect ptxguard-command ptxguard-nvcc
    RUNTIME DESTINATION bin COMPONENT python
    LIBRARY DESTINATION lib COMPONENT python)
  install(TARGETS PTXGuardC LIBRARY DESTINATION lib COMPONENT python NAMELINK_SKIP)
  install(TARGETS PTXGuardPython LIBRARY DESTINATION lib COMPONENT python)
  install(DIRECTORY tools/NVCC/include/ DESTINATION lib/ptxguard COMPONENT python)
  install(TARGETS PTXGuardOpenMP LIBRARY DESTINATION lib/ptxguard-openmp COMPONENT python)
  install(FILES runtime/openmp/omp.h DESTINATION lib/ptxguard-openmp COMPONENT python)
endif()

configure_file(cmake/PTXGuardConfig.cmake.in package/PTXGuardConfig.cmake @ONLY)
write_basic_package_version_file(package/PTXGuardConfigVersion.cmake
  COMPATIBILITY SameMinorVersion)
install(DIRECTORY "${PROJECT_BINARY_DIR}/package/"
  DESTINATION lib/cmake/PTXGuard COMPONENT development)
install(EXPORT PTXGuardTargets NAMESPACE PTXGuard::
  DESTINATION lib/cmake/PTXGuard COMPONENT development)

set(CPACK_GENERATOR TGZ)
# A Debian package can only depend on Debian's LLVM.
if(LLVM_INSTALL_PREFIX STREQUAL "/usr/lib/llvm-${LLVM_VERSION_MAJOR}")
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_NAME ptxguard)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Memory and barrier checks for CUDA kernels, as LLVM passes")
set(CPACK_PACKAGE_DESCRIPTION "A clang plugin, a stand-in for nvcc, a command and a C library.")
set(CPACK_PACKAGE_CONTACT "The ptxguard developers" CACHE STRING "The maintainer that packages name")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
# clang links CUDA programs with clang-linker-wrapper, which is in clang-tools.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "clang-${LLVM_VERSION_MAJOR}, clang-tools-${LLVM_VERSION_MAJOR}")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
