#include "texture/encoder/memory.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/access.hpp"
#include "support/memory.hpp"

namespace minidxnn {
namespace {

double texelsOf(int width, int height, bool mips) { return static_cast<double>(width) * height * (mips ? 4.0 / 3 : 1); }

/// Two bytes of target, and 21/16 latents of four bytes, with their groups.
constexpr double kTrainingBytesPerSample = 7.7;

}  // namespace

std::uint64_t compressMemory(int width, int height, int channels, bool mips) {
  // The host also has the mips and the codes, and one plane in floats.
  return static_cast<std::uint64_t>(texelsOf(width, height, mips) * ((kTrainingBytesPerSample + 2) * channels + 6));
}

void requireMemory(const Device& device, std::span<const SourceMap> maps, bool mips) {
  int width = 0;
  int height = 0;
  int channels = 0;
  for (const SourceMap& map : maps) {
    width = std::max(width, map.image.width());
    height = std::max(height, map.image.height());
    channels += map.image.channels();
  }
  const auto require = [&](double needed, std::uint64_t free, std::string_view owner) {
    if (needed <= static_cast<double>(free)) return;
    throw DeviceError(fmt::format(
        "compressing {} channels of {} x {} takes up to {:.2f} GB of memory, but {} has {:.2f} GB free; compress fewer "
        "maps together, or smaller ones",
        channels, width, height, needed / 1e9, owner, static_cast<double>(free) / 1e9));
  };
  require(static_cast<double>(compressMemory(width, height, channels, mips)), availableMemory(), "this machine");
  if (const auto free = detail::Access::backend(device)->freeMemory())
    require(texelsOf(width, height, mips) * kTrainingBytesPerSample * channels, *free, device.info().name);
}

}  // namespace minidxnn
