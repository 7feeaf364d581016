//===- FlatModule.cpp - Kernels with their calls inlined ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Flatten/FlatModule.h"
#include "NVPTX/SyncOps.h"
#include "NVPTX/Target.h"
#include "Support/SourcePlace.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/InlineCost.h"
#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;
using namespace ptxguard;

// Limits on inlining, in instructions and levels of calls.
static constexpr size_t MaxFunctionSize = 50'000;
static constexpr size_t BaseBudget = 200'000;
static constexpr size_t BudgetPerInstruction = 8;
static constexpr unsigned MaxDepth = 48;

/// SROA splits an aggregate into its elements, and Numba clears each local
/// array with a single store.
static constexpr uint64_t MaxAggregateBytes = 512;

/// The outermost namespace, class or function in an Itanium-mangled name.
static StringRef outermostName(StringRef Name) {
  if (!Name.consume_front("_Z"))
    return Name;
  Name = Name.ltrim("ZNKVROL");
  if (Name.starts_with("St"))
    return "std";
  size_t Length = 0;
  return Name.consumeInteger(10, Length) ? "" : Name.take_front(Length);
}

bool ptxguard::isLibraryFunction(const Function &F) {
  return F.getName().starts_with("_Z") &&
         is_contained(
             {"cooperative_groups", "cub", "cuda", "nvcuda", "std", "thrust"},
             outermostName(F.getName()));
}

bool CallLevel::isLibrary() const {
  if (Loc && Loc->getInlinedAt())
    return isSystemFile(Loc->getFile());
  return isLibraryFunction(*Site->getFunction());
}

bool CallLevel::isUsers() const {
  if (isLibrary())
    return false;
  if (Loc)
    return Loc->getLine() && !isSystemFile(Loc->getFile());
  const Function &F = *Site->getFunction();
  return isKernel(F) || !outermostName(F.getName()).starts_with("__");
}

Diagnostics::Note CallLevel::note(const Diagnostics &Output,
                                  const Twine &Message) const {
  if (Loc && Loc->getLine())
    return {Loc, Message.str()};
  return {nullptr,
          ("in " + Output.nameOf(*Site->getFunction()) + ": " + Message).str()};
}

const CallLevel &ptxguard::usersLevel(const CallChain &Chain) {
  const CallLevel *Found = find_if(Chain, std::mem_fn(&CallLevel::isUsers));
  return Found == Chain.end() ? Chain.back() : *Found;
}

static bool hasAnnotation(const Instruction &I, StringRef Text) {
  const MDNode *Notes = I.getMetadata(LLVMContext::MD_annotation);
  return Notes && any_of(Notes->operands(), [&](const MDOperand &Note) {
           return Note.equalsStr(Text);
         });
}

bool ptxguard::isAutoInit(const Instruction &I) {
  return isa<StoreInst, MemIntrinsic>(I) && hasAnnotation(I, "auto-init");
}

static constexpr StringLiteral PinName = "ptxguard.pin";

bool ptxguard::isPin(const Instruction &I) {
  auto *Call = dyn_cast<CallInst>(&I);
  return Call && Call->getCalledOperand()->getName() == PinName;
}

static bool canCopy(Function &F) {
  if (!isUserCode(F) || F.hasPersonalityFn() || isUniformMarker(F))
    return false;
  // libdevice's longer functions are plain arithmetic on their arguments.
  if (F.getName().starts_with("__nv_") && F.size() > 1)
    return false;
  return none_of(F, [](BasicBlock &Block) {
    return Block.hasAddressTaken() || isa<CallBrInst>(Block.getTerminator());
  });
}

FlatModule::FlatModule(Module &M) : Scratch("ptxguard.flat", M.getContext()) {
  SmallPtrSet<const Function *, 16> WithSharedMemory;
  SmallSetVector<const User *, 16> Users;
  for (const GlobalVariable &Variable : M.globals())
    if (Variable.getAddressSpace() == NVPTXAS::ADDRESS_SPACE_SHARED)
      Users.insert_range(Variable.users());
  for (size_t Next = 0; Next < Users.size(); ++Next)
    if (auto *I = dyn_cast<Instruction>(Users[Next]))
      WithSharedMemory.insert(I->getFunction());
    else
      Users.insert_range(Users[Next]->users());

  // A library's own kernels are of interest only if they call the user's code.
  build(M, [&](Function &F) {
    return (Syncing.contains(&F) || WithSharedMemory.contains(&F)) &&
           CallLevel{&F.front().front(), nullptr}.isUsers();
  });
}

