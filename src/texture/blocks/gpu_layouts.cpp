// The format for each map: the decoder library's choice, and what users may ask for instead.

#include <algorithm>

#include "decoder/block_choice.hpp"
#include "image/gpu_formats.hpp"
#include "minidxnn/blocks.hpp"
#include "support/require.hpp"

namespace minidxnn {
namespace {

/// What only the decoder library can tell of a map.
struct MapTraits {
  bool single;  ///< One channel holds it.
  bool fitsHalves;
};

GpuFormat plainFormatOf(const TextureMap& map, Blocks blocks, MapTraits traits) {
  const auto [single, fitsHalves] = traits;
  const bool color = map.role == MapRole::Color;
  if (map.type == SampleType::Uint8) return single ? GpuFormat::R8 : GpuFormat::Rgba8;
  if (map.type == SampleType::Uint16)
    return single ? GpuFormat::R16 : color ? GpuFormat::Rgba16Float : GpuFormat::Rgba16;
  if (single) return GpuFormat::R32Float;
  const bool halves = blocks != Blocks::Plain && map.role != MapRole::Data && fitsHalves;
  return halves ? GpuFormat::Rgba16Float : GpuFormat::Rgba32Float;
}

/// BC1 if it can hold the map's alpha, and otherwise BC7.
GpuFormat smallFormatOf(const TextureMap& map, const mdxn_block_output& suited) {
  if ((suited.channels[3] < 0 && map.channels.size() < 4) || map.channels.back().lowest >= 1) return GpuFormat::Bc1;
  const bool cutOut = map.channels.back().meaning == Meaning::Opacity && map.cutoff > 0;
  return cutOut ? GpuFormat::Bc1Cutout : GpuFormat::Bc7;
}

GpuFormat formatOf(const TextureMap& map, const mdxn_block_output& suited, Blocks blocks, MapTraits traits) {
  mdxn_block_format format = blocks == Blocks::Plain ? MDXN_NO_BLOCKS : suited.format;
  if (blocks == Blocks::Bc7 || blocks == Blocks::Bc1) {
    if (format == MDXN_NO_BLOCKS && map.type != SampleType::Float32) {
      format = traits.single ? MDXN_BC4 : MDXN_BC7;
    }
    if (format == MDXN_BC5) format = MDXN_BC7;
  }
  switch (format) {
    case MDXN_BC4: return GpuFormat::Bc4;
    case MDXN_BC5: return GpuFormat::Bc5;
    case MDXN_BC6H: return GpuFormat::Bc6h;
    case MDXN_BC7: return blocks == Blocks::Bc1 ? smallFormatOf(map, suited) : GpuFormat::Bc7;
    default: return plainFormatOf(map, blocks, traits);
  }
}

}  // namespace

GpuLayout gpuLayoutOf(const Texture& texture, std::size_t map, Blocks blocks) {
  requireRange<std::size_t>("the map", map, 0, texture.maps().size() - 1);
  const auto index = static_cast<std::uint32_t>(map);
  const mdxn_block_output suited = mdxn_map_block_output(texture.handle(), index, nullptr, 0);
  const mdxn_map& stated = mdxn_describe(texture.handle())->maps[map];
  const MapTraits traits{decoder::isGreyData(*texture.handle(), stated),
                         !decoder::outgrowsHalves(*texture.handle(), stated)};
  GpuLayout layout{formatOf(texture.maps()[map], suited, blocks, traits), suited.srgb != 0};
  // Only BC5 moves a normal's channels.
  const mdxn_output stored = mdxn_map_output(texture.handle(), index, nullptr, 0);
  const bool asStored = suited.format == MDXN_BC5 && layout.format != GpuFormat::Bc5;
  std::copy_n(asStored ? stored.channels : suited.channels, 4, layout.channels.begin());
  if (suited.cutoff > 0) layout.cutoff = suited.cutoff;
  const TextureMap& described = texture.maps()[map];
  const auto holdsOriginal = [&](int mip) {
    return mip < texture.mips() && texture.width(mip) >= described.width && texture.height(mip) >= described.height;
  };
  // Some APIs take only a first mip of whole blocks.
  const auto isWhole = [&](int mip) { return texture.width(mip) % 4 == 0 && texture.height(mip) % 4 == 0; };
  const bool staysWhole = factsOf(layout.format).side > 1 && isWhole(0);
  for (int mip = 1; described.width > 0 && holdsOriginal(mip) && (!staysWhole || isWhole(mip)); ++mip) {
    layout.firstMip = mip;
  }
  return layout;
}

}  // namespace minidxnn
