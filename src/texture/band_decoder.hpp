#pragma once

// TextureDecoder works through a region in bands of whole rows, in one of several ways.

#include <memory>
#include <span>

#include "minidxnn/texture.hpp"

namespace minidxnn::detail {

inline constexpr int kMaxBandTexels = 1 << 22;

class BandDecoder {
 public:
  virtual ~BandDecoder() = default;

  /// Chooses the band for the other two calls. It lies within the mip.
  virtual void select(int mip, Region band) = 0;
  /// Queues its decoding, into the device's memory.
  virtual void run() = 0;
  /// Waits, and fills the rows from `firstRow` on of an image for each map.
  virtual void read(std::span<Image> images, int firstRow) = 0;
};

/// Runs the decoder library on the device's threads.
std::unique_ptr<BandDecoder> makeHostDecoder(const Device& device, const Texture& texture);
/// Runs a kernel of its own on a texture of a tiled profile. Null for any other, or if the device is not CUDA's.
std::unique_ptr<BandDecoder> makeCudaDecoder(const Device& device, const Texture& texture);
/// Runs texture.hlsl. Null if the device runs no shaders, or that reads no texture of this profile.
std::unique_ptr<BandDecoder> makeShaderDecoder(const Device& device, const Texture& texture);

}  // namespace minidxnn::detail
