//===- Job.cpp - Which process of a job, and which device -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/Job.h"
#include "host/core/Text.h"
#include <climits>
#include <unistd.h>

using namespace ptxguard::host;

DeviceName DeviceName::of(const Driver &CUDA, int Number) {
  DeviceName Name;
  Name.Number = Number;
  int Count = 0;
  Name.IsOneOfSeveral =
      CUDA.DeviceGetCount && !CUDA.DeviceGetCount(&Count) && Count > 1;
  if (CUDA.DeviceGetPCIBusId &&
      CUDA.DeviceGetPCIBusId(Name.BusId, sizeof Name.BusId, Number))
    *Name.BusId = 0;
  return Name;
}

/// -1 unless the variable is set to a whole number.
static int numberIn(const char *Variable) {
  const char *Value = Variable ? std::getenv(Variable) : nullptr;
  char *End = nullptr;
  long Number = Value ? std::strtol(Value, &End, 10) : -1;
  return End != Value && !*End && Number >= 0 && Number <= INT_MAX ? int(Number)
                                                                   : -1;
}

Job Job::ofThisProcess() {
  // A process inherits the variables of each launcher above it, so those that
  // are run inside others come first.
  static constexpr struct {
    const char *Rank, *Size;
    /// Set too, where the name of the rank could be anyone's.
    const char *Witness = nullptr;
  } Launchers[] = {{"RANK", "WORLD_SIZE", "WORLD_SIZE"},
                   {"RANK", nullptr, "LOCAL_RANK"},
                   {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                   {"PMI_RANK", "PMI_SIZE"},
                   {"PMIX_RANK", nullptr},
                   {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}};
  Job This;
  This.ProcessId = getpid();
  gethostname(This.Host, sizeof This.Host - 1);
  for (auto [Rank, Size, Witness] : Launchers) {
    if (numberIn(Rank) < 0 || (Witness && numberIn(Witness) < 0))
      continue;
    // A job of one may be a task of a larger one.
    if (This.Rank >= 0 && numberIn(Size) <= 1)
      continue;
    This.Rank = numberIn(Rank);
    This.Size = numberIn(Size) > 0 ? numberIn(Size) : 0;
    if (This.hasOthers())
      break;
  }
  return This;
}

void Job::sign(Text &Report, bool AsJSON, const DeviceName *Device) const {
  bool NamesDevice =
      Device && Device->Number >= 0 && (hasOthers() || Device->IsOneOfSeveral);
  if (!Report.size() || (!hasOthers() && !NamesDevice))
    return;
  if (AsJSON) {
    Report.truncate(Report.size() - (sizeof "}\n" - 1));
    if (hasOthers()) {
      Report.add(",\"rank\":%d", Rank);
      if (Size)
        Report.add(",\"world_size\":%d", Size);
      Report.add(",\"pid\":%d,\"host\":", ProcessId);
      Report.addQuoted(Host);
    }
    if (NamesDevice)
      Report.add(",\"device\":%d", Device->Number);
    if (NamesDevice && *Device->BusId) {
      Report.add(",\"pci_bus_id\":");
      Report.addQuoted(Device->BusId);
    }
    return Report.add("}\n");
  }

  Report.add("  on ");
  if (hasOthers()) {
    Report.add("rank %d", Rank);
    if (Size)
      Report.add(" of %d", Size);
    Report.add(", host %s, pid %d%s", Host, ProcessId, NamesDevice ? ", " : "");
  }
  if (NamesDevice)
    Report.add("device %d", Device->Number);
  if (NamesDevice && *Device->BusId)
    Report.add(" (%s)", Device->BusId);
  Report.add("\n");
}

void Job::initial(Text &Line, bool AsJSON, const DeviceName *Device) const {
  if (AsJSON)
    return sign(Line, AsJSON, Device);
  if (!Line.size() || !hasOthers())
    return;
  Line.truncate(Line.size() - 1);
  Line.add(" [rank %d]\n", Rank);
}
