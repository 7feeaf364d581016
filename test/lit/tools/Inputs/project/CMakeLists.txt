# A user's project, which knows ptxguard only as an installed package.
cmake_minimum_required(VERSION 3.22)
project(User LANGUAGES C CXX CUDA)
find_package(PTXGuard 0.1 REQUIRED)

add_executable(filled ../both.cpp ../fill.cu)
add_library(unguarded STATIC ../fill.cu)
target_compile_definitions(unguarded PRIVATE ENTRY=second)
target_link_libraries(filled PRIVATE unguarded)
ptxguard_enable(filled)

add_executable(separable ../lookup.cu ../table.cu)
set_target_properties(separable PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
ptxguard_enable(separable OPTIONS constant-demoted=off)

# Stock tools refuse this source.
add_library(table OBJECT ../table.cu)
ptxguard_enable(table OPTIONS constant-limit=32K ignorelist=ignore.txt)

add_executable(version version.c)
target_link_libraries(version PRIVATE PTXGuard::C)

find_package(LLVM ${PTXGuard_LLVM_VERSION} CONFIG REQUIRED)
add_executable(embed embed.cpp)
target_include_directories(embed SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_compile_features(embed PRIVATE cxx_std_17)
target_link_libraries(embed PRIVATE PTXGuard::Passes LLVM)
