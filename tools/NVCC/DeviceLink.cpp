//===- DeviceLink.cpp - A link whose constants overflow the bank ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The files of a link share one bank, and the pass has seen only one at a time.
// Files that name each other's constants have to agree on where those are, so
// they form a group. The largest group moves first.
//
//===----------------------------------------------------------------------===//

#include "NVCC/DeviceLink.h"
#include "NVCC/KeptPTX.h"
#include "NVCC/PTXConstants.h"
#include "Support/SourcePlace.h"
#include "llvm/ADT/IntEqClasses.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Object/Archive.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::nvcc;

/// The file that the input \p Word stands for; empty if it is none.
static std::string pathOf(StringRef Word, const CommandLine &Inputs) {
  if (!Word.consume_front("-l"))
    return Word.starts_with("-") ? "" : Word.str();
  for (StringRef Folder : Inputs)
    if (std::string Path =
            resolvePath(Folder.drop_front(2), ("lib" + Word + ".a").str());
        Folder.starts_with("-L") && sys::fs::exists(Path))
      return Path;
  return "";
}

namespace {
/// An object or an archive among the inputs.
struct LinkedFile {
  /// A link may name an archive more than once.
  SmallVector<size_t, 1> Positions;
  std::unique_ptr<MemoryBuffer> Contents;
  /// Null for an object.
  std::unique_ptr<object::Archive> Archive;
  std::vector<NewArchiveMember> Members;
};

/// An object that has kept its PTX.
struct Unit {
  size_t File, Member;
  KeptPTX Kept;
  PTXConstants Constants;
  /// Once its constants have moved, the object as it was.
  NewArchiveMember Original = {};
};

struct Group {
  std::vector<Unit *> Units;
  uint64_t Bytes = 0;
  StringRef Pin;

  /// "'tolls' (40,000 bytes) of fares.cu"
  std::string describe() const {
    SmallVector<std::string> Parts;
    for (const Unit *U : Units)
      for (const PTXConstants::Variable &V : U->Constants.Variables)
        if (V.Bytes)
          Parts.push_back("'" + displayName(V.Name, /*IsFunction=*/false) +
                          "' (" + formatBytes(V.Bytes) + ") of " +
                          U->Kept.Name);
    return join(Parts, ", ");
  }
};

class Linker {
public:
  Linker(CommandLine Command, CommandLine Inputs, const Installation &Tools,
         ScratchFolder &Scratch)
      : Command(std::move(Command)), Inputs(std::move(Inputs)), Tools(Tools),
        Scratch(Scratch) {}

  Expected<int> run(const Options &Opts) {
    Expected<int> Status = link();
    std::vector<Group> Groups;
    if (Status && Overflows && Opts.DemoteConstants)
      Groups = findGroups();
    std::vector<std::string> Moves;
    for (Group &G : Groups) {
      if (!Status || !Overflows || !G.Pin.empty())
        continue;
      CommandLine Before = Inputs;
      if (Error E = move(G))
        return E;
      Status = link();
      // Only nvlink reads the objects that have kept no PTX.
      if (!Status || !StringRef(Said).contains("Memory space doesn't match")) {
        Moves.push_back(G.describe());
        continue;
      }
      G.Pin =
          "a file that ptxguard-nvcc has not compiled uses a constant there";
      Inputs = std::move(Before);
      for (Unit *U : G.Units)
        Files[U->File].Members[U->Member] = std::move(U->Original);
      Status = link();
    }
    errs() << Said;
    if (!Status)
      return Status;
    for (const Group &G : Groups)
      if (Overflows && !G.Pin.empty())
        say(Opts, Warning::Unsupported,
            G.describe() + " cannot move to global memory: " + G.Pin);
    bool IsRefused = false;
    for (const std::string &Each : Moves)
      IsRefused |= say(Opts, Warning::ConstantDemoted,
                       "moved " + Each +
                           " to global memory: the constants of the linked "
                           "files overflow their one bank. Their PTX is "
                           "unchanged, so name each GPU that is to run this");
    return *Status ? *Status : IsRefused;
  }

private:
  /// Returns whether it is an error.
  static bool say(const Options &Opts, Warning Id, const Twine &Message) {
    Severity Level = Opts.severityOf(Id);
    constexpr StringLiteral Program = "ptxguard-nvcc";
    // There is a link for each architecture.
    static StringSet<> Given;
    if (Level != Severity::Off && Given.insert(Message.str()).second)
      (Level == Severity::Error ? WithColor::error(errs(), Program)
                                : WithColor::warning(errs(), Program))
          << Message << " [ptxguard-" << warningName(Id) << "]\n";
    return Level == Severity::Error;
  }

  Expected<int> link() {
    CommandLine Line = Command;
    append(Line, Inputs);
    std::string Log = Scratch.newPath("nvlink.log");
    Expected<int> Status = runProgram(Line, Log);
    auto Text = MemoryBuffer::getFile(Log);
    Said = Text ? (*Text)->getBuffer() : "";
    Overflows = Status && *Status &&
                StringRef(Said).contains("too much global constant data");
    return Status;
  }

