//===- HostStack.cpp - The stack of a host thread -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/HostStack.h"
#include <climits>
#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace ptxguard::host;

extern "C" __attribute__((weak)) char *__cxa_demangle(const char *, char *,
                                                      size_t *, int *);

void ptxguard::host::addDemangled(const char *Symbol, Text &Out) {
  // A kernel called `f` would be taken for the type float.
  char *Plain = __cxa_demangle && !std::strncmp(Symbol, "_Z", 2)
                    ? __cxa_demangle(Symbol, nullptr, nullptr, nullptr)
                    : nullptr;
  Out.add("%s", Plain ? Plain : Symbol);
  std::free(Plain);
}

namespace {
/// dladdr() knows only exported symbols, and a program exports few.
class SymbolFile {
public:
  explicit SymbolFile(const char *Path) {
    int File = open(Path, O_RDONLY | O_CLOEXEC);
    if (File < 0)
      return;
    if (struct stat Status = {}; !fstat(File, &Status)) {
      Bytes = mmap(nullptr, Status.st_size, PROT_READ, MAP_PRIVATE, File, 0);
      Size = Bytes == MAP_FAILED ? 0 : Status.st_size;
    }
    close(File);
  }
  SymbolFile(const SymbolFile &) = delete;
  SymbolFile &operator=(const SymbolFile &) = delete;
  ~SymbolFile() {
    if (Size)
      munmap(Bytes, Size);
  }

  /// Empty if no symbol covers \p Address.
  const char *functionAt(uintptr_t Address) const;

private:
  /// Null unless the file has that many.
  template <typename T> const T *at(uint64_t Offset, uint64_t Count) const {
    return Offset < Size && Count <= (Size - Offset) / sizeof(T)
               ? reinterpret_cast<T *>(static_cast<char *>(Bytes) + Offset)
               : nullptr;
  }

  void *Bytes = nullptr;
  size_t Size = 0;
};
} // namespace

const char *SymbolFile::functionAt(uintptr_t Address) const {
  const auto *Header = at<Elf64_Ehdr>(0, 1);
  const auto *Sections =
      Header ? at<Elf64_Shdr>(Header->e_shoff, Header->e_shnum) : nullptr;
  for (size_t I = 0; Sections && I < Header->e_shnum; ++I) {
    const Elf64_Shdr &Table = Sections[I];
    if ((Table.sh_type != SHT_SYMTAB && Table.sh_type != SHT_DYNSYM) ||
        Table.sh_link >= Header->e_shnum)
      continue;
    size_t Count = Table.sh_size / sizeof(Elf64_Sym);
    size_t Length = Sections[Table.sh_link].sh_size;
    const auto *Symbols = at<Elf64_Sym>(Table.sh_offset, Count);
    const char *Names = at<char>(Sections[Table.sh_link].sh_offset, Length);
    if (!Symbols || !Names || !Length || Names[Length - 1])
      continue;
    for (const Elf64_Sym *Each = Symbols; Each != Symbols + Count; ++Each)
      if (ELF64_ST_TYPE(Each->st_info) == STT_FUNC &&
          Address - Each->st_value < Each->st_size && Each->st_name < Length)
        return Names + Each->st_name;
  }
  return "";
}

static bool isOfRuntime(const char *Symbol) {
  // A sanitizer puts a frame of its own into backtrace().
  return std::strstr(Symbol, "ptxguard") || std::strstr(Symbol, ".guarded") ||
         std::strstr(Symbol, "interceptor_backtrace");
}

void HostStack::forEachFrame(
    FunctionRef<void(const Frame &, const char *)> Visit) const {
  bool IsOutside = false;
  for (const Frame &Each : Frames) {
    SymbolFile File(Each.Module);
    const char *Symbol = File.functionAt(Each.Address);
    IsOutside |= !isOfRuntime(Symbol);
    if (!IsOutside)
      continue;
    Text Function;
    addDemangled(Symbol, Function);
    Visit(Each, Function.str());
  }
}

const char *HostStacks::keep(const char *Path) {
  for (const char *Each : Paths)
    if (!std::strcmp(Each, Path))
      return Each;
  const char *Copy = strdup(Path);
  Paths.append(Copy ? Copy : "");
  return Copy ? Copy : "";
}

const HostStack *HostStacks::current() {
  void *Returns[64];
  int Count = backtrace(Returns, std::size(Returns));
  uint64_t Hash = 0;
  {
    Lock Held(StacksMutex);
    Hash = Generation;
    for (int I = 0; I < Count; ++I)
      Hash = mix(Hash, uintptr_t(Returns[I]));
    for (HostStack *Each = Buckets[Hash >> 56]; Each; Each = Each->Next)
      if (Each->Hash == Hash)
        return Each;
  }
  auto *New = create<HostStack>();
  if (!New)
    return nullptr;
  for (int I = 0; I < Count; ++I) {
    // This takes the loader's lock, under which a constructor may call CUDA.
    char *Call = static_cast<char *>(Returns[I]) - 1;
    Dl_info Unused{};
    link_map *Image = nullptr;
    if (!dladdr1(Call, &Unused, reinterpret_cast<void **>(&Image),
                 RTLD_DL_LINKMAP))
      continue;
    char *Path =
        realpath(*Image->l_name ? Image->l_name : "/proc/self/exe", nullptr);
    Lock Held(StacksMutex);
    New->Frames.append(
        {keep(Path ? Path : Image->l_name), uintptr_t(Call) - Image->l_addr});
    std::free(Path);
  }
  Lock Held(StacksMutex);
  New->Hash = Hash;
  New->Next = std::exchange(Buckets[Hash >> 56], New);
  return New;
}

void HostStacks::forgetAddresses() {
  Lock Held(StacksMutex);
  ++Generation;
}
