//===- Architectures.cpp - Which GPUs a command line asks for -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "NVCC/Architectures.h"
#include "NVCC/Flags.h"
#include "Toolchain/Devices.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::nvcc;

unsigned nvcc::numberOf(StringRef Suffix) {
  unsigned Number = 0;
  Suffix.consumeInteger(10, Number);
  return Number;
}

std::vector<unsigned> nvcc::allArchitectures(const Installation &Tools) {
  std::vector<unsigned> Numbers;
  transform(Tools.Targets, std::back_inserter(Numbers), numberOf);
  sort(Numbers);
  Numbers.erase(unique(Numbers), Numbers.end());
  return Numbers;
}

/// Whether ptxas can make code for \p Real from the PTX of \p Virtual.
static bool assemblesFor(StringRef Virtual, StringRef Real) {
  unsigned From = numberOf(Virtual), To = numberOf(Real);
  if (Virtual.ends_with("a"))
    return From == To;
  return From <= To && (!Virtual.ends_with("f") || From / 10 == To / 10);
}

namespace {
struct Selection {
  Expected<StringRef> suffixOf(StringRef Name) const;
  Architecture &entry(StringRef Suffix);
  void addCubin(StringRef Virtual, StringRef Real);
  Error addCodes(StringRef Virtual, StringRef Codes);
  Error addGencode(StringRef Specification);
  Error addShorthand(StringRef Name);
  Error addNative();

  const Installation &Tools;
  std::vector<std::string> &Warnings;
  std::vector<Architecture> Chosen;
};
} // namespace

Expected<StringRef> Selection::suffixOf(StringRef Name) const {
  static const Regex Pattern("^(sm|compute|lto)_[0-9]{2,3}[af]?$");
  if (!Pattern.match(Name))
    return createStringError("'" + Name +
                             "' is not a GPU architecture, such "
                             "as sm_90 or compute_90");
  StringRef Suffix = Name.split('_').second;
  if (is_contained(Tools.Targets, Suffix))
    return Suffix;
  std::vector<unsigned> Numbers = allArchitectures(Tools);
  bool Dropped = numberOf(Suffix) < Numbers.front();
  return createStringError(formatv(
      "CUDA {0} {1} {2}; it compiles for sm_{3:$[, sm_]}. Remove {2} from the "
      "build, or set CUDA_HOME to {4}",
      Tools.CUDAVersion.getAsString(), Dropped ? "has dropped" : "has no", Name,
      make_range(Numbers.begin(), Numbers.end()),
      Dropped ? "an older toolkit" : "a toolkit that has it"));
}

Architecture &Selection::entry(StringRef Suffix) {
  for (Architecture &Known : Chosen)
    if (Known.Suffix == Suffix)
      return Known;
  return Chosen.emplace_back(Architecture{Suffix.str(), {}});
}

void Selection::addCubin(StringRef Virtual, StringRef Real) {
  // Code that uses the features of a family or of one GPU says so in its name.
  std::string Name = Real.str();
  if (Real.ltrim("0123456789").empty())
    Name += Virtual.ltrim("0123456789");
  // A program holds one image for each GPU.
  if (none_of(Chosen, [&](const Architecture &Known) {
        return is_contained(Known.Cubins, Name);
      }))
    entry(Virtual).Cubins.push_back(Name);
}

Error Selection::addCodes(StringRef Virtual, StringRef Codes) {
  Expected<StringRef> Source = suffixOf(Virtual);
  if (!Source)
    return Source.takeError();
  for (const std::string &Code : splitList(Codes.trim("[]\"\\"))) {
    Expected<StringRef> Suffix = suffixOf(Code);
    if (!Suffix)
      return Suffix.takeError();
    bool IsPTX = StringRef(Code).starts_with("compute_");
    StringRef From =
        !IsPTX && assemblesFor(*Source, *Suffix) ? *Source : *Suffix;
    if (IsPTX)
      entry(From).PTX = true;
    else
      addCubin(From, *Suffix);
    if (StringRef(Code).starts_with("lto_"))
      Warnings.push_back(("'" + Code + "' is compiled as sm_" + *Suffix +
                          ", without link-time optimisation")
                             .str());
    if (From != *Source)
      Warnings.push_back(("the code for " + Code + " is compiled as compute_" +
                          From + ", not as " + Virtual)
                             .str());
  }
  return Error::success();
}

Error Selection::addGencode(StringRef Specification) {
  // Bazel and others leave quotes in it, which nvcc overlooks.
  std::string Plain = Specification.str();
  erase_if(Plain, [](char C) { return StringRef("\"'\\[] ").contains(C); });
  StringRef Virtual;
  std::string Codes;
  std::vector<std::string> Items = splitList(Plain);
  for (StringRef Item : Items) {
    if (Item.consume_front("arch="))
      Virtual = Item;
    else if (Item.consume_front("code=") || !Codes.empty())
      Codes += (Item + ",").str();
  }
  if (Virtual.empty() || Codes.size() < 2)
    return createStringError(
        "-gencode takes arch=compute_NN,code=sm_NN, not '" + Specification +
        "'");
  return addCodes(Virtual, Codes);
}

Error Selection::addNative() {
  if (std::optional<DriverReport> Driver = expectedToOptional(queryDriver()))
    for (const Device &GPU : Driver->Devices)
      if (Error E = addCodes(GPU.Arch, GPU.Arch))
        return E;
  if (Chosen.empty())
    Warnings.emplace_back(
        "found no GPU for -arch=native; using the default architecture");
  return Error::success();
}

Error Selection::addShorthand(StringRef Name) {
  if (Name == "native")
    return addNative();
  if (Name == "all" || Name == "all-major") {
    std::vector<unsigned> Numbers = allArchitectures(Tools);
    for (unsigned Number : Numbers)
      if (Name == "all" || Number % 10 == 0 || Number == Numbers.front())
        addCubin(std::to_string(Number), std::to_string(Number));
    entry(std::to_string(Numbers.back() / 10 * 10)).PTX = true;
    return Error::success();
  }
  Expected<StringRef> Suffix = suffixOf(Name);
  if (!Suffix)
    return Suffix.takeError();
  entry(*Suffix).PTX = true;
  if (!Name.starts_with("compute_"))
    addCubin(*Suffix, *Suffix);
  return Error::success();
}

Expected<std::vector<Architecture>>
nvcc::readArchitectures(const opt::ArgList &Args, const Installation &Tools,
                        std::vector<std::string> &Warnings) {
  Selection Result{Tools, Warnings, {}};
  StringRef Named = Args.getLastArgValue(OPT_arch).trim('"');
  if (Named.empty() && Args.hasArg(OPT_gpu_code))
    return createStringError("-code needs -arch");
  for (const std::string &Codes : Args.getAllArgValues(OPT_gpu_code))
    if (Error E = Result.addCodes(Named, Codes))
      return E;
  if (Args.hasArg(OPT_arch) && !Args.hasArg(OPT_gpu_code))
    if (Error E = Result.addShorthand(Named))
      return E;
  for (const std::string &Specification : Args.getAllArgValues(OPT_gencode))
    if (Error E = Result.addGencode(Specification))
      return E;
  if (Result.Chosen.empty())
    Result.Chosen.push_back({"75", {"75"}, /*PTX=*/true, /*IsDefault=*/true});
  return Result.Chosen;
}
