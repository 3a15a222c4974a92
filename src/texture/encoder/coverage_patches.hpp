#pragma once

// A network smooths thin features, which then fall short of a cut-out's alpha test. These patches bring the share of
// texels that pass it back to the original's.

#include <map>

#include "texture/tiled_data.hpp"

namespace minidxnn::encoder {

/// Of one channel in one mip. Values are samples, or a float map's own.
class CoveragePatches {
 public:
  explicit CoveragePatches(float cutoff) : cutoff_(cutoff) {}

  /// `place` and `bit` are those of a Patch.
  void see(std::uint32_t place, int bit, float wanted, float decoded);
  /// None if the share is nearly right. Otherwise the tiles that help most, and at most `most` of them.
  std::vector<Patch> choose(std::size_t most, bool wholeSamples) const;

 private:
  float cutoff_;
  double wanted_ = 0;
  double surplus_ = 0;
  /// The texels that fail but should pass, and the reverse. A patch's value is the sum of theirs.
  std::map<std::uint32_t, Patch> missing_;
  std::map<std::uint32_t, Patch> extra_;
};

}  // namespace minidxnn::encoder
