#include "texture/encoder/memory.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/access.hpp"
#include "support/memory.hpp"
#include "texture/encoder/devices.hpp"
#include "texture/encoder/goals.hpp"
#include "texture/encoder/recipe.hpp"

namespace minidxnn {
namespace {

/// What the memory of a run follows from. Each figure is for one texel.
struct Demand {
  int width = 0;
  int height = 0;
  bool mips = false;
  int channels = 0;
  int deepChannels = 0;   ///< Of more than 8 bits.
  int bytes = 0;          ///< Of all maps.
  int enlargedBytes = 0;  ///< Of those that are smaller than the texture.
  bool onHost = false;
  double mostBits = INFINITY;  ///< If no group without bits has latents.

  double topTexels() const { return static_cast<double>(width) * height; }
  double texels() const { return topTexels() * (mips ? 4.0 / 3 : 1); }
  double latents() const { return texels() * channels * (1 + 1.0 / 4 + 1.0 / 16 + 1.0 / 256); }
  double groupBytes() const { return texels() * channels * (3.0 / 64 + 1.0 / 256) * sizeof(tiled::Group); }
  double targetBytes(int outputs) const { return texels() * outputs * sizeof(std::uint16_t); }

  double deviceBytes() const { return latents() * sizeof(tiled::Latent) + groupBytes() + targetBytes(channels); }

  double hostBytes() const {
    constexpr double kFixed = 24 << 20;
    // The places of packed latents, the palette's choices, and the solid texels of a few masks.
    constexpr double kIndexBytes = 1;
    const double always = kFixed + (texels() - topTexels()) * bytes + topTexels() * enlargedBytes +
                          targetBytes(deepChannels) + texels() * kIndexBytes;
    // A packed latent has a bit or more.
    const double latentBytes = std::min(latents(), mostBits * topTexels()) * sizeof(tiled::Latent);
    const double pyramidBytes = topTexels() * 4 / 3 * (sizeof(float) + (onHost ? 0 : sizeof(std::int16_t)));
    // Beside the latents: first one plane's pyramid, for a GPU with its tiles' shares, then a GPU's targets on their
    // way to it, and last a byte for each code.
    return always + latentBytes +
           std::max(
               {groupBytes() + pyramidBytes, 2.5 * groupBytes() + (onHost ? 0 : targetBytes(channels)), latents()});
  }
};

Demand demandOf(const Device& device, std::span<const SourceMap> maps, const CompressOptions& options) {
  Demand demand{.mips = options.mips, .onHost = encoder::trainsOnHost(device)};
  for (const SourceMap& map : maps) {
    demand.width = std::max(demand.width, map.image.width());
    demand.height = std::max(demand.height, map.image.height());
  }
  bool hasFloors = options.psnr.has_value();
  for (const SourceMap& map : maps) {
    const Image& image = map.image;
    const auto bytes = static_cast<int>(image.bytes().size() / std::max<std::size_t>(texelsOf(image), 1));
    demand.channels += image.channels();
    demand.bytes += bytes;
    if (image.type() != SampleType::Uint8) demand.deepChannels += image.channels();
    if (image.width() != demand.width || image.height() != demand.height) demand.enlargedBytes += bytes;
    hasFloors |= map.psnr || image.type() != SampleType::Uint8;
  }
  // Fewer texels get more epochs, so mip 0 alone is on the safe side.
  const encoder::Recipe recipe =
      encoder::recipeFor(options.preset.value_or(defaultPreset(device)), demand.topTexels(), demand.channels);
  if (demand.onHost && !recipe.learnsWidths() && options.decoder != DecoderSize::Filtered)
    demand.mostBits = options.bitsPerTexel.value_or(hasFloors ? INFINITY : encoder::defaultRate(demand.channels));
  return demand;
}

}  // namespace

std::uint64_t compressMemory(int width, int height, int channels, bool mips) {
  const Demand demand{width, height, mips, channels, channels, 2 * channels};
  return static_cast<std::uint64_t>(demand.hostBytes());
}

void requireMemory(const Device& device, std::span<const SourceMap> maps, const CompressOptions& options) {
  const Demand demand = demandOf(device, maps, options);
  const auto require = [&](double needed, std::uint64_t free, std::string_view owner) {
    if (needed <= static_cast<double>(free)) return;
    throw DeviceError(fmt::format(
        "compressing {} channels of {} x {} takes up to {:.2f} GB of memory, but {} has {:.2f} GB free; compress fewer "
        "maps together, or smaller ones",
        demand.channels, demand.width, demand.height, needed / 1e9, owner, static_cast<double>(free) / 1e9));
  };
  require(demand.hostBytes(), availableMemory(), "this machine");
  if (const auto free = detail::Access::backend(device)->freeMemory())
    require(demand.deviceBytes(), *free, device.info().name);
}

}  // namespace minidxnn