FlatModule::FlatModule(Module &M, const DenseSet<const Function *> &Wanted,
                       DenseSet<const AllocaInst *> Pinned)
    : Scratch("ptxguard.flat", M.getContext()), Pinned(std::move(Pinned)),
      Pin(Function::Create(
          FunctionType::get(Type::getVoidTy(M.getContext()), /*isVarArg=*/true),
          GlobalValue::ExternalLinkage, PinName, Scratch)) {
  build(M, [&](Function &F) { return Wanted.contains(&F); });
}

void FlatModule::build(Module &M, function_ref<bool(Function &)> IsWanted) {
  InlineBudget = BaseBudget;
  Scratch.setDataLayout(M.getDataLayout());
  Scratch.setTargetTriple(M.getTargetTriple());
  SiteScope = DIBuilder(Scratch).createFunction(nullptr, "", "", nullptr, 0,
                                                nullptr, 0);

  CallTree Whole(
      to_vector(make_pointer_range(make_filter_range(M, isUserCode))));
  Syncing = Whole.reaching([](Function &F) {
    return any_of(instructions(F), [](Instruction &I) {
      return !describeCollectiveOps(I).empty();
    });
  });
  DenseSet<const Function *> Wanted = Whole.reaching(IsWanted);

  // A function that no kernel calls never runs, unless the module is a library.
  bool HasKernels =
      any_of(M, [](Function &F) { return isKernel(F) && !F.isDeclaration(); });
  for (Function &F : M)
    if (Wanted.contains(&F) && canCopy(F) &&
        (isKernel(F) || mayBeCalledThroughPointer(F) ||
         (!HasKernels && F.hasExternalLinkage())))
      Entries.push_back(&F);

  CallTree Tree(Entries);
  if (!Pin)
    Failures.emplace(Tree, [&](Instruction &I) {
      auto *Call = dyn_cast<CallBase>(&I);
      return maySync(I) || (Call && Call->isIndirectCall());
    });
  DenseSet<const Function *> Flattened;
  for (Function *F : Tree.functions()) {
    if (!canCopy(*F))
      continue;
    // Each cycle of calls is cut at a function that is then never inlined.
    for (const CallTree::Edge &E : Tree.callsIn(*F))
      if (E.isDirect() && !Flattened.contains(E.Callee->F))
        Recursive.insert(&copyOf(*E.Callee->F));
    flatten(*F);
    Flattened.insert(F);
  }
  for (Function *&Entry : Entries)
    Entry = &copyOf(*Entry);
}

/// Declares in the scratch module each global that a copy uses.
Value *FlatModule::materialize(Value *V) {
  auto *Global = dyn_cast<GlobalValue>(V);
  if (!Global)
    return nullptr;
  if (auto *Alias = dyn_cast<GlobalAlias>(Global))
    if (auto *F = dyn_cast_if_present<Function>(Alias->getAliaseeObject());
        F && F->getType() == Alias->getType())
      return &copyOf(*F);
  auto *F = dyn_cast<Function>(Global);
  if (!F) {
    Type *T = Global->getValueType();
    // clang fills a struct in braces by copying such a constant.
    auto *Variable = dyn_cast<GlobalVariable>(Global);
    bool IsKnown = Variable && Variable->isConstant() &&
                   Variable->hasDefinitiveInitializer() &&
                   !Variable->getInitializer()->needsRelocation();
    Constant *Start = IsKnown ? Variable->getInitializer() : nullptr;
    // Only its lack of an initializer tells dynamic shared memory apart.
    if (!Start && Pin && !Global->isDeclaration() &&
        Global->getAddressSpace() == NVPTXAS::ADDRESS_SPACE_SHARED)
      Start = UndefValue::get(T);
    return new GlobalVariable(
        Scratch, T->isSized() ? T : Type::getInt8Ty(V->getContext()),
        /*isConstant=*/IsKnown, GlobalValue::ExternalLinkage, Start,
        Global->getName(), nullptr, GlobalValue::NotThreadLocal,
        Global->getAddressSpace());
  }
  // A second declaration would be renamed, and then be no intrinsic.
  if (Function *Declared = Scratch.getFunction(F->getName());
      Declared && F->isIntrinsic())
    return Declared;
  Function *Copy =
      Function::Create(F->getFunctionType(), GlobalValue::ExternalLinkage,
                       F->getAddressSpace(), F->getName(), &Scratch);
  Copy->setCallingConv(F->getCallingConv());
  Copy->setAttributes(F->getAttributes());
  if (Syncing.contains(F))
    Syncing.insert(Copy);
  return Copy;
}

