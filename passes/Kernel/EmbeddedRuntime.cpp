//===- EmbeddedRuntime.cpp - Linking the embedded runtime -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Kernel/EmbeddedRuntime.h"
#include "NVPTX/Target.h"
#include "Support/Markers.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;
using namespace ptxguard;

Expected<std::unique_ptr<Module>> ptxguard::loadRuntime(StringRef Bitcode,
                                                        const Module &User) {
  Expected<std::unique_ptr<Module>> Loaded = parseBitcodeFile(
      MemoryBufferRef(Bitcode, "ptxguard runtime"), User.getContext());
  if (!Loaded)
    return Loaded;
  Module &Runtime = **Loaded;
  Runtime.setTargetTriple(User.getTargetTriple());
  Runtime.setDataLayout(User.getDataLayout());
  for (NamedMDNode &Node : make_early_inc_range(Runtime.named_metadata()))
    Runtime.eraseNamedMetadata(&Node);
  for (Function &F : Runtime)
    for (StringRef Name : {"target-cpu", "target-features", "tune-cpu"})
      F.removeFnAttr(Name);
  return Loaded;
}

CallInst *ptxguard::emitRuntimeCall(IRBuilderBase &Builder, StringRef Name,
                                    Type *Result, ArrayRef<Value *> Arguments) {
  SmallVector<Type *> Types(map_range(Arguments, std::mem_fn(&Value::getType)));
  CallInst *Call = Builder.CreateCall(
      Builder.GetInsertBlock()->getModule()->getOrInsertFunction(
          Name, FunctionType::get(Result, Types, /*isVarArg=*/false)),
      Arguments);
  Call->setDoesNotThrow();
  // A call that could be inlined needs a place if its function has one.
  if (DISubprogram *Scope = Call->getFunction()->getSubprogram();
      Scope && !Call->getDebugLoc())
    Call->setDebugLoc(DILocation::get(Call->getContext(), 0, 0, Scope));
  return Call;
}

static SmallVector<Function *> runtimeOf(Module &M) {
  return filter_to_vector(make_pointer_range(M), [](Function *F) {
    return F->hasFnAttribute(RuntimeAttribute);
  });
}

SmallVector<Function *> ptxguard::linkDeviceRuntime(Module &M,
                                                    StringRef Bitcode) {
  Expected<std::unique_ptr<Module>> Runtime = loadRuntime(Bitcode, M);
  if (!Runtime) {
    M.getContext().emitError("ptxguard cannot read its runtime: " +
                             toString(Runtime.takeError()));
    return {};
  }
  SmallPtrSet<Function *, 8> Earlier(from_range, runtimeOf(M));
  for (GlobalObject &Object : (*Runtime)->global_objects())
    Object.setComdat(nullptr);
  for (Function &F : **Runtime)
    if (!F.isDeclaration())
      F.addFnAttr(RuntimeAttribute);

  // The linker diagnoses its own failures.
  Linker::linkModules(M, std::move(*Runtime), Linker::LinkOnlyNeeded,
                      [](Module &M, const StringSet<> &Linked) {
                        for (StringRef Name : Linked.keys())
                          if (Function *F = M.getFunction(Name);
                              F && !F->isDeclaration())
                            F->setLinkage(GlobalValue::InternalLinkage);
                      });
  return filter_to_vector(runtimeOf(M),
                          [&](Function *F) { return !Earlier.contains(F); });
}

void ptxguard::inlineRuntime(ArrayRef<Function *> Runtime,
                             const Function *Into) {
  SmallVector<CallBase *> Work;
  for (Function *F : Runtime)
    for (User *U : F->users())
      if (auto *Call = dyn_cast<CallBase>(U);
          Call && (Into ? Call->getCaller() == Into
                        : isUserCode(*Call->getCaller()) &&
                              !Call->getCaller()->hasOptNone()))
        Work.push_back(Call);
  while (!Work.empty()) {
    InlineFunctionInfo Info;
    InlineFunction(*Work.pop_back_val(), Info);
    copy_if(Info.InlinedCallSites, std::back_inserter(Work),
            [&](CallBase *Call) {
              return is_contained(Runtime, Call->getCalledFunction());
            });
  }
}

SmallVector<Function *> ptxguard::linkAndInlineRuntime(Module &M,
                                                       StringRef Bitcode) {
  SmallVector<Function *> Runtime = linkDeviceRuntime(M, Bitcode);
  for (Function *F : Runtime)
    for (Instruction &I : instructions(F))
      markInternal(I);
  inlineRuntime(Runtime);
  return Runtime;
}
