//===- IgnoreList.cpp - The code that the user leaves out -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Support/IgnoreList.h"
#include "Support/Diagnostics.h"
#include "Support/Markers.h"
#include "Support/SourcePlace.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SpecialCaseList.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;
using namespace ptxguard;

static constexpr StringLiteral ListMark = "ptxguard.ignorelist",
                               IgnoredMark = "ptxguard.ignored",
                               KeptMark = "ptxguard.kept";

IgnoreList::IgnoreList() = default;
IgnoreList::~IgnoreList() = default;

/// SpecialCaseList takes any prefix and category, and takes blanks and a final
/// comment for a part of the pattern. Such a line would match nothing, unsaid.
static Expected<std::string> tidyLine(StringRef Line, StringSet<> &Prefixes) {
  if (Line.contains('\0'))
    return createStringError("this is UTF-16 or binary data; save it as UTF-8");
  Line = Line.take_front(std::min(Line.find(" #"), Line.find("\t#"))).trim();
  if (Line.empty() || Line.starts_with("#"))
    return Line.starts_with("#!") ? Line.str() : "";
  if (Line.starts_with("["))
    return Line.str();

  auto [Prefix, Rest] = Line.split(':');
  auto [Pattern, Category] = Rest.split('=');
  Prefix = Prefix.trim(), Pattern = Pattern.trim(), Category = Category.trim();
  if (!is_contained({"src", "fun", "mainfile", "global", "type"}, Prefix) ||
      Pattern.empty() || Pattern.starts_with(":"))
    return createStringError("expected [SECTION], or src:, fun:, mainfile: or "
                             "global: and a pattern, not '" +
                             Line + "'");
  if (!is_contained({"", "sanitize", "no_sanitize", "init"}, Category))
    return createStringError("unknown category '" + Category +
                             "'; a line may end in =sanitize, and a '=' in a "
                             "name is written '?'");
  if (Pattern.starts_with("\""))
    return createStringError(
        "a pattern takes no quotes, even if it has blanks");
  // As reports name the instance of a kernel's template.
  if (Prefix == "fun")
    Pattern.consume_front("void ");
  Pattern.consume_front("./");
  Prefixes.insert(Prefix);
  return (Prefix + ":" + Pattern + (Category.empty() ? "" : "=") + Category)
      .str();
}

Expected<std::shared_ptr<const IgnoreList>> IgnoreList::read(StringRef Path) {
  auto Unreadable = [&](const Twine &Why) {
    return createStringError("cannot read ignorelist '" + Path + "': " + Why);
  };
  // Each side of a compilation reads it, so a pipe will not do.
  if (sys::fs::exists(Path) && !sys::fs::is_regular_file(Path))
    return Unreadable("it is not a file");
  auto File = MemoryBuffer::getFile(Path);
  if (!File)
    return Unreadable(File.getError().message());

  auto List = std::make_shared<IgnoreList>();
  StringRef Rest = (*File)->getBuffer();
  Rest.consume_front("\xEF\xBB\xBF");
  for (unsigned Number = 1; !Rest.empty(); ++Number) {
    StringRef Line = Rest.take_front(Rest.find_first_of("\r\n"));
    Rest = Rest.drop_front(Line.size());
    Rest.consume_front("\r");
    Rest.consume_front("\n");
    Expected<std::string> Tidy = tidyLine(Line, List->Prefixes);
    if (!Tidy)
      return createStringError(Path + ":" + Twine(Number) + ": " +
                               toString(Tidy.takeError()));
    List->Text += *Tidy + '\n';
  }

  std::string Problem;
  List->Lines = SpecialCaseList::create(
      MemoryBuffer::getMemBuffer(List->Text, Path).get(), Problem);
  if (!List->Lines) {
    StringRef Number =
        StringRef(Problem).split("line ").second.take_while(isDigit);
    return createStringError(Path + ":" + Number + ": " + Problem);
  }
  SmallString<128> Folder(Path);
  std::ignore = sys::fs::make_absolute(Folder);
  sys::path::remove_dots(Folder, /*remove_dot_dot=*/true);
  List->Folder = (sys::path::parent_path(Folder).rtrim('/') + "/").str();
  return List;
}

unsigned IgnoreList::lastMatch(StringRef Section, StringRef Prefix,
                               StringRef Name, StringRef Category) const {
  return Lines->inSectionBlame(Section, Prefix, Name, Category).second;
}

namespace {
enum class Choice { None, Ignored, Kept };

/// The names by which a list may know one function or variable.
class Subject {
public:
  explicit Subject(const Module &M) {
    addFile("mainfile", {M.getSourceFileName(), ""});
  }

