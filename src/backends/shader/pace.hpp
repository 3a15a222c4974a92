#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>

namespace minidxnn::shader {

/// How fast one kernel runs. Windows and amdgpu reset a GPU that spends two seconds in one submission, and the slowest
/// GPU takes hundreds of times as long as the fastest, so work is cut by measured time.
///
/// A dispatch that may be long is submitted alone and timed, which costs under 1% of it. The others go 32 to a
/// submission. `groups` counts work: a group that takes several turns counts once for each.
class Pace {
 public:
  /// A dispatch that is cut has a multiple of this many groups.
  static constexpr std::size_t kGrain = 256;
  /// In its place, for kernels of which that many may take a small GPU seconds. These still fill such a GPU.
  static constexpr std::size_t kFineGrain = 32;

  /// One grain, until a dispatch has been timed.
  std::size_t mostGroups(std::size_t limit, std::size_t grain = kGrain) const {
    const double groups = secondsPerGroup_ ? kSecondsPerDispatch / *secondsPerGroup_ : 0;
    return std::max(static_cast<std::size_t>(std::min(groups, static_cast<double>(limit))) / grain * grain, grain);
  }

  bool needsTiming(std::size_t groups) const {
    return !secondsPerGroup_ || *secondsPerGroup_ * static_cast<double>(groups) >= kSecondsUntimed;
  }

  /// A small dispatch, or a driver's late compilation, makes the kernel seem slow. The next is then timed too.
  void record(std::size_t groups, double seconds) {
    secondsPerGroup_ = std::max(seconds, 1e-6) / static_cast<double>(groups);
  }

 private:
  static constexpr double kSecondsPerDispatch = 0.1;
  static constexpr double kSecondsUntimed = 0.01;

  std::optional<double> secondsPerGroup_;
};

}  // namespace minidxnn::shader
