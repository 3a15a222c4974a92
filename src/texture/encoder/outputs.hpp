#pragma once

// A material's channels as the network learns them.

#include <span>
#include <vector>

#include "backends/cpu/thread_pool.hpp"
#include "texture/encoder/layout.hpp"
#include "texture/material.hpp"

namespace minidxnn::encoder {

/// Errors are measured on a channel's curve, as shares of its peak.
struct Output {
  std::size_t map;
  int channel;     ///< The first that it stands for.
  int copies = 0;  ///< How many it stands for.
  double weight = 0;
  double low;  ///< On the curve.
  double span;
  double peak;
  SampleType type;
  bool isMask;

  /// The error from one end of its range to the other.
  double range() const { return span / peak; }
};

struct Outputs {
  /// The material's, except that a constant channel with outliers has an output, so that a plain mip holds them.
  std::vector<TextureMap> maps;
  std::vector<Output> list;
};

Outputs outputsOf(const Material& material);

/// The samples of every output, as a plain mip stores them.
std::vector<std::byte> plainMip(const Material& material, std::span<const Output> outputs, int mip);
std::uint64_t plainBytes(const Material& material, std::span<const Output> outputs, int firstMip);

}  // namespace minidxnn::encoder