  void addFunction(StringRef Symbol) {
    Names.push_back({"fun", Symbol.str()});
    // Without what clang adds to the name of a static kernel.
    std::string Mangled =
        Symbol.split("__intern__").first.split('.').first.str();
    ItaniumPartialDemangler Parts;
    if (Parts.partialDemangle(Mangled.c_str()) || !Parts.isFunction())
      return Names.push_back({"fun", displayName(Symbol, /*IsFunction=*/true)});
    auto Part = [&](auto Get) {
      char *Text = (Parts.*Get)(nullptr, nullptr);
      std::string Copy = Text ? Text : "";
      std::free(Text);
      return Copy;
    };
    using D = ItaniumPartialDemangler;
    std::string Whole = Part(&D::getFunctionName),
                Scope = Part(&D::getFunctionDeclContextName),
                Bare = Part(&D::getFunctionBaseName);
    for (const std::string &Name :
         {Whole + Part(&D::getFunctionParameters), Whole, Bare,
          Scope.empty() ? Bare : (Scope + Twine("::") + Bare).str()})
      Names.push_back({"fun", Name});
  }

  void addFunction(const DISubprogram &Source) {
    addFunction(Source.getLinkageName().empty() ? Source.getName()
                                                : Source.getLinkageName());
    Names.push_back({"fun", displayName(Source)});
    addFile("src", {Source.getFilename().str(), Source.getDirectory().str()});
  }

  void addVariable(const GlobalVariable &Variable) {
    std::string Shown = displayName(Variable);
    Names = {{"global", Variable.getName().str()}, {"global", Shown}};
    if (StringRef Bare = StringRef(Shown).rsplit("::").second; !Bare.empty())
      Names.push_back({"global", Bare.str()});
  }

  /// The last line that matches decides, and the last list.
  Choice choose(const IgnoreLists &Lists, ArrayRef<StringRef> Sections) const {
    for (const std::shared_ptr<const IgnoreList> &List : reverse(Lists)) {
      unsigned Ignores = 0, Keeps = 0;
      auto Try = [&](StringRef Prefix, StringRef Name) {
        for (StringRef Section : Sections) {
          Ignores =
              std::max(Ignores, List->lastMatch(Section, Prefix, Name, ""));
          Keeps = std::max(Keeps,
                           List->lastMatch(Section, Prefix, Name, "sanitize"));
        }
      };
      for (const auto &[Prefix, Name] : Names) {
        if (Name.empty() || !List->Prefixes.contains(Prefix))
          continue;
        Try(Prefix, Name);
        if (StringRef Inner = Name; Inner.consume_front(List->Folder))
          Try(Prefix, Inner);
      }
      if (Ignores || Keeps)
        return Keeps > Ignores ? Choice::Kept : Choice::Ignored;
    }
    return Choice::None;
  }

private:
  void addFile(StringRef Prefix, const SourceLocation &File) {
    if (File.File.empty())
      return;
    SmallString<128> Whole(pathOnDisk(File));
    std::ignore = sys::fs::make_absolute(Whole);
    sys::path::remove_dots(Whole, /*remove_dot_dot=*/true);
    Names.push_back(
        {Prefix, sys::path::remove_leading_dotslash(File.File).str()});
    Names.push_back({Prefix, std::string(Whole)});
  }

  SmallVector<std::pair<StringRef, std::string>, 12> Names;
};
} // namespace

template <typename Code>
static Choice choose(const IgnoreLists &Lists, ArrayRef<StringRef> Sections,
                     const Module &M, const Code &Function) {
  Subject Known(M);
  Known.addFunction(Function);
  return Known.choose(Lists, Sections);
}

/// Goes by the functions from \p Loc out to the first that is the user's.
static bool isIgnoredAt(const DILocation *Loc,
                        function_ref<Choice(const DISubprogram &)> Choose) {
  bool IsIgnored = false;
  for (; Loc; Loc = Loc->getInlinedAt()) {
    Choice Made = Choose(*Loc->getScope()->getSubprogram());
    IsIgnored = Made == Choice::None ? IsIgnored : Made == Choice::Ignored;
    if (!isSystemFile(Loc->getFile()))
      break;
  }
  return IsIgnored;
}

/// A copy of a function has a DISubprogram of its own, but the same operands.
static SmallVector<Metadata *, 3> markOf(StringRef Tag,
                                         const DISubprogram &Source) {
  return {MDString::get(Source.getContext(), Tag), Source.getFile(),
          Source.getRawLinkageName() ? Source.getRawLinkageName()
                                     : Source.getRawName()};
}

/// The optimiser keeps an alias scope where it drops an access's place and
/// other metadata, as when it moves one out of a loop. It merges two only
/// within the domains that both have. No access is said not to alias this
/// scope.
static void markIgnored(Instruction &I) {
  I.setNoSanitizeMetadata();
  // The inliner would hand a call's scope on to the callee's accesses.
  if (auto *Call = dyn_cast<CallBase>(&I);
      Call && !Call->isInlineAsm() && !Call->getIntrinsicID())
    return;
  LLVMContext &C = I.getContext();
  Metadata *Name = MDString::get(C, IgnoredMark);
  MDNode *Scope = MDNode::get(C, {Name, MDNode::get(C, Name)});
  I.setMetadata(LLVMContext::MD_alias_scope,
                MDNode::concatenate(I.getMetadata(LLVMContext::MD_alias_scope),
                                    MDNode::get(C, Scope)));
}