Function &FlatModule::copyOf(Function &F) {
  return *cast<Function>(MapValue(&F, Copies, RF_None, nullptr, this));
}

void FlatModule::flatten(Function &F) {
  copyBody(F);
  Function &Copy = copyOf(F);
  normalizeCopy(Copy, [&](Instruction &I) { return maySync(I); });
  inlineCalls(Copy);
  simplifyCopy(Copy);
  // Calls through pointers may have become direct.
  if (inlineCalls(Copy))
    simplifyCopy(Copy);
  if (isInlineViable(Copy).isSuccess())
    InlinedSizes[&Copy].Instructions = Copy.getInstructionCount();
  else
    InlinedSizes.erase(&Copy);

  auto WaitsForBlock = [&](Instruction &I) {
    return WithBlockBarrier.contains(syncingCallee(I)) ||
           any_of(describeSyncOps(I), [](const SyncOp &Op) {
             return Op.Kind == SyncOp::BlockBarrier && !Op.Predicated;
           });
  };
  if (Syncing.contains(&Copy) && any_of(instructions(Copy), WaitsForBlock))
    WithBlockBarrier.insert(&Copy);
}

/// Whether \p I only informs the optimiser. Some -O levels have such calls and
/// others do not, and they count as side effects.
static bool isHint(const Instruction &I) {
  auto *Call = dyn_cast<IntrinsicInst>(&I);
  return Call && Call->getType()->isVoidTy() && !isa<AssumeInst>(Call) &&
         (Call->isAssumeLikeIntrinsic() ||
          Call->getIntrinsicID() == Intrinsic::fake_use);
}

bool FlatModule::isDroppable(const Instruction &I) const {
  if (Pin)
    return isHint(I) || isAutoInit(I);
  // A large aggregate has little bearing on uniformity, and costs time to keep.
  if (!isa<LoadInst, StoreInst>(I))
    return isHint(I);
  Type *T = getLoadStoreType(&I);
  return T->isAggregateType() &&
         I.getDataLayout().getTypeStoreSize(T).getKnownMinValue() >
             MaxAggregateBytes;
}

bool FlatModule::needsOrigin(const Instruction &I) const {
  if (const Value *Pointer = getLoadStorePointerOperand(&I)) {
    auto *Slot = dyn_cast<AllocaInst>(Pointer);
    return !Slot || Pinned.contains(Slot);
  }
  return I.isTerminator() || I.isAtomic() || isa<CallBase>(I);
}

void FlatModule::copyBody(Function &F) {
  Function &Copy = copyOf(F);
  assert(Copy.empty() && "a function is flattened twice");
  LLVMContext &Context = F.getContext();
  DenseMap<const Value *, Value *> Locals;
  for (auto [Parameter, Copied] : zip(F.args(), Copy.args())) {
    Copied.removeAttr(Attribute::NoAlias);
    Locals[&Parameter] = &Copied;
  }

  auto OriginOf = [&](const Instruction &I) {
    Sites.push_back(&I);
    return DILocation::getDistinct(Context, Sites.size(), 0, SiteScope);
  };

  // CloneFunctionInto would copy the debug info, at many times the cost.
  for (BasicBlock &Block : F) {
    BasicBlock *Copied = BasicBlock::Create(Context, "", &Copy);
    Locals[&Block] = Copied;
    for (Instruction &I : Block) {
      // A thread that throws has failed, even if it then exits or returns.
      if (Failures && !isa<PHINode>(I) &&
          (hasAnnotation(I, "throws") ||
           (isa<CallBase>(I) && Failures->startIn(Block) &&
            !I.comesBefore(Failures->startIn(Block)))))
        CallInst::Create(
            Intrinsic::getOrInsertDeclaration(&Scratch, Intrinsic::trap), "",
            Copied);
      if (isDroppable(I)) {
        if (isa<LoadInst>(I))
          Locals[&I] = UndefValue::get(I.getType());
        continue;
      }
      Instruction *Clone = I.clone();
      Clone->dropUnknownNonDebugMetadata();
      Clone->setMetadata(LLVMContext::MD_DIAssignID, nullptr);
      Clone->setDebugLoc(needsOrigin(I) ? OriginOf(I) : nullptr);
      Clone->insertInto(Copied, Copied->end());
      Locals[&I] = Clone;
      InlineBudget += BudgetPerInstruction;
    }
  }

  for (Instruction &I : instructions(Copy)) {
    for (Use &Operand : I.operands()) {
      if (Value *Local = Locals.lookup(Operand))
        Operand = Local;
      else if (isa<Constant>(Operand) && !isa<ConstantData>(Operand))
        Operand = MapValue(Operand, Copies, RF_None, nullptr, this);
    }
    if (auto *Phi = dyn_cast<PHINode>(&I))
      for (unsigned Index = 0; Index < Phi->getNumIncomingValues(); ++Index)
        Phi->setIncomingBlock(
            Index, cast<BasicBlock>(Locals[Phi->getIncomingBlock(Index)]));
  }

  // The inliner moves only the allocas that start a function.
  Instruction *Start = &*Copy.front().getFirstNonPHIOrDbgOrAlloca();
  for (Instruction &I : F.front())
    if (auto *Alloca = dyn_cast<AllocaInst>(&I); Pinned.contains(Alloca)) {
      auto *Copied = cast<Instruction>(Locals[Alloca]);
      if (!Copied->comesBefore(Start))
        Copied->moveBefore(Copy.front().begin());
      CallInst::Create(Pin, {Copied}, "", Start->getIterator())
          ->setDebugLoc(OriginOf(I));
    }
}

