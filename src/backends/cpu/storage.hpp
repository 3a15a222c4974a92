#pragma once

// The memory that kernels work in. It is padded so that they need no code for partial vectors.

#include <cstddef>
#include <memory>
#include <new>

#include "support/rounding.hpp"

namespace minidxnn::cpu {

/// The floats in a cache line, and in the widest vector.
inline constexpr int kLine = 16;

/// Zeroed floats that start at a cache line, with a line to spare after the last.
class PaddedFloats {
 public:
  PaddedFloats() = default;
  explicit PaddedFloats(std::size_t size) : lines_(std::make_unique<Line[]>(divideUp(size, kLine) + 1)), size_(size) {}

  float* data() const { return reinterpret_cast<float*>(lines_.get()); }
  std::size_t size() const { return size_; }

  /// Makes room for `size` floats. If it has to grow, the values are lost.
  void reserve(std::size_t size) {
    if (lines_ != nullptr && size <= size_) return;
    *this = {};
    *this = PaddedFloats(size);
  }

 private:
  struct alignas(kLine * sizeof(float)) Line {
    float values[kLine];
  };
  std::unique_ptr<Line[]> lines_;
  std::size_t size_ = 0;
};

/// A view of a row-major matrix.
template <typename Float>
struct BasicRows {
  Float* data = nullptr;
  std::size_t stride = 0;

  Float* operator[](std::size_t row) const { return data + row * stride; }
  /// The part from this row and column on.
  BasicRows from(std::size_t row, std::size_t column) const { return {(*this)[row] + column, stride}; }
  operator BasicRows<const float>() const { return {data, stride}; }
};
using Rows = BasicRows<float>;
using ConstRows = BasicRows<const float>;

/// An odd number of cache lines, so that a walk down a column uses every set of the cache.
constexpr std::size_t strideFor(int columns) { return static_cast<std::size_t>(divideUp(columns, kLine) | 1) * kLine; }

}  // namespace minidxnn::cpu
