#include <fmt/core.h>

#include <algorithm>

#include "bench_texture.hpp"
#include "bench_warm_up.hpp"
#include "minidxnn/blocks.hpp"

namespace minidxnn::cli::bench {

Measurement measureBlocks(const Device& device, const Texture& texture, double decodingFloor) {
  std::vector<GpuLayout> layouts;
  for (std::size_t map = 0; map < texture.maps().size(); ++map) layouts.push_back(gpuLayoutOf(texture, map));
  double texels = 0;
  for (int mip = 0; mip < texture.mips(); ++mip)
    texels += static_cast<double>(texture.width(mip)) * texture.height(mip);
  warmUp(device, [&] { return measureBlockSeconds(device, texture, layouts); });
  Measurement measurement{.workload = "blocks",
                          .seconds = measureBlockSeconds(device, texture, layouts),
                          .floorSeconds = decodingFloor * texels / texture.width() / texture.height()};

  // A GPU rounds otherwise than the CPU, which tips some close choices. Wrong work would tip far more.
  const std::vector<GpuImage> made = decodeForGpu(device, texture, layouts);
  const std::vector<GpuImage> expected = decodeForGpu(Device("cpu"), texture, layouts);
  double bytes = 0;
  double differing = 0;
  for (std::size_t map = 0; map < made.size(); ++map) {
    for (std::size_t mip = 0; mip < made[map].mips.size(); ++mip) {
      const std::vector<std::byte>& ours = made[map].mips[mip];
      const std::vector<std::byte>& theirs = expected[map].mips[mip];
      for (std::size_t i = 0; i < ours.size(); ++i) differing += ours[i] != theirs[i] ? 1 : 0;
      bytes += static_cast<double>(ours.size());
    }
  }
  measurement.relativeError = differing / bytes;
  if (differing > bytes / 5)
    measurement.fault = fmt::format("{:.0f}% of the bytes are not the CPU's", 100 * differing / bytes);
  return measurement;
}

}  // namespace minidxnn::cli::bench
