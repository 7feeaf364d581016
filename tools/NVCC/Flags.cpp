//===- Flags.cpp - The command line of nvcc -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "NVCC/Flags.h"
#include "Compiler/Message.h"
#include "Toolchain/Files.h"
#include "Toolchain/Process.h"

using namespace llvm;
using namespace llvm::opt;
using namespace ptxguard;
using namespace ptxguard::nvcc;

#define OPTTABLE_STR_TABLE_CODE
#include "Flags.inc"
#undef OPTTABLE_STR_TABLE_CODE

#define OPTTABLE_PREFIXES_TABLE_CODE
#include "Flags.inc"
#undef OPTTABLE_PREFIXES_TABLE_CODE

/// Counted over all levels, so that files which name each other end quickly.
static constexpr unsigned MaxOptionFiles = 256;

const OptTable &nvcc::flagTable() {
  static constexpr OptTable::Info Infos[] = {
#define OPTION(...) LLVM_CONSTRUCT_OPT_INFO(__VA_ARGS__),
#include "Flags.inc"
#undef OPTION
  };
  static const struct Table : GenericOptTable {
    Table() : GenericOptTable(OptionStrTable, OptionPrefixesTable, Infos) {}
  } Instance;
  return Instance;
}

std::vector<std::string> nvcc::splitList(StringRef Value) {
  std::vector<std::string> Items(1);
  bool Quoted = false;
  int Depth = 0;
  while (!Value.empty()) {
    bool Escaped = Value.starts_with("\\,") && Value.consume_front("\\");
    char C = Value.front();
    Value = Value.drop_front();
    Quoted ^= C == '"';
    Depth += (C == '[') - (C == ']');
    if (C == ',' && !Escaped && !Quoted && Depth <= 0)
      Items.emplace_back();
    else
      Items.back() += C;
  }
  erase(Items, "");
  return Items;
}

Expected<InputArgList> nvcc::parseFlags(ArrayRef<std::string> Arguments,
                                        StringRef Directory,
                                        StringSaver &Saver) {
  SmallVector<const char *> Words;
  for (const std::string &Argument : Arguments)
    Words.push_back(Saver.save(Argument).begin());

  for (unsigned FilesRead = 0;;) {
    unsigned Incomplete = 0, Missing = 0;
    InputArgList Args = flagTable().ParseArgs(Words, Incomplete, Missing);
    auto Files = Args.filtered(OPT_options_file);
    if (Files.empty() && Missing)
      return createStringError(Twine("'") + Words[Incomplete] +
                               "' needs a value");
    if (Files.empty())
      return Args;

    const Arg &First = **Files.begin();
    SmallVector<const char *> Contents;
    for (const std::string &Name : splitList(First.getValue())) {
      if (++FilesRead > MaxOptionFiles)
        return errorIn(Name, "more than " + Twine(MaxOptionFiles) +
                                 " option files; does one name itself?");
      Expected<CommandLine> Read = readWords(resolvePath(Directory, Name));
      if (!Read)
        return Read.takeError();
      for (const std::string &Word : *Read)
        Contents.push_back(Saver.save(Word).begin());
    }
    auto *At = Words.begin() + First.getIndex();
    At = Words.erase(At, At + (StringRef(*At).contains('=') ? 1 : 2));
    Words.insert(At, Contents.begin(), Contents.end());
  }
}
