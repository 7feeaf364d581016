# Parsing LLVM's and GoogleTest's headers is most of the work of compiling a
# source file here.

option(PTXGUARD_PRECOMPILE_HEADERS "Precompile the headers that most sources include" OFF)

# Precompiles headers for each target under FOLDER that has enough sources to gain from it.
function(ptxguard_precompile_headers folder)
  get_directory_property(targets DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(sources ${target} SOURCES)
    get_target_property(libraries ${target} LINK_LIBRARIES)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    list(LENGTH sources count)
    if(count LESS 4)
      continue()
    endif()
    if(target STREQUAL "PTXGuardDialect")
      target_precompile_headers(${target} PRIVATE
        <clang/Frontend/CompilerInstance.h> <clang/Lex/Preprocessor.h> <clang/Sema/Sema.h>)
    elseif(libraries MATCHES "LLVMHeaders|PTXGuardPasses|Executor")
      target_precompile_headers(${target} PRIVATE
        <llvm/Analysis/LoopInfo.h> <llvm/Analysis/ValueTracking.h> <llvm/IR/DiagnosticInfo.h>
        <llvm/IR/IRBuilder.h> <llvm/IR/InstIterator.h> <llvm/IR/IntrinsicInst.h>
        <llvm/IR/IntrinsicsNVPTX.h> <llvm/IR/Module.h> <llvm/IR/PassManager.h>
        <llvm/Support/FormatVariadic.h>)
    endif()
    if(libraries MATCHES "GTest::")
      target_precompile_headers(${target} PRIVATE <gmock/gmock.h> <gtest/gtest.h>)
    endif()
  endforeach()

  get_directory_property(subfolders DIRECTORY "${folder}" SUBDIRECTORIES)
  foreach(subfolder IN LISTS subfolders)
    ptxguard_precompile_headers("${subfolder}")
  endforeach()
endfunction()
