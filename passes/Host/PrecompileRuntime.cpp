//===- PrecompileRuntime.cpp - Compiling the host runtime once ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Every object file that calls CUDA carries the whole host runtime. Generating
// its code anew for each would take many times as long as assembling it. This
// program, which the build runs, turns the runtime into a module that holds its
// code as module-level assembly, and otherwise little but declarations.
//
// The assembly is one section group, of which the linker keeps one copy. Only
// the entries are visible outside it. They are weak, so that a later version
// can take their calls, as this one takes those of the previous.
//
//===----------------------------------------------------------------------===//

#include "Host/Host.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;
using namespace ptxguard;

static bool isEntry(const GlobalValue &Symbol) {
  return Symbol.getName().starts_with(EntryPrefix);
}

static void gatherInOneGroup(Module &Runtime) {
  for (GlobalObject &Object : Runtime.global_objects())
    Object.setComdat(nullptr);
  Runtime.getComdatSymbolTable().clear();
  Comdat *Group = Runtime.getOrInsertComdat((EntryPrefix + "poll").str());
  for (GlobalValue &Symbol : Runtime.global_values()) {
    if (Symbol.isDeclaration())
      continue;
    if (auto *Object = dyn_cast<GlobalObject>(&Symbol))
      Object->setComdat(Group);
    if (isEntry(Symbol)) {
      Symbol.setLinkage(GlobalValue::WeakODRLinkage);
    } else if (!Symbol.hasPrivateLinkage()) {
      Symbol.setLinkage(GlobalValue::InternalLinkage);
      // The assembly shares its scope with the program's own symbols, and under
      // link-time optimisation with those of other versions.
      Symbol.setName(Symbol.getName() + "." + EntryPrefix.trim('_'));
    }
  }
}

/// Declares the entries, and what the runtime takes from libraries. Linking
/// those renames a static function of the program that has the same name.
static void declareInterface(const Module &Runtime, Module &Carrier) {
  SmallVector<GlobalValue *> Imports;
  for (const GlobalObject &Object : Runtime.global_objects()) {
    const auto *F = dyn_cast<Function>(&Object);
    if (Object.isDeclaration() ? F && F->isIntrinsic() : !isEntry(Object))
      continue;
    GlobalValue::LinkageTypes Linkage = Object.isDeclaration()
                                            ? Object.getLinkage()
                                            : GlobalValue::ExternalLinkage;
    GlobalValue *Declared = nullptr;
    if (F)
      Declared = Function::Create(F->getFunctionType(), Linkage, F->getName(),
                                  Carrier);
    else
      Declared = new GlobalVariable(Carrier, Object.getValueType(),
                                    /*isConstant=*/false, Linkage,
                                    /*Initializer=*/nullptr, Object.getName());
    if (Object.isDeclaration())
      Imports.push_back(Declared);
  }
  appendToCompilerUsed(Carrier, Imports);
}

/// Those of the entries that no old object calls, and that are many.
static bool isNew(const Function &Entry) {
  return Entry.getName().contains("cudaMemcpy") ||
         Entry.getName().contains("cudaMemset");
}

/// Defines the entries of the previous version as calls of today's. A strong
/// definition wins over the weak one in an old object, in any order of linking,
/// so that one runtime sees all allocations and all faults.
///
/// These are IR, since link-time optimisation does not see the groups of
/// assembly, and would take two copies for a clash.
static void forwardOldEntries(const Module &Runtime, Module &Carrier) {
  LLVMContext &C = Carrier.getContext();
  Comdat *Group = Carrier.getOrInsertComdat((OldEntryPrefix + "forward").str());
  // llvm-objcopy and llvm-strip undo a group that no global symbol names.
  Type *Byte = Type::getInt8Ty(C);
  auto *Key = new GlobalVariable(
      Carrier, Byte, /*isConstant=*/true, GlobalValue::WeakODRLinkage,
      Constant::getNullValue(Byte), Group->getName());
  Key->setVisibility(GlobalValue::HiddenVisibility);
  Key->setComdat(Group);
  appendToCompilerUsed(Carrier, Key);
  for (const Function &Entry : Runtime) {
    if (!isEntry(Entry) || Entry.hasHiddenVisibility() || isNew(Entry))
      continue;
    Function *Old = Function::Create(
        Entry.getFunctionType(), GlobalValue::ExternalLinkage,
        OldEntryPrefix + Entry.getName().drop_front(EntryPrefix.size()),
        Carrier);
    AttributeList Passing = Entry.getAttributes().removeFnAttributes(C);
    Old->setAttributes(Passing);
    Old->setUWTableKind(Entry.getUWTableKind());
    Old->setComdat(Group);
    // Each host object compiles them anew.
    Old->addFnAttr(Attribute::OptimizeNone);
    Old->addFnAttr(Attribute::NoInline);
    // An old object's assembly measures the symbol, even if nothing calls it.
    appendToCompilerUsed(Carrier, Old);
    IRBuilder<> Builder(BasicBlock::Create(C, "", Old));
    CallInst *Call = Builder.CreateCall(
        Carrier.getFunction(Entry.getName()),
        SmallVector<Value *>(make_pointer_range(Old->args())));
    Call->setAttributes(Passing);
    Builder.CreateRet(Call->getType()->isVoidTy() ? nullptr : Call);
  }
}

