//===- Job.h - Which process of a job, and which device -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_JOB_H
#define PTXGUARD_HOST_CORE_JOB_H

#include "host/core/Driver.h"

namespace ptxguard::host {

class Text;

struct DeviceName {
  /// As the process counts its devices, or -1.
  int Number = -1;
  bool IsOneOfSeveral = false;
  /// The same in each process, whatever CUDA_VISIBLE_DEVICES is. May be empty.
  char BusId[24] = "";

  static DeviceName of(const Driver &CUDA, int Number);
};

/// What a launcher such as mpirun, srun or torchrun tells each of its
/// processes.
struct Job {
  /// Reads the environment. A forked child has to ask again.
  static Job ofThisProcess();

  /// Whether there are other processes in the job.
  bool hasOthers() const { return Rank >= 0 && Size != 1; }

  /// Adds whose \p Report it is, as a last line or as more members of its JSON
  /// object. A process that is alone adds nothing, or its device if it has
  /// several. \p Device may be null.
  void sign(Text &Report, bool AsJSON, const DeviceName *Device) const;
  /// The same, but in text only the rank is added, to the end of \p Line.
  void initial(Text &Line, bool AsJSON, const DeviceName *Device) const;

  /// -1 outside a job.
  int Rank = -1;
  /// 0 if the launcher does not say.
  int Size = 0;
  int ProcessId = 0;
  char Host[256] = "";
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_JOB_H
