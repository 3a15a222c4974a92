#pragma once

// Where jobs run: on this machine's cores, on its GPUs, or on a cluster.

#include <memory>

#include "assets/pipeline/job.hpp"
#include "minidxnn/build.hpp"

namespace minidxnn::pipeline {

/// What defaultPreset gives. A cluster's devices are not here to be asked, and a build with nothing to do starts no
/// GPU.
inline constexpr Preset kGpuPreset = Preset::Balanced;
inline constexpr Preset kCpuPreset = Preset::Fast;

int coresFor(const BuildOptions& options);

/// How large a job is.
struct JobShare {
  double ofWork = 0;    ///< Among all the jobs.
  double ofMemory = 0;  ///< Of what the build may take.
};

class Encoders {
 public:
  /// Throws DeviceError and ArgumentError.
  static std::unique_ptr<Encoders> open(const BuildOptions& options, const Note& note);
  virtual ~Encoders() = default;

  /// Their default.
  virtual Preset preset() const = 0;
  /// How many jobs should be in flight, so that some are read or written while the others are compressed.
  virtual int jobs() const = 0;
  /// Waits for a turn. Any number of threads may call it.
  virtual Parcel run(Parcel job, JobShare share, const ProgressCallback& progress) = 0;
};

}  // namespace minidxnn::pipeline
