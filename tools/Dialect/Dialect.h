//===- Dialect.h - Teaching clang the CUDA of nvcc ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The parts of a front-end plugin for clang. Each takes something that nvcc
// accepts and clang does not, or to which the two give different meanings.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_DIALECT_DIALECT_H
#define PTXGUARD_DIALECT_DIALECT_H

#include "clang/AST/ASTConsumer.h"
#include <memory>
#include <string>

namespace clang {
class CompilerInstance;
class FunctionDecl;
class Preprocessor;
class SourceLocation;
} // namespace clang

namespace ptxguard::dialect {

// For the preprocessor, from the pragma in nvcc_language.h on.

/// Shows the program the macros of nvcc, and the CUDA toolkit those of clang.
/// \p Own is a place in one of ptxguard's headers.
void poseAsNVCC(clang::Preprocessor &PP, clang::SourceLocation Own);

/// Accepts nvcc's pragmas, and macros that expand to a `#pragma`.
void acceptPragmas(clang::Preprocessor &PP);

// For a compilation, before it reads its source.

/// Creates the file \p Marker if code that sees nvcc has a branch for clang.
void markBranchesForClang(clang::Preprocessor &PP, std::string Marker);

/// Accepts `<< <` and `>> >` around the shape of a launch.
void joinLaunchBrackets(clang::Preprocessor &PP);

/// Accepts nvcc's looser inline assembly, and lists in braces in the shape of a
/// launch.
void respellTokens(clang::Preprocessor &PP);

/// Keeps each diagnostic from stopping a build that nvcc would finish. Runs
/// that share the file \p Journal, which may be unnamed, repeat no warning.
void adjustSeverities(clang::CompilerInstance &CI, std::string Journal);

/// Has host code register its device code as early as nvcc's does, and under a
/// name that no other object has.
void registerAsNVCC(clang::CompilerInstance &CI);

/// Lets the passes know the names in a kernel's parameters. Does nothing to
/// another function.
void annotateParameterNames(clang::FunctionDecl &Kernel);

/// Completes the declarations of a translation unit before code is generated.
std::unique_ptr<clang::ASTConsumer> createDeclarationFinisher();

} // namespace ptxguard::dialect

#endif // PTXGUARD_DIALECT_DIALECT_H
