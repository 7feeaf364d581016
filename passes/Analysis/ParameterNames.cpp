//===- ParameterNames.cpp - The names of a kernel's parameters ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/ParameterNames.h"
#include "Support/Annotations.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;
using namespace ptxguard;

static constexpr StringLiteral NamesAttribute = "ptxguard-names";

bool ptxguard::recordParameterNames(Module &M) {
  return takeAnnotations(M, [](SourceAnnotation A) {
    if (!A.Text.consume_front("ptxguard_names "))
      return false;
    if (auto *Kernel = dyn_cast<Function>(A.Symbol))
      Kernel->addFnAttr(NamesAttribute, A.Text);
    return true;
  });
}

static StringRef lookUp(const Argument &Parameter, const Twine &Member) {
  std::string Key = (Twine(Parameter.getArgNo()) + Member + "=").str();
  Attribute Names = Parameter.getParent()->getFnAttribute(NamesAttribute);
  for (StringRef Each : split(Names.getValueAsString(), ' '))
    if (Each.consume_front(Key))
      return Each;
  return {};
}

StringRef ptxguard::nameOfParameter(const Argument &Parameter) {
  StringRef Recorded = lookUp(Parameter, "");
  return Recorded.empty() ? Parameter.getName() : Recorded;
}

StringRef ptxguard::nameOfMember(const Argument &Parameter, uint64_t Offset) {
  return lookUp(Parameter, "+" + Twine(Offset));
}
