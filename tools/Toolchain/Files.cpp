//===- Files.cpp - The user's files, and temporary ones -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Toolchain/Files.h"
#include "Compiler/Input.h"
#include "Compiler/Message.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Signals.h"
#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <sys/param.h>
#include <tuple>
#include <unistd.h>

using namespace llvm;
using namespace ptxguard;

static std::string ReservedOutput;
static std::atomic<bool> OutputIsInput;

namespace {
/// The contents of something whose size is not known beforehand. LLVM's own
/// reader of streams has no limit, and aborts when memory runs out.
class StreamBuffer : public MemoryBuffer {
public:
  explicit StreamBuffer(StringRef Name) : Name(Name) {}
  StreamBuffer(const StreamBuffer &) = delete;
  StreamBuffer &operator=(const StreamBuffer &) = delete;
  ~StreamBuffer() override { std::free(Bytes); }

  StringRef getBufferIdentifier() const override { return Name; }
  BufferKind getBufferKind() const override { return MemoryBuffer_Malloc; }

  Error fill(sys::fs::file_t Stream) {
    constexpr size_t Step = 1 << 20;
    for (size_t Size = 0; Size <= MaxInputBytes;) {
      void *Larger = std::realloc(Bytes, alignTo(Size, Step) + Step);
      if (!Larger)
        return createStringError("out of memory");
      Bytes = static_cast<char *>(Larger);
      Expected<size_t> Count =
          sys::fs::readNativeFile(Stream, {Bytes + Size, Step});
      if (!Count)
        return Count.takeError();
      if (*Count == 0) {
        Bytes[Size] = 0;
        init(Bytes, Bytes + Size, /*RequiresNullTerminator=*/true);
        return Error::success();
      }
      Size += *Count;
    }
    return createStringError("it is too long; the limit is " +
                             Twine(MaxInputBytes >> 20) + " MiB");
  }

private:
  std::string Name;
  char *Bytes = nullptr;
};
} // namespace

Expected<std::unique_ptr<MemoryBuffer>> ptxguard::readFile(StringRef Path) {
  auto Failure = [&](Error E) {
    return errorIn(Path, "cannot read it: " + toString(std::move(E)));
  };
  if (Error E = claimInput(Path))
    return E;
  sys::fs::file_status Status;
  if (Path != "-" && !sys::fs::status(Path, Status) &&
      sys::fs::is_regular_file(Status)) {
    if (Status.getSize() > MaxInputBytes)
      return checkSize(Path, Status.getSize());
    auto File = MemoryBuffer::getFile(Path);
    if (!File)
      return Failure(errorCodeToError(File.getError()));
    return std::move(*File);
  }

  Expected<sys::fs::file_t> Stream =
      Path == "-" ? STDIN_FILENO : sys::fs::openNativeFileForRead(Path);
  if (!Stream)
    return Failure(Stream.takeError());
  auto Contents =
      std::make_unique<StreamBuffer>(Path == "-" ? "<stdin>" : Path);
  Error E = Contents->fill(*Stream);
  if (Path != "-")
    std::ignore = sys::fs::closeFile(*Stream);
  if (E)
    return Failure(std::move(E));
  return Contents;
}

static std::error_code writeAll(int File, StringRef Contents, bool Close) {
  raw_fd_ostream OS(File, Close);
  OS << Contents;
  Close ? OS.close() : OS.flush();
  std::error_code Problem = OS.error();
  OS.clear_error();
  return Problem;
}

/// Puts a file of \p Contents in the place of \p Path, which is no link.
static std::error_code replace(const std::string &Path, StringRef Contents) {
  sys::fs::file_status Old;
  bool Exists = !sys::fs::status(Path, Old);
  if (Exists)
    if (auto Problem = sys::fs::access(Path, sys::fs::AccessMode::Write))
      return Problem;

  // Not a TempFile, which would also fill in each `%` of the folder's name.
  SmallString<32> Name;
  sys::fs::createUniquePath(".ptxguard-%%%%%%%%%%%%", Name,
                            /*MakeAbsolute=*/false);
  std::string Draft = resolvePath(sys::path::parent_path(Path), Name);
  int File = -1;
  if (auto Problem =
          sys::fs::openFileForWrite(Draft, File, sys::fs::CD_CreateNew))
    return Problem;
  sys::RemoveFileOnSignal(Draft);
  if (Exists) {
    // Not every user and file system can, and the contents matter more.
    std::ignore =
        sys::fs::changeFileOwnership(File, Old.getUser(), Old.getGroup());
    std::ignore = sys::fs::setPermissions(File, Old.permissions());
  }
  std::error_code Problem = writeAll(File, Contents, /*Close=*/true);
  // A file that is mounted into a container cannot be renamed over.
  if (!Problem && sys::fs::rename(Draft, Path))
    Problem = sys::fs::copy_file(Draft, Path);
  std::ignore = sys::fs::remove(Draft);
  sys::DontRemoveFileOnSignal(Draft);
  return Problem;
}