/// Spells a \p List such as `0x48,0x89,0xfb` for a string. Empty if it has
/// letters for bytes that are left to the assembler or the linker.
static std::string escapeBytes(StringRef List) {
  std::string Escapes;
  for (StringRef Text : split(List, ',')) {
    uint8_t Byte = 0;
    if (!to_integer(Text, Byte))
      return "";
    raw_string_ostream(Escapes) << format("\\%o", Byte);
  }
  return Escapes;
}

/// Turns each run of x86 instructions that name no symbol into one string, and
/// drops the comments. That halves the time to assemble the text.
static std::string replaceByEncodings(StringRef Assembly) {
  struct Statement {
    StringRef Code;
    std::string Bytes;
  };
  std::vector<Statement> Statements;
  for (StringRef Line : split(Assembly, '\n')) {
    auto [Code, Comment] = Line.ltrim().starts_with(".asci")
                               ? std::pair(Line, StringRef())
                               : Line.split('#');
    if (!Code.trim().empty())
      Statements.push_back({Code, ""});
    // Each comment of an instruction but the first has a line of its own.
    if (Comment.consume_front(" encoding: ["))
      Statements.back().Bytes = escapeBytes(Comment.split(']').first);
  }
  std::string Result, Run;
  for (const Statement &S : Statements) {
    Run += S.Bytes;
    if (!S.Bytes.empty())
      continue;
    if (!Run.empty())
      Result += ".ascii \"" + std::exchange(Run, "") + "\"\n";
    Result += S.Code.str() + '\n';
  }
  return Result;
}

static Expected<std::string> compileToAssembly(Module &Runtime) {
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  std::string Problem;
  const Target *Host =
      TargetRegistry::lookupTarget(Runtime.getTargetTriple(), Problem);
  if (!Host)
    return createStringError(Problem);
  TargetOptions Settings;
  // These give the comments that replaceByEncodings() reads.
  Settings.MCOptions.ShowMCEncoding = Settings.MCOptions.AsmVerbose =
      Runtime.getTargetTriple().isX86();
  std::unique_ptr<TargetMachine> Machine(Host->createTargetMachine(
      Runtime.getTargetTriple(), "", "", Settings, Reloc::PIC_));
  SmallString<0> Text;
  raw_svector_ostream Stream(Text);
  {
    legacy::PassManager Passes;
    if (Machine->addPassesToEmitFile(Passes, Stream, nullptr,
                                     CodeGenFileType::AssemblyFile))
      return createStringError("LLVM cannot write assembly for this machine");
    Passes.run(Runtime);
  }
  return Runtime.getTargetTriple().isX86() ? replaceByEncodings(Text)
                                           : std::string(Text);
}

/// Makes the assembly of a whole file fit to stand at the top of another.
static std::string makeEmbeddable(StringRef Assembly, const Triple &Host) {
  // Link-time optimisation joins the assembly of all modules.
  std::string Label = (".L" + EntryPrefix.trim('_')).str();
  std::string Result =
      ".ifndef " + Label + "\n.pushsection .text\n" + Label + ":\n";
  if (Host.isX86())
    Result += ".att_syntax\n";
  for (StringRef Line : split(Assembly, '\n')) {
    Line = Line.trim();
    // The pass decides which imports stay weak.
    bool IsWeakImport =
        Line.starts_with(".weak") && !Line.contains(EntryPrefix);
    if (Line.empty() || IsWeakImport || Line.starts_with(".file") ||
        Line.starts_with(".ident"))
      continue;
    // The compiler numbers its local labels from zero in every file.
    Result +=
        Line.starts_with(".asci") ? Line.str() : join(split(Line, ".L"), Label);
    Result += '\n';
  }
  return Result + ".popsection\n.endif\n";
}

int main(int Count, char **Arguments) {
  ExitOnError OrExit("error: ");
  if (Count != 3)
    OrExit(createStringError("usage: %s INPUT.bc OUTPUT.bc", Arguments[0]));
  LLVMContext C;
  std::unique_ptr<MemoryBuffer> Input =
      OrExit(errorOrToExpected(MemoryBuffer::getFile(Arguments[1])));
  std::unique_ptr<Module> Runtime = OrExit(parseBitcodeFile(*Input, C));

  Module Carrier("ptxguard runtime", C);
  Carrier.setTargetTriple(Runtime->getTargetTriple());
  Carrier.setDataLayout(Runtime->getDataLayout());
  gatherInOneGroup(*Runtime);
  declareInterface(*Runtime, Carrier);
  forwardOldEntries(*Runtime, Carrier);
  Carrier.setModuleInlineAsm(makeEmbeddable(OrExit(compileToAssembly(*Runtime)),
                                            Carrier.getTargetTriple()));
  OrExit(writeToOutput(Arguments[2], [&](raw_ostream &Output) {
    WriteBitcodeToFile(Carrier, Output);
    return Error::success();
  }));
}