  /// nvlink has read these files, and has said what is wrong with any.
  void readInputs() {
    for (auto [Position, Word] : enumerate(Inputs)) {
      std::string Path = pathOf(Word, Inputs);
      if (auto Same = find_if(Files,
                              [&](const LinkedFile &Each) {
                                return sys::fs::equivalent(
                                    Each.Contents->getBufferIdentifier(), Path);
                              });
          Same != Files.end()) {
        Same->Positions.push_back(Position);
        continue;
      }
      auto Contents = MemoryBuffer::getFile(Path, /*IsText=*/false,
                                            /*RequiresNullTerminator=*/false);
      if (!Contents)
        continue;
      LinkedFile &File = Files.emplace_back(
          LinkedFile{{Position}, std::move(*Contents), nullptr, {}});
      File.Archive = expectedToOptional(object::Archive::create(*File.Contents))
                         .value_or(nullptr);
      if (File.Archive) {
        Error Problem = Error::success();
        for (const object::Archive::Child &Each :
             File.Archive->children(Problem))
          if (auto Member = expectedToOptional(
                  NewArchiveMember::getOldMember(Each, /*Deterministic=*/true)))
            File.Members.push_back(std::move(*Member));
        consumeError(std::move(Problem));
      } else {
        File.Members.emplace_back(*File.Contents);
      }
      for (auto [Index, Member] : enumerate(File.Members))
        if (std::optional<KeptPTX> Kept = findKeptPTX(*Member.Buf);
            Kept && !Kept->Sources.empty())
          Units.push_back({Files.size() - 1, Index, *Kept,
                           findConstants(Kept->Sources.rbegin()->second)});
    }
  }

  std::vector<Group> findGroups() {
    readInputs();
    IntEqClasses Classes(Units.size());
    StringMap<unsigned> Naming;
    StringSet<> Defined;
    for (auto [Index, U] : enumerate(Units))
      for (const PTXConstants::Variable &V : U.Constants.Variables)
        if (V.IsShared) {
          Classes.join(Index, Naming.try_emplace(V.Name, Index).first->second);
          if (V.Bytes)
            Defined.insert(V.Name);
        }
    Classes.compress();
    std::vector<Group> Groups(Classes.getNumClasses());
    for (auto [Index, U] : enumerate(Units)) {
      Group &G = Groups[Classes[Index]];
      G.Units.push_back(&U);
      if (!U.Constants.Pin.empty())
        G.Pin = U.Constants.Pin;
      for (const PTXConstants::Variable &V : U.Constants.Variables) {
        G.Bytes += V.Bytes;
        if (V.IsShared && !Defined.contains(V.Name))
          G.Pin = "its file also uses a constant of one that ptxguard-nvcc has "
                  "not compiled";
      }
    }
    erase_if(Groups, [](const Group &G) { return !G.Bytes; });
    stable_sort(Groups, [](const Group &A, const Group &B) {
      return A.Bytes > B.Bytes;
    });
    return Groups;
  }

  Error move(const Group &G) {
    for (Unit *U : G.Units) {
      for (std::string &Text : make_second_range(U->Kept.Sources))
        Text = moveConstants(Text);
      LinkedFile &File = Files[U->File];
      NewArchiveMember &Member = File.Members[U->Member];
      Expected<std::string> Object =
          rebuild(*Member.Buf, U->Kept, Tools, Scratch);
      if (!Object)
        return Object.takeError();
      NewArchiveMember Moved;
      Moved.Buf = MemoryBuffer::getMemBufferCopy(*Object, Member.MemberName);
      Moved.MemberName = Moved.Buf->getBufferIdentifier();
      U->Original = std::exchange(Member, std::move(Moved));
      std::string Copy = Scratch.newPath(File.Archive ? "moved.a" : "moved.o");
      for (size_t Position : File.Positions)
        Inputs[Position] = Copy;
      if (Error E = File.Archive
                        ? writeArchive(Copy, File.Members,
                                       SymtabWritingMode::NormalSymtab,
                                       object::Archive::K_GNU,
                                       /*Deterministic=*/true, /*Thin=*/false)
                        : writeFile(Copy, *Object))
        return E;
    }
    return Error::success();
  }

  CommandLine Command, Inputs;
  const Installation &Tools;
  ScratchFolder &Scratch;
  /// Of the last run of nvlink.
  std::string Said;
  bool Overflows = false;
  std::vector<LinkedFile> Files;
  std::vector<Unit> Units;
};
} // namespace

Step nvcc::linkDeviceCode(const CommandLine &Command, const CommandLine &Inputs,
                          ArrayRef<std::string> PassOptions,
                          const Installation &Tools, ScratchFolder &Scratch) {
  Step Link(Command);
  append(Link.Line, Inputs);
  Link.Runner = [=, Settings = PassOptions.vec(), &Tools,
                 &Scratch]() -> Expected<int> {
    Options Opts;
    for (StringRef Setting : Settings)
      if (Error E =
              Opts.set(Setting.split('=').first, Setting.split('=').second))
        return E;
    return Linker(Command, Inputs, Tools, Scratch).run(Opts);
  };
  return Link;
}
