#pragma once

// The linear fit that training starts from: each plane is a principal component of the outputs' fine detail.

#include "texture/encoder/outputs.hpp"

namespace minidxnn::encoder {

/// Outputs are shares of their range here, and planes are in the format's units, within +-127.
struct Components {
  std::array<std::array<float, kPlanes>, kPlanes> toPlane{};  ///< [plane][output]
  std::array<float, kPlanes> planeOffset{};
  std::array<std::array<float, kPlanes>, kPlanes> toOutput{};  ///< [output][plane]
  std::array<float, kPlanes> outputOffset{};

  /// One row of a block, from its first output's targets.
  void project(const std::uint16_t* targets, int outputs, int plane, float* values) const;
};

/// The planes with most detail come first. `scales` weigh the outputs' errors.
Components componentsOf(const Layout& layout, std::span<const std::uint16_t> targets, std::span<const double> scales,
                        cpu::ThreadPool& pool);

}  // namespace minidxnn::encoder
