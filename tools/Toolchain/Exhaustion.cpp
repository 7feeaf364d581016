//===- Exhaustion.cpp - Running out of disk or memory ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Toolchain/Exhaustion.h"
#include "Compiler/Isolation.h"
#include "llvm/Support/Signals.h"
#include "llvm/Support/raw_ostream.h"
#include <csignal>
#include <cstdlib>

using namespace llvm;

static const char *ProgramName;
static int FailingStatus;

/// Allocates nothing.
[[noreturn]] static void fail(StringRef Problem, StringRef Cause = "") {
  errs() << ProgramName << ": error: " << Problem << Cause << '\n';
  sys::RunInterruptHandlers();
  std::_Exit(FailingStatus);
}

static void checkStreams() {
  outs().flush();
  if (outs().has_error())
    fail("cannot write to standard output: ", outs().error().message());
  // There is nowhere to say so, and the status still tells how the work went.
  errs().clear_error();
}

void ptxguard::exitOnExhaustion(const char *Program, int Status) {
  ProgramName = Program;
  FailingStatus = Status;
  setFatalExit([](const char *Cause) { fail(Cause); });
  // A write past `ulimit -f` then fails as one to a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
  // Streams that exist by now are destroyed after the check. It is left to
  // exit(), which is how --help ends.
  checkStreams();
  std::atexit(checkStreams);
}
