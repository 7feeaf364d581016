//===- Manifest.cpp - What a launcher is told of a kernel -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Kernel/Manifest.h"
#include "Kernel/Entries.h"
#include "Kernel/ParameterSpace.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/NVPTXAddrSpace.h"

using namespace llvm;
using namespace ptxguard;

// The variable is a struct: bytes, the header's four pointers, and more bytes.
static constexpr size_t PointersBegin = offsetof(ABI::Manifest, Sites),
                        PointersEnd = offsetof(ABI::Manifest, Pool.StaticPages);
static_assert(PointersEnd - PointersBegin == 4 * sizeof(uint64_t));

static GlobalVariable *findVariable(Function &Kernel) {
  return Kernel.getParent()->getNamedGlobal(
      (Kernel.getName() + ABI::ManifestSuffix).str());
}

static std::string bytesOf(const Constant *Part) {
  const auto *Data = dyn_cast<ConstantDataArray>(Part);
  return Data ? Data->getRawDataValues().str()
              : std::string(Part->getType()->getArrayNumElements(), 0);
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

  GlobalVariable *Earlier = findVariable(Kernel);
  auto *Parts = Earlier && Earlier->hasInitializer()
                    ? dyn_cast<ConstantStruct>(Earlier->getInitializer())
                    : nullptr;
  if (!Parts)
    return;
  for (auto [Index, Pointer] :
       enumerate(std::array{&Sites, &RaceSites, &PoolChunk, &PoolName}))
    if (Constant *Part = Parts->getOperand(Index + 1); !Part->isNullValue())
      *Pointer = Part;
  std::string All = bytesOf(Parts->getOperand(0));
  All.resize(PointersEnd);
  All += bytesOf(Parts->getOperand(5));
  assert(All.size() >= sizeof Header && "write() makes a whole header");
  std::memcpy(&Header, All.data(), sizeof Header);
  StringRef Bytes = StringRef(All).drop_front(sizeof Header);
  take(Bytes, Header.NumPointers, Slots);
  take(Bytes, Header.NumSteps, Steps);
  take(Bytes, Header.NumFootprints, Footprints);
  take(Bytes, Header.NumLarge, Large);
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
  if (!hasRoomFor(1))
    return std::nullopt;
  Slots.push_back({Field.Offset, uint16_t(Field.Parameter), false, 0});
  return Slots.size() - 1;
}

/// Returns false once there is no more room.
static bool addSlotsWithin(KernelManifest &Manifest, Type *T,
                           ArgumentField Start) {
  const DataLayout &DL = Manifest.Kernel.getDataLayout();
  auto AddPart = [&](Type *Part, uint64_t Offset) {
    return addSlotsWithin(Manifest, Part,
                          {Start.Parameter, uint32_t(Start.Offset + Offset)});
  };
  if (auto *Struct = dyn_cast<StructType>(T))
    return all_of(seq(Struct->getNumElements()), [&](unsigned Index) {
      return AddPart(Struct->getElementType(Index),
                     DL.getStructLayout(Struct)->getElementOffset(Index));
    });
  if (auto *Array = dyn_cast<ArrayType>(T))
    return all_of(seq(Array->getNumElements()), [&](uint64_t Index) {
      Type *Element = Array->getElementType();
      return AddPart(Element, Index * DL.getTypeAllocSize(Element));
    });
  return !T->isPointerTy() ||
         T->getPointerAddressSpace() > NVPTXAS::ADDRESS_SPACE_GLOBAL ||
         Manifest.addSlot(Start);
}

void KernelManifest::addSlotForEachPointer() {
  for (Argument &Each : Kernel.args())
    if (!Each.use_empty() && hasRoomForBounds())
      addSlotsWithin(*this,
                     Each.hasByValAttr() ? Each.getParamByValType()
                                         : Each.getType(),
                     {Each.getArgNo(), 0});
}

template <typename T> static void put(std::string &Bytes, ArrayRef<T> Records) {
  static_assert(std::has_unique_object_representations_v<T>,
                "padding would make the output vary");
  Bytes.append(reinterpret_cast<const char *>(Records.begin()),
               reinterpret_cast<const char *>(Records.end()));
}

/// PTX declares a variable before its uses. The back end sees to that too, but
/// in an order that depends on addresses.
static void putTargetsFirst(GlobalVariable &Manifest) {
  SmallPtrSet<const Value *, 4> Targets;
  for (const Value *Part : Manifest.getInitializer()->operand_values())
    Targets.insert(Part->stripPointerCasts());
  Module &M = *Manifest.getParent();
  for (GlobalVariable &Later :
       make_early_inc_range(make_range(Manifest.getIterator(), M.global_end())))
    if (Targets.contains(&Later)) {
      M.removeGlobalVariable(&Later);
      M.insertGlobalVariable(Manifest.getIterator(), &Later);
    }
}

GlobalVariable *KernelManifest::write() const {
  GlobalVariable *Variable = findVariable(Kernel);
  if (Slots.empty() && !Header.hasOtherEntries() && Large.empty() && !Sites &&
      !RaceSites && !PoolChunk && !Header.ReadsCurrentTable &&
      !Header.MovedSharedBytes && !Header.StackMargin) {
    if (Variable)
      withdraw(*Variable);
    return nullptr;
  }
  assert(Steps.size() <= ABI::MaxSteps && "the runtime would refuse it");

  ABI::Manifest Counted = Header;
  Counted.Version = ABI::ManifestVersion;
  Counted.NumParameters = Kernel.arg_size();
  Counted.NumPointers = Slots.size();
  Counted.NumSteps = Steps.size();
  Counted.NumFootprints = Footprints.size();
  Counted.NumLarge = Large.size();
  std::string Bytes;
  put(Bytes, ArrayRef(Counted));
  put(Bytes, ArrayRef(Slots));
  put(Bytes, ArrayRef(Steps));
  put(Bytes, ArrayRef(Footprints));
  put(Bytes, ArrayRef(Large));

  LLVMContext &C = Kernel.getContext();
  auto Data = [&](size_t Begin, size_t End) {
    return ConstantDataArray::getString(C, StringRef(Bytes).slice(Begin, End),
                                        /*AddNull=*/false);
  };
  auto Pointer = [Generic = PointerType::getUnqual(C)](Constant *To) {
    return To ? ConstantExpr::getPointerCast(To, Generic)
              : Constant::getNullValue(Generic);
  };
  Constant *Parts = ConstantStruct::getAnon(
      {Data(0, PointersBegin), Pointer(Sites), Pointer(RaceSites),
       Pointer(PoolChunk), Pointer(PoolName), Data(PointersEnd, Bytes.size())});
  if (!Variable) {
    Variable = new GlobalVariable(
        *Kernel.getParent(), Parts->getType(), /*isConstant=*/true,
        GlobalValue::ExternalLinkage, Parts, "", nullptr,
        GlobalValue::NotThreadLocal, NVPTXAS::ADDRESS_SPACE_GLOBAL);
    Variable->setAlignment(Align::Of<ABI::Manifest>());
    publish(*Variable, Kernel, ABI::ManifestSuffix);
  }
  Variable->replaceInitializer(Parts);
  putTargetsFirst(*Variable);
  return Variable;
}
