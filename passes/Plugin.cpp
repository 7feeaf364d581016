//===- Plugin.cpp - The entry point for clang and opt ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Support/Compat.h"
#include "ptxguard/Passes.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/DynamicLibrary.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <list>

using namespace llvm;
using namespace ptxguard;

/// Ends the process unless the program that loaded the plugin runs on the LLVM
/// that it was built for. LLVM's C++ interface changes with each release.
static void requireMatchingLLVM() {
  using VersionQuery = void(unsigned *, unsigned *, unsigned *);
  void *Program = dlopen(nullptr, RTLD_LAZY);
  auto *Query =
      reinterpret_cast<VersionQuery *>(dlsym(Program, "LLVMGetVersion"));
  // A release without that function would find the one in the plugin's own
  // libLLVM, so see that the query comes from where the program's LLVM does.
  Dl_info QueryHome{}, CoreHome{};
  dladdr(reinterpret_cast<void *>(Query), &QueryHome);
  dladdr(dlsym(Program, "LLVMContextCreate"), &CoreHome);
  unsigned Major = 0, Minor = 0, Patch = 0;
  if (Query && QueryHome.dli_fbase == CoreHome.dli_fbase)
    Query(&Major, &Minor, &Patch);
  if (Major == LLVM_VERSION_MAJOR)
    return;
  std::fprintf(stderr,
               "error: the ptxguard plugin was built for LLVM %d and was "
               "loaded into %s; use clang++-%d or opt-%d\n",
               LLVM_VERSION_MAJOR,
               Major ? ("LLVM " + std::to_string(Major)).c_str()
                     : "an older LLVM",
               LLVM_VERSION_MAJOR, LLVM_VERSION_MAJOR);
  std::_Exit(EXIT_FAILURE);
}

/// clang drops `__cluster_dims__` and the names of parameters before any pass
/// could see them, so inside clang the plugin brings its neighbour for the
/// front end along, if it has one.
static void loadDialect() {
  Dl_info Own{};
  if (!dlsym(RTLD_DEFAULT, "_ZN5clang15PluginASTAction6anchorEv") ||
      !dladdr(reinterpret_cast<void *>(loadDialect), &Own))
    return;
  SmallString<128> Path;
  if (sys::fs::real_path(Own.dli_fname, Path))
    return;
  sys::path::remove_filename(Path);
  sys::path::append(Path, "libPTXGuardDialect.so");
  std::string Problem;
  if (sys::fs::exists(Path) &&
      sys::DynamicLibrary::LoadLibraryPermanently(Path.c_str(), &Problem))
    errs() << "warning: ptxguard cannot keep __cluster_dims__: " << Problem
           << '\n';
}

static Options CommandLineOptions;

namespace {
/// Hands the value of `-ptxguard-NAME=VALUE` to Options, so that both ways of
/// setting an option take the same values.
struct FlagParser : cl::parser<std::string> {
  using parser::parser;

  bool parse(cl::Option &Flag, StringRef Name, StringRef Value, std::string &) {
    Name.consume_front("ptxguard-");
    if (Error E = CommandLineOptions.set(Name, Value))
      return Flag.error(toString(std::move(E)));
    return false;
  }
};

/// Registers the flags as the plugin is loaded, which is before the program
/// parses them.
class Flags {
public:
  Flags() {
    requireMatchingLLVM();
    static cl::OptionCategory Category("ptxguard options");
    auto Add = [&](StringRef Name, StringRef Help) {
      All.emplace_back(Name, cl::desc(Help), cl::value_desc("value"),
                       cl::ValueOptional, cl::cat(Category));
    };
#define PTXGUARD_OPTION(Type, Field, Name, Default, Help)                      \
  Add("ptxguard-" Name, Help);
#define PTXGUARD_WARNING(Id, Name, Help)                                       \
  Add("ptxguard-" Name, "off, warn or error: " Help);
#include "ptxguard/Options.def"
  }

private:
  std::list<cl::opt<std::string, false, FlagParser>> All;
};
} // namespace

static Flags RegisteredFlags;

extern "C" LLVM_ATTRIBUTE_WEAK PassPluginLibraryInfo llvmGetPassPluginInfo() {
  loadDialect();
  return {LLVM_PLUGIN_API_VERSION, "PTXGuard", PTXGUARD_VERSION,
          [](PassBuilder &PB) {
            Options Opts = CommandLineOptions;
            Opts.HasHostCode = true;
            registerPasses(PB, Opts);
          }};
}
