#pragma once

// Decoding a texture into the formats that any GPU samples. docs/decoder.md is the guide.

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "minidxnn/gpu_image.hpp"
#include "minidxnn/texture.hpp"

namespace minidxnn {

/// Which formats maps get. Bc7 and Bc1 leave alone a map that they cannot hold.
enum class Blocks {
  Auto,   ///< By each map's meaning: BC7, BC5 for normals, BC4 for one channel, BC6H for HDR, or else plain.
  Bc7,    ///< Also where Auto would choose BC5, so that a normal keeps its Z. Integer maps all become blocks.
  Bc1,    ///< Half the size, wherever Bc7 would choose BC7 and alpha is opaque or a cut-out.
  Plain,  ///< No blocks, and no loss.
};

/// One image to make from a texture.
struct GpuLayout {
  GpuFormat format = GpuFormat::Bc7;
  /// The colour is sRGB. Rgba16Float has no such form, so it then takes the linear values.
  bool srgb = false;
  /// Each a channel's number, counted over all the maps, or MDXN_ZERO or MDXN_ONE.
  std::array<int, 4> channels{MDXN_ZERO, MDXN_ZERO, MDXN_ZERO, MDXN_ONE};
  float cutoff = 0.5F;  ///< For Bc1Cutout: a texel whose alpha is below this is transparent.
  int firstMip = 0;     ///< The image leaves out the mips before this, as it does for a map smaller than its texture.
};

/// Throws ArgumentError if there is no such map.
GpuLayout gpuLayoutOf(const Texture& texture, std::size_t map, Blocks blocks = Blocks::Auto);

/// An image for each layout, with the mips from `firstMip` on. A device that runs shaders makes the blocks itself, and
/// the CPU does all else. Throws ArgumentError for a mip or a channel that the texture lacks.
std::vector<GpuImage> decodeForGpu(const Device& device, const Texture& texture, std::span<const GpuLayout> layouts,
                                   int firstMip = 0);
/// An image for each map.
std::vector<GpuImage> decodeForGpu(const Device& device, const Texture& texture, Blocks blocks = Blocks::Auto,
                                   int firstMip = 0);

/// The median time that the device takes to decode every mip into blocks in its own memory. Layouts that are not blocks
/// are left out.
double measureBlockSeconds(const Device& device, const Texture& texture, std::span<const GpuLayout> layouts);

}  // namespace minidxnn
