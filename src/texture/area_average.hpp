#pragma once

// Resizing so that each texel is the mean of the area that it covers.

#include <functional>
#include <span>
#include <vector>

#include "minidxnn/image.hpp"

namespace minidxnn {

/// What each of `to` texels along an axis takes from the `from` that span the same length.
class AreaTaps {
 public:
  AreaTaps(int from, int to);
  /// Each takes equal shares of the sources whose centres it covers, so no two share one. `to` is at most `from`.
  static AreaTaps ofCentres(int from, int to);

  int from() const { return from_; }
  int to() const { return static_cast<int>(firsts_.size()); }
  /// The first source of a texel, and the weights of that one and those after it. They sum to 1.
  int first(int index) const { return firsts_[index]; }
  std::span<const float> weights(int index) const {
    return std::span(weights_).subspan(starts_[index], starts_[index + 1] - starts_[index]);
  }

 private:
  explicit AreaTaps(int from) : from_(from) {}

  int from_;
  std::vector<int> firsts_;
  std::vector<std::size_t> starts_{0};
  std::vector<float> weights_;
};

/// Filters rows that hold `planes` planes end to end. Equal values keep their value exactly. One serves one thread.
class AreaFilter {
 public:
  /// Gives row y of the source: either in `scratch`, which has room for one, or wherever it already lies.
  using Rows = std::function<const float*(int y, float* scratch)>;

  /// Keeps a reference to the taps.
  AreaFilter(const AreaTaps& across, const AreaTaps& down, int planes, Rows source);

  void filterRow(int y, float* row);

 private:
  const float* blendRows(int y);

  const AreaTaps& across_;
  const AreaTaps& down_;
  std::size_t planes_;
  Rows source_;
  std::vector<float> first_;
  std::vector<float> next_;
  std::vector<float> blended_;
};

/// The mean of the samples whose centres each texel covers, as they are stored, whatever they stand for.
Image cellAverage(const Image& image, int width, int height);

}  // namespace minidxnn
