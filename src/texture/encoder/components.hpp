#pragma once

// The linear fit that training starts from: each plane is a principal component of the outputs' fine detail.

#include "texture/encoder/targets.hpp"

namespace minidxnn::encoder {

/// Outputs are shares of their range here, and planes are in the format's units, within +-127.
struct Components {
  std::array<std::array<float, kPlanes>, kPlanes> toPlane{};  ///< [plane][output]
  std::array<float, kPlanes> planeOffset{};
  std::array<std::array<float, kPlanes>, kPlanes> toOutput{};  ///< [output][plane]
  std::array<float, kPlanes> outputOffset{};

  /// Stores one plane of a block, with its rows `stride` apart.
  void project(const PartTargets::OfBlock& targets, int outputs, int plane, float* values, std::size_t stride) const;
};

/// The planes with most detail come first. `scales` weigh the outputs' errors.
Components componentsOf(const Layout& layout, const PartTargets& targets, std::span<const double> scales,
                        cpu::ThreadPool& pool);

}  // namespace minidxnn::encoder
