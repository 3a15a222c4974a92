#pragma once

// Between the arrays that a caller has and those that a back end takes.

#include <cstddef>
#include <memory>
#include <string_view>

#include "backends/backend.hpp"

namespace minidxnn {

/// Throws ArgumentError if `array` has a size but no data, or is misaligned.
void requireUsable(ConstArray array, std::string_view what);

/// The number of samples in `inputs`. Throws ArgumentError unless it is whole.
std::size_t batchOf(ConstArray inputs, int width);

/// Throws ArgumentError unless `array` is usable and holds `batch` samples.
void requireBatch(ConstArray array, std::string_view what, std::size_t batch, int width);

/// Memory of a back end that stands in for one of a call's arrays when the back end cannot take that array itself.
/// It is kept for the next call.
class Staging {
 public:
  explicit Staging(detail::Backend& backend) : backend_(backend) {}

  bool needed(ConstArray array) const;

  /// The values of `array`, as the back end takes them.
  ConstArray input(ConstArray array, Stream stream);
  /// Where the back end should write what belongs in `array`. Follow with deliver().
  Array output(Array array);
  void deliver(Array array, Stream stream);

  /// Room for `size` numbers, which lasts until the next call.
  Array reserve(std::size_t size, DataType type);

 private:
  detail::Backend& backend_;
  std::shared_ptr<void> memory_;
  std::size_t capacity_ = 0;
};

}  // namespace minidxnn