static std::error_code writeThroughLinks(std::string Path, StringRef Contents) {
  // One link at a time, as the last may lead to a file that is yet to be made.
  for (unsigned Links = 0; Links <= MAXSYMLINKS; ++Links) {
    // /dev/stdout leads here. Opened anew, it would lose its place in the file.
    StringRef Folder = sys::path::parent_path(Path);
    if (int Open = -1; sys::fs::equivalent(Folder, "/proc/self/fd") &&
                       to_integer(sys::path::filename(Path), Open) && Open >= 0)
      return writeAll(Open, Contents, /*Close=*/false);

    if (sys::fs::exists(Path) && !sys::fs::is_regular_file(Path) &&
        !sys::fs::is_symlink_file(Path)) {
      int Device = -1;
      std::error_code Problem = sys::fs::openFileForWrite(Path, Device);
      return Problem ? Problem : writeAll(Device, Contents, /*Close=*/true);
    }
    std::error_code NoLink;
    std::string Target = std::filesystem::read_symlink(Path, NoLink);
    if (NoLink)
      return replace(Path, Contents);
    Path = resolvePath(Folder, Target);
  }
  return std::make_error_code(std::errc::too_many_symbolic_link_levels);
}

Error ptxguard::writeFile(StringRef Path, StringRef Contents) {
  if (OutputIsInput && Path == ReservedOutput)
    return errorIn(Path, "it is an input too, and was left as it is");
  if (std::error_code Problem =
          Path == "-" ? writeAll(STDOUT_FILENO, Contents, /*Close=*/false)
                      : writeThroughLinks(Path.str(), Contents))
    return errorIn(Path == "-" ? "<stdout>" : Path,
                   "cannot write it: " + Problem.message());
  return Error::success();
}

Error ptxguard::checkNotOutput(StringRef Input, StringRef Output) {
  // A terminal may well be both.
  sys::fs::file_status Read, Written;
  if ((Output == "-" ? sys::fs::status(STDOUT_FILENO, Written)
                     : sys::fs::status(Output, Written)) ||
      !sys::fs::is_regular_file(Written) ||
      (Input == "-" ? sys::fs::status(STDIN_FILENO, Read)
                    : sys::fs::status(Input, Read)) ||
      !sys::fs::equivalent(Read, Written))
    return Error::success();
  return errorIn(Input == "-" ? Output : Input,
                 "it is both an input and the output");
}

void ptxguard::reserveOutput(StringRef Path) { ReservedOutput = Path; }

Error ptxguard::claimInput(StringRef Path) {
  Error E = checkNotOutput(Path, ReservedOutput);
  if (E)
    OutputIsInput = true;
  return E;
}

std::string ptxguard::resolvePath(StringRef Directory, StringRef Path) {
  SmallString<128> Resolved;
  if (!sys::path::is_absolute(Path))
    Resolved = Directory;
  sys::path::append(Resolved, Path);
  return std::string(Resolved);
}

std::string ptxguard::absolutePath(StringRef Path) {
  SmallString<128> Absolute(Path);
  if (!sys::fs::make_absolute(Absolute))
    sys::path::remove_dots(Absolute);
  return std::string(Absolute);
}

/// clang takes a `%` in TMPDIR for a blank to fill in, and NVIDIA's tools split
/// paths at commas and quotes. So such a folder is held open, and this process
/// and its children know it by the name that /proc then has for it.
static std::error_code giveTempFolderPlainName() {
  SmallString<128> Folder;
  sys::path::system_temp_directory(/*ErasedOnReboot=*/true, Folder);
  if (Folder.starts_with("/") && all_of(Folder, [](char C) {
        return isAlnum(C) || StringRef("/._-").contains(C);
      }))
    return {};
  int Open = -1;
  if (auto Problem = sys::fs::openFileForRead(
          Folder.empty() ? "/tmp" : Folder.str(), Open))
    return Problem;
  if (auto Problem = sys::fs::real_path("/proc/self/fd", Folder))
    return Problem;
  sys::path::append(Folder, Twine(Open));
  setenv("TMPDIR", Folder.c_str(), /*overwrite=*/1);
  return {};
}

Expected<std::unique_ptr<ScratchFolder>> ScratchFolder::create() {
  static const std::error_code Unusable = giveTempFolderPlainName();
  SmallString<128> Root;
  if (std::error_code Problem =
          Unusable ? Unusable
                   : sys::fs::createUniqueDirectory("ptxguard", Root))
    return createStringError("cannot create a temporary folder (see TMPDIR): " +
                             Problem.message());
  std::unique_ptr<ScratchFolder> Folder(new ScratchFolder(std::string(Root)));
  // On a full disk, a tool could not even log why it fails.
  if (Error E = writeFile(resolvePath(Root, "trial"), "\n"))
    return createStringError(
        "the temporary folder is not usable (see TMPDIR): " +
        toMessage(std::move(E)).Text);
  return Folder;
}

ScratchFolder::~ScratchFolder() {
  std::ignore = sys::fs::remove_directories(Root);
  for (const std::string &Path : Paths)
    sys::DontRemoveFileOnSignal(Path);
}

std::string ScratchFolder::newPath(const Twine &Name) {
  Paths.push_back(resolvePath(Root, (Twine(Paths.size()) + "-" + Name).str()));
  sys::RemoveFileOnSignal(Paths.back());
  return Paths.back();
}
