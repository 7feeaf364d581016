//===- Waits.cpp - Failing a library's waits while a fault is pending -----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// CUDA reports a bad access as the failure of the next wait, so all code that
// waits is ready for that. A guarded kernel leaves CUDA nothing to report. To
// get the same effect in a library that knows nothing of ptxguard, its slot for
// cudaStreamSynchronize in the global offset table is pointed here.
//
//===----------------------------------------------------------------------===//

#include "ptxguard/ptxguard.h"
#include "llvm/ADT/ArrayRef.h"
#include <atomic>
#include <cstring>
#include <dlfcn.h>
#include <link.h>
#include <mutex>
#include <sys/mman.h>
#include <unistd.h>

using Wait = int(void *Stream);

static constexpr char WaitName[] = "cudaStreamSynchronize";
static constexpr int CUDAErrorIllegalAddress = 700;

static std::atomic<Wait *> RealWait;

static int waitAndCheck(void *Stream) {
  int Status = RealWait.load()(Stream);
  return !Status && ptxguard_has_fault() ? CUDAErrorIllegalAddress : Status;
}

/// The value of \p Tag in the dynamic section, or 0.
static uintptr_t entryOf(const link_map &Image, Elf64_Sxword Tag) {
  for (const Elf64_Dyn *Each = Image.l_ld; Each->d_tag != DT_NULL; ++Each)
    if (Each->d_tag == Tag)
      return Each->d_un.d_val;
  return 0;
}

/// glibc has relocated the addresses in a dynamic section that it can write to.
template <typename T>
static const T *tableOf(const link_map &Image, Elf64_Sxword Tag) {
  uintptr_t Address = entryOf(Image, Tag);
  return reinterpret_cast<const T *>(
      Address < Image.l_addr ? Image.l_addr + Address : Address);
}

/// The slot through which \p Image calls the function \p Name, or null.
static Wait **slotOf(const link_map &Image, const char *Name) {
  const auto *Symbols = tableOf<Elf64_Sym>(Image, DT_SYMTAB);
  const auto *Names = tableOf<char>(Image, DT_STRTAB);
  // Code that is compiled with -fno-plt has its slots in the second table.
  for (auto [Table, Bytes] :
       {std::pair(DT_JMPREL, DT_PLTRELSZ), std::pair(DT_RELA, DT_RELASZ)})
    for (const Elf64_Rela &Each :
         llvm::ArrayRef(tableOf<Elf64_Rela>(Image, Table),
                        entryOf(Image, Bytes) / sizeof(Elf64_Rela)))
      if (size_t Symbol = ELF64_R_SYM(Each.r_info);
          Symbol && !std::strcmp(Names + Symbols[Symbol].st_name, Name))
        return reinterpret_cast<Wait **>(Image.l_addr + Each.r_offset);
  return nullptr;
}

/// Whether the loader has made \p Page read-only after relocating it.
static bool isSealed(uintptr_t Page) {
  return dl_iterate_phdr(
      [](dl_phdr_info *Image, size_t, void *Data) -> int {
        uintptr_t Page = *static_cast<uintptr_t *>(Data);
        uintptr_t Mask = -uintptr_t(getpagesize());
        for (const Elf64_Phdr &Each :
             llvm::ArrayRef(Image->dlpi_phdr, Image->dlpi_phnum))
          if (uintptr_t Begin = Image->dlpi_addr + Each.p_vaddr;
              Each.p_type == PT_GNU_RELRO && (Begin & Mask) <= Page &&
              Page < ((Begin + Each.p_memsz) & Mask))
            return true;
        return false;
      },
      &Page);
}

static bool redirect(Wait **Slot) {
  size_t Bytes = getpagesize();
  uintptr_t Page = reinterpret_cast<uintptr_t>(Slot) & -Bytes;
  auto Allow = [&, IsSealed = isSealed(Page)](int Access) {
    return !IsSealed ||
           !mprotect(reinterpret_cast<void *>(Page), Bytes, Access);
  };
  if (!Allow(PROT_READ | PROT_WRITE))
    return false;
  __atomic_store_n(Slot, &waitAndCheck, __ATOMIC_RELEASE);
  Allow(PROT_READ);
  return true;
}

/// What a call through \p Slot of \p Library reaches. A slot that is yet to be
/// bound points into the library itself.
static Wait *targetOf(Wait **Slot, void *Library) {
  Dl_info Own, Target;
  if (dladdr(static_cast<void *>(Slot), &Own) &&
      dladdr(reinterpret_cast<void *>(*Slot), &Target) &&
      Own.dli_fbase != Target.dli_fbase)
    return *Slot;
  // The global scope may have the function of another release of CUDA, which
  // the library's versioned reference would not bind to.
  return reinterpret_cast<Wait *>(dlsym(Library, WaitName));
}

// NOLINTNEXTLINE(readability-identifier-naming): the names are the header's.
int ptxguard_fail_waits_of(const char *library) {
  static std::mutex Redirecting;
  std::lock_guard Held(Redirecting);
  void *Library = library ? dlopen(library, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  const link_map *Image = nullptr;
  if (!Library || dlinfo(Library, RTLD_DI_LINKMAP, static_cast<void *>(&Image)))
    return 0;
  Wait **Slot = slotOf(*Image, WaitName);
  if (!Slot || *Slot == waitAndCheck)
    return Slot != nullptr;
  Wait *Real = targetOf(Slot, Library);
  if (!Real || (RealWait && RealWait != Real))
    return 0;
  RealWait = Real;
  return redirect(Slot);
}