bool FlatModule::inlineCalls(Function &Copy) {
  SmallVector<CallBase *> Calls;
  size_t Size = 0;
  for (Instruction &I : instructions(Copy)) {
    ++Size;
    if (auto *Call = dyn_cast<CallBase>(&I))
      Calls.push_back(Call);
  }

  bool Changed = false;
  // Inlining splits the block at the call, which is cheapest from the end.
  for (CallBase *Call : reverse(Calls)) {
    Function *Callee = Call->getCalledFunction();
    auto Found = InlinedSizes.find(Callee);
    if (Found == InlinedSizes.end() || Callee == &Copy ||
        Recursive.contains(Callee))
      continue;
    InlinedSize Added = Found->second;
    InlineFunctionInfo Info;
    if (Added.Depth >= MaxDepth || Added.Instructions > InlineBudget ||
        Size + Added.Instructions > MaxFunctionSize ||
        !InlineFunction(*Call, Info, /*MergeAttributes=*/false, nullptr,
                        /*InsertLifetime=*/false)
             .isSuccess())
      continue;
    Size += Added.Instructions;
    InlineBudget -= Added.Instructions;
    unsigned &Depth = InlinedSizes[&Copy].Depth;
    Depth = std::max(Depth, Added.Depth + 1);
    Changed = true;
  }
  return Changed;
}

void FlatModule::finish(Function &Copy) {
  assert(Copy.getParent() == &Scratch && "the user's module must not change");
  if (Finished.insert(&Copy).second)
    finishCopy(Copy, [&](Instruction &I) { return maySync(I); });
}

bool FlatModule::maySync(Instruction &I) const {
  auto *Call = dyn_cast<CallBase>(&I);
  return Call && (Syncing.contains(Call->getCalledFunction()) ||
                  !describeCollectiveOps(I).empty());
}

Function *FlatModule::syncingCallee(const Instruction &I) const {
  auto *Call = dyn_cast<CallBase>(&I);
  Function *Callee = Call ? Call->getCalledFunction() : nullptr;
  return Syncing.contains(Callee) && !Callee->isDeclaration() ? Callee
                                                              : nullptr;
}

std::optional<CallLevel>
FlatModule::innermostLevel(const Instruction &I) const {
  const DILocation *Index = I.getDebugLoc();
  if (!Index || !Index->getLine())
    return std::nullopt;
  const Instruction *Site = Sites[Index->getLine() - 1];
  return CallLevel{Site, Site->getDebugLoc()};
}

CallChain FlatModule::chainOf(const Instruction &I) const {
  CallChain Chain;
  for (const DILocation *Index = I.getDebugLoc(); Index;
       Index = Index->getInlinedAt()) {
    if (!Index->getLine())
      continue;
    const Instruction *Site = Sites[Index->getLine() - 1];
    const DILocation *Loc = Site->getDebugLoc();
    do
      Chain.push_back({Site, Loc});
    while (Loc && (Loc = Loc->getInlinedAt()));
  }
  return Chain;
}

std::string FlatModule::placeOf(const Instruction &I) const {
  SmallVector<std::string> Levels;
  for (const CallLevel &Level : chainOf(I))
    Levels.push_back(Level.Loc
                         ? toSourceLocation(Level.Loc).str()
                         : "@" + Level.Site->getFunction()->getName().str());
  return Levels.empty() ? "an unknown place" : join(Levels, " from ");
}