bool ptxguard::isInIgnoredCode(const Instruction &I) {
  if (!I.getModule()->getNamedMetadata(ListMark))
    return false;
  if (const MDNode *Scopes = I.getMetadata(LLVMContext::MD_alias_scope))
    for (const MDOperand &Scope : Scopes->operands())
      if (cast<MDNode>(Scope)->getOperand(0).equalsStr(IgnoredMark))
        return true;
  return isIgnoredAt(I.getDebugLoc(), [&](const DISubprogram &Source) {
    auto Has = [&](StringRef Tag) {
      return MDNode::getIfExists(I.getContext(), markOf(Tag, Source));
    };
    return Has(KeptMark)      ? Choice::Kept
           : Has(IgnoredMark) ? Choice::Ignored
                              : Choice::None;
  });
}

bool ptxguard::isIgnoredWarning(const IgnoreLists &Lists, Warning Id,
                                const Module &M, const Function *F,
                                const DILocation *Loc) {
  if (Lists.empty())
    return false;
  std::string Tag = ("ptxguard-" + warningName(Id)).str();
  const StringRef Sections[] = {"ptxguard", "warnings", warningName(Id), Tag};
  auto Choose = [&](const DISubprogram &Source) {
    return choose(Lists, Sections, M, Source);
  };
  if (Loc)
    return isIgnoredAt(Loc, Choose);
  return (!F ? Subject(M).choose(Lists, Sections)
          : F->getSubprogram()
              ? Choose(*F->getSubprogram())
              : choose(Lists, Sections, M, F->getName())) == Choice::Ignored;
}

/// Returns false if the module has been marked by \p Lists before.
static bool recordLists(Module &M, const IgnoreLists &Lists) {
  std::string All;
  for (const std::shared_ptr<const IgnoreList> &List : Lists)
    All += List->Text;
  LLVMContext &C = M.getContext();
  MDNode *Hash = MDNode::get(C, MDString::get(C, utohexstr(xxh3_64bits(All))));
  NamedMDNode *Applied = M.getOrInsertNamedMetadata(ListMark);
  if (is_contained(Applied->operands(), Hash))
    return false;
  Applied->addOperand(Hash);
  return true;
}

PreservedAnalyses MarkIgnoredPass::run(Module &M, ModuleAnalysisManager &) {
  const IgnoreLists &Lists = Opts.Ignored;
  if (Lists.empty() || !M.getTargetTriple().isNVPTX() || !recordLists(M, Lists))
    return PreservedAnalyses::all();
  static constexpr StringRef Sections[] = {"ptxguard", "bounds"};
  LLVMContext &C = M.getContext();

  for (GlobalVariable &Variable : M.globals()) {
    Subject Known(M);
    Known.addVariable(Variable);
    if (!Variable.getName().starts_with("llvm.") &&
        Known.choose(Lists, Sections) == Choice::Ignored)
      Variable.addAttribute(IgnoredAttribute);
  }

  // Line tables alone have no scopes or parameters.
  for (Function &F : M)
    if (DISubprogram *Source = F.getSubprogram();
        Source && Source->isDistinct() && Source->getLinkageName().empty())
      Source->replaceLinkageName(MDString::get(C, F.getName()));

  DenseMap<const DISubprogram *, Choice> Choices;
  auto Choose = [&](const DISubprogram &Source) {
    auto [Known, IsNew] = Choices.try_emplace(&Source);
    if (!IsNew)
      return Known->second;
    Choice Made = Known->second = choose(Lists, Sections, M, Source);
    if (Made != Choice::None)
      M.getOrInsertNamedMetadata(IgnoredMark)
          ->addOperand(MDNode::get(
              C,
              markOf(Made == Choice::Kept ? KeptMark : IgnoredMark, Source)));
    return Made;
  };

  bool LacksLines = false, KeepsAny = any_of(Lists, [](const auto &List) {
                             return StringRef(List->Text).contains("=sanitize");
                           });
  for (Function &F : M) {
    if (F.isDeclaration())
      continue;
    const DISubprogram *Source = F.getSubprogram();
    LacksLines |= !Source && F.getCallingConv() == CallingConv::PTX_Kernel;
    bool IsIgnored =
        (Source ? Choose(*Source) : choose(Lists, Sections, M, F.getName())) ==
        Choice::Ignored;
    // A caller that is kept has a say in library code, once that is inlined.
    bool MustWait = KeepsAny && Source && isSystemFile(Source->getFile());
    for (Instruction &I : instructions(F))
      if ((I.getDebugLoc() ? isIgnoredAt(I.getDebugLoc(), Choose)
                           : IsIgnored) &&
          !MustWait && I.mayReadOrWriteMemory())
        markIgnored(I);
  }
  if (LacksLines && any_of(Lists, [](const auto &List) {
        return List->Prefixes.contains("src");
      }))
    Diagnostics(M, Opts).warn(Warning::Unsupported, nullptr, nullptr,
                              "the src: lines of the ignore list match nothing "
                              "without line tables; " +
                                  Twine(Opts.Language.Spelling.LineTables));
  return PreservedAnalyses::none();
}
