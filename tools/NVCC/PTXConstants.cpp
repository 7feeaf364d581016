//===- PTXConstants.cpp - The constants of a PTX file ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "NVCC/PTXConstants.h"
#include "ptxguard/abi/Manifest.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::nvcc;

/// Only a path or a comment has `.const` in another sense.
static StringRef codeOf(StringRef Line) {
  return Line.ltrim().starts_with(".file") ? "" : Line.split("//").first;
}

PTXConstants nvcc::findConstants(StringRef PTX) {
  static const Regex Declaration(
      R"(^(\.(visible|weak|extern) +)?\.const +(\.align [0-9]+ +)?\.[a-z]+([0-9]+) +([^][ ;=]+)(\[([0-9]*)\])?)");
  PTXConstants Found;
  for (StringRef Line : map_range(split(PTX, '\n'), codeOf)) {
    if (Line.contains(ABI::KeepsConstantsName))
      Found.Pin = "one of them is marked PTXGUARD_KEEP_CONSTANT";
    if (Line.contains("cvta.to.const") || Line.contains("isspacep.const"))
      Found.Pin = "its code asks for addresses in the bank";
    SmallVector<StringRef, 8> Parts;
    if (!Line.contains(".const") ||
        !Declaration.match(Line.split('=').first, &Parts))
      continue;
    uint64_t Bits = 0, Count = 1;
    to_integer(Parts[4], Bits);
    to_integer(Parts[7], Count);
    Found.Variables.push_back({Parts[5].str(),
                               Parts[2] == "extern" ? 0 : Count * Bits / 8,
                               !Parts[1].empty()});
  }
  return Found;
}

std::string nvcc::moveConstants(StringRef PTX) {
  constexpr StringLiteral Space = ".const";
  std::string Moved;
  for (StringRef Line : split(PTX, '\n')) {
    for (size_t At = 0; (At = codeOf(Line).find(Space)) != StringRef::npos;
         Line = Line.drop_front(At + Space.size())) {
      Moved += Line.take_front(At);
      Moved += Line.take_front(At).ends_with("ld") ? ".global.nc" : ".global";
    }
    Moved += Line;
    Moved += '\n';
  }
  return Moved;
}
