//===- Compile.cpp - The C API for compiling ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Compiler/Compile.h"
#include "CAPI/Descriptions.h"
#include "ptxguard/ptxguard.h"
#include "llvm/Support/Allocator.h"
#include "llvm/Support/StringSaver.h"

using namespace llvm;
using namespace ptxguard;

// NOLINTBEGIN(readability-identifier-naming): the names are those of the
// header.

struct ptxguard_result {
  explicit ptxguard_result(Compilation Done) : Output(std::move(Done.Output)) {
    raw_string_ostream OS(Log);
    for (const Message &M : Done.Messages) {
      M.print(OS);
      add(M);
    }
  }

  std::string Output;
  std::string Log;
  std::vector<ptxguard_diagnostic> Diagnostics;

private:
  const char *save(StringRef Text) {
    return StringSaver(Storage).save(Text).data();
  }

  void add(const Message &M) {
    auto *Fields = Storage.Allocate<ptxguard_field>(M.Arguments.size());
    for (auto [Index, Argument] : enumerate(M.Arguments))
      Fields[Index] = {save(Argument.first), save(Argument.second)};
    static constexpr ptxguard_severity Severities[] = {
        PTXGUARD_ERROR, PTXGUARD_WARNING, PTXGUARD_NOTE, PTXGUARD_REMARK};
    Diagnostics.push_back({Severities[M.Level], save(M.Name), save(M.Text),
                           save(M.path()), M.Line, M.Column, save(M.Function),
                           Fields, M.Arguments.size()});
    for (const Message &Note : M.Notes)
      add(Note);
  }

  BumpPtrAllocator Storage;
};

static Compilation refuse(Error E) {
  return {Compilation::InvalidOption, "", {toMessage(std::move(E))}, ""};
}

static Compilation compileForCaller(const ptxguard_front_end *Described,
                                    const ptxguard_input *Inputs,
                                    size_t InputCount,
                                    const char *const *Settings,
                                    size_t SettingCount) {
  if (!Inputs || !InputCount)
    return refuse(createStringError("there is no input"));
  if (SettingCount &&
      (!Settings || is_contained(ArrayRef(Settings, SettingCount), nullptr)))
    return refuse(createStringError("an option is a null pointer"));

  CompileOptions Opts;
  if (Described) {
    auto Language = capi::FrontEndInfo::read(Described);
    if (!Language)
      return refuse(Language.takeError());
    Opts.Language = *Language;
  }
  for (const char *Setting : ArrayRef(Settings, SettingCount))
    if (Error E = Opts.set(Setting))
      return refuse(std::move(E));

  std::vector<MemoryBufferRef> Buffers;
  for (const ptxguard_input &Input : ArrayRef(Inputs, InputCount)) {
    StringRef Name = Input.name ? Input.name : "<input>";
    if (!Input.data && Input.size)
      return refuse(errorIn(Name, "the input's data is a null pointer"));
    Buffers.emplace_back(
        StringRef(static_cast<const char *>(Input.data), Input.size), Name);
  }
  return compile(Buffers, Opts);
}

const char *ptxguard_version() { return PTXGUARD_VERSION; }

ptxguard_status ptxguard_compile(const ptxguard_input *inputs,
                                 size_t input_count, const char *const *options,
                                 size_t option_count,
                                 ptxguard_result **result) {
  return ptxguard_compile_for(nullptr, inputs, input_count, options,
                              option_count, result);
}

ptxguard_status ptxguard_compile_for(const ptxguard_front_end *front_end,
                                     const ptxguard_input *inputs,
                                     size_t input_count,
                                     const char *const *options,
                                     size_t option_count,
                                     ptxguard_result **result) {
  if (!result)
    return PTXGUARD_INVALID_ARGUMENT;
  Compilation Done =
      compileForCaller(front_end, inputs, input_count, options, option_count);
  Compilation::Outcome Outcome = Done.Status;
  *result = new ptxguard_result(std::move(Done));
  switch (Outcome) {
  case Compilation::Success:
    return PTXGUARD_SUCCESS;
  case Compilation::InvalidOption:
    return PTXGUARD_INVALID_ARGUMENT;
  case Compilation::InvalidInput:
    return PTXGUARD_INVALID_INPUT;
  case Compilation::Rejected:
    return PTXGUARD_COMPILE_ERROR;
  case Compilation::Abandoned:
    break;
  }
  return PTXGUARD_INTERNAL_ERROR;
}

int ptxguard_is_compiler_option(const char *name) {
  return name && CompileOptions::isOwn(name);
}

const char *ptxguard_result_output(const ptxguard_result *result,
                                   size_t *size) {
  if (size)
    *size = result ? result->Output.size() : 0;
  return result ? result->Output.c_str() : "";
}

const ptxguard_diagnostic *
ptxguard_result_diagnostic(const ptxguard_result *result, size_t index) {
  return result && index < result->Diagnostics.size()
             ? &result->Diagnostics[index]
             : nullptr;
}

const char *ptxguard_result_log(const ptxguard_result *result) {
  return result ? result->Log.c_str() : "";
}

void ptxguard_result_free(ptxguard_result *result) { delete result; }

// NOLINTEND(readability-identifier-naming)
