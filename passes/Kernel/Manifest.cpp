//===- Manifest.cpp - A kernel's manifest and its other entries -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Kernel/Manifest.h"
#include "Kernel/ParameterSpace.h"
#include "NVPTX/Target.h"
#include "Support/Signature.h"
#include "llvm/IR/Constants.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

static std::string manifestName(const Function &Kernel) {
  return (Kernel.getName() + ABI::ManifestSuffix).str();
}

/// A launcher finds a symbol by its name alone, so nothing in the module uses
/// it.
static void publish(GlobalObject &Symbol, const Function &Kernel) {
  Symbol.setComdat(nullptr);
  Symbol.setLinkage(Kernel.hasLocalLinkage() ? GlobalValue::InternalLinkage
                                             : GlobalValue::WeakODRLinkage);
  if (Symbol.hasLocalLinkage())
    appendToCompilerUsed(*Symbol.getParent(), &Symbol);
}

static void withdraw(GlobalObject &Symbol) {
  if (!Symbol.use_empty())
    removeFromUsedLists(*Symbol.getParent(),
                        [&](Constant *C) { return C == &Symbol; });
  Symbol.removeDeadConstantUsers();
  Symbol.replaceAllUsesWith(PoisonValue::get(Symbol.getType()));
  Symbol.eraseFromParent();
}

template <typename T>
static void take(StringRef &Bytes, size_t Count, std::vector<T> &Out) {
  Out.resize(std::min(Count, Bytes.size() / sizeof(T)));
  std::copy_n(Bytes.begin(), Out.size() * sizeof(T),
              reinterpret_cast<char *>(Out.data()));
  Bytes = Bytes.drop_front(Out.size() * sizeof(T));
}

KernelManifest::KernelManifest(Function &Kernel) : Kernel(Kernel) {
  ParameterPlan Parameters = planParameters(Kernel);
  int64_t Room = int64_t(Parameters.Limit) -
                 int64_t(alignTo(Parameters.BytesBefore, 8)) -
                 int64_t(offsetof(ABI::LaunchBounds, Pointers));
  Capacity = Room < 0 || Kernel.isVarArg()
                 ? -1
                 : std::min<int64_t>(Room / int64_t(sizeof(ABI::Bounds)),
                                     ABI::MaxLaunchPointers);

  GlobalVariable *Earlier =
      Kernel.getParent()->getNamedGlobal(manifestName(Kernel));
  auto *Data = Earlier && Earlier->hasInitializer()
                   ? dyn_cast<ConstantDataArray>(Earlier->getInitializer())
                   : nullptr;
  StringRef Bytes = Data ? Data->getRawDataValues() : "";
  if (Bytes.size() < sizeof Header)
    return;
  std::memcpy(&Header, Bytes.data(), sizeof Header);
  Bytes = Bytes.drop_front(sizeof Header);
  take(Bytes, Header.NumPointers, Slots);
  take(Bytes, Header.NumSteps, Steps);
  take(Bytes, Header.NumFootprints, Footprints);
}

std::optional<unsigned> KernelManifest::findSlot(ArgumentField Field) const {
  for (auto [Index, Slot] : enumerate(Slots))
    if (ArgumentField{Slot.Parameter, Slot.Offset} == Field)
      return Index;
  return std::nullopt;
}

std::optional<unsigned> KernelManifest::addSlot(ArgumentField Field) {
  if (std::optional<unsigned> Known = findSlot(Field))
    return Known;
  if (int64_t(Slots.size()) >= Capacity)
    return std::nullopt;
  Slots.push_back({Field.Offset, uint16_t(Field.Parameter), false, 0});
  return Slots.size() - 1;
}

template <typename T> static void put(std::string &Bytes, ArrayRef<T> Records) {
  static_assert(std::has_unique_object_representations_v<T>,
                "padding would make the output vary");
  Bytes.append(reinterpret_cast<const char *>(Records.begin()),
               reinterpret_cast<const char *>(Records.end()));
}

void KernelManifest::write() const {
  Module &M = *Kernel.getParent();
  if (GlobalVariable *Earlier = M.getNamedGlobal(manifestName(Kernel)))
    withdraw(*Earlier);
  if (Slots.empty() && !Header.HasChecked && !Header.HasProved &&
      !Header.HasNarrow)
    return;

  ABI::ManifestHeader Counted = Header;
  Counted.Version = ABI::Version;
  Counted.NumParameters = Kernel.arg_size();
  Counted.NumPointers = Slots.size();
  Counted.NumSteps = Steps.size();
  Counted.NumFootprints = Footprints.size();
  std::string Bytes;
  put(Bytes, ArrayRef(Counted));
  put(Bytes, ArrayRef(Slots));
  put(Bytes, ArrayRef(Steps));
  put(Bytes, ArrayRef(Footprints));
  Constant *Data =
      ConstantDataArray::getString(M.getContext(), Bytes, /*AddNull=*/false);
  auto *Variable = new GlobalVariable(
      M, Data->getType(), /*isConstant=*/true, GlobalValue::ExternalLinkage,
      Data, manifestName(Kernel), nullptr, GlobalValue::NotThreadLocal,
      NVPTXAS::ADDRESS_SPACE_GLOBAL);
  Variable->setAlignment(Align(8));
  publish(*Variable, Kernel);
}

bool bounds::isUserKernel(const Function &F) {
  return isKernel(F) && F.hasName() &&
         !F.getName().ends_with(ABI::ProvedSuffix);
}

Function *bounds::findEntry(Function &Kernel, StringRef Suffix) {
  return Kernel.getParent()->getFunction((Kernel.getName() + Suffix).str());
}

void bounds::makeEntry(Function &Copy, Function &Kernel, StringRef Suffix) {
  Copy.setName(Kernel.getName() + Suffix);
  publish(Copy, Kernel);
}

void bounds::removeProvedEntry(Function &Proved, Function &Kernel) {
  withdraw(Proved);
  KernelManifest Manifest(Kernel);
  Manifest.Header.HasProved = false;
  Manifest.write();
}

Function *bounds::addLaunchBounds(Function &Entry, unsigned NumSlots) {
  LLVMContext &C = Entry.getContext();
  SmallVector<Type *> Parameters(Entry.getFunctionType()->params());
  Parameters.push_back(PointerType::get(C, 0));
  Function *New = moveBodyToNewType(
      Entry, FunctionType::get(Entry.getReturnType(), Parameters, false));
  for (auto [Old, Same] : zip_first(Entry.args(), New->args()))
    Old.replaceAllUsesWith(&Same);
  Entry.replaceAllUsesWith(New);
  Entry.eraseFromParent();

  uint64_t Bytes =
      offsetof(ABI::LaunchBounds, Pointers) + NumSlots * sizeof(ABI::Bounds);
  Argument &Bounds = *New->getArg(New->arg_size() - 1);
  Bounds.setName("bounds");
  Bounds.addAttr(Attribute::getWithByValType(
      C, ArrayType::get(Type::getInt64Ty(C), Bytes / 8)));
  Bounds.addAttr(Attribute::getWithAlignment(C, Align(8)));
  return New;
}
