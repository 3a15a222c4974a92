#include <algorithm>
#include <array>
#include <chrono>

#include "engine/access.hpp"
#include "support/require.hpp"
#include "texture/band_decoder.hpp"

namespace minidxnn {
namespace {

/// Enough to occupy a device, while the outputs stay in the host's caches.
constexpr int kTexelsPerCall = 1 << 17;

std::vector<Region> bandsOf(Region region, int texels) {
  std::vector<Region> bands;
  const int rows = texels / region.width / 8 * 8;  // Whole tiles.
  for (int first = 0; first < region.height; first += rows) {
    bands.push_back({region.x, region.y + first, region.width, std::min(rows, region.height - first)});
  }
  return bands;
}

/// Runs are queued back to back for some milliseconds, so that waiting for the device adds next to nothing.
double secondsPerRun(const Device& device, detail::BandDecoder& decoder) {
  const auto timed = [&](int runs) {
    const auto start = std::chrono::steady_clock::now();
    for (int run = 0; run < runs; ++run) decoder.run();
    device.synchronize();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / runs;
  };
  timed(1);  // Warms up.
  const auto runs = static_cast<int>(std::clamp(0.01 / timed(1), 1.0, 256.0));
  std::array<double, 5> times{};
  for (double& time : times) time = timed(runs);
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

std::unique_ptr<detail::BandDecoder> bandDecoderFor(const Device& device, const Texture& texture) {
  if (auto decoder = detail::makeShaderDecoder(device, texture)) return decoder;
  if (auto decoder = detail::makeCudaDecoder(device, texture)) return decoder;
  if (detail::Access::backend(device)->isHost()) return detail::makeHostDecoder(device, texture);
  return detail::makeHostDecoder(Device("cpu"), texture);  // A GPU has no threads on the host to lend.
}

}  // namespace

TextureDecoder::TextureDecoder(const Device& device, Texture texture)
    : device_(device), texture_(std::move(texture)), bands_(bandDecoderFor(device, texture_)) {}

TextureDecoder::TextureDecoder(TextureDecoder&&) noexcept = default;
TextureDecoder& TextureDecoder::operator=(TextureDecoder&&) noexcept = default;
TextureDecoder::~TextureDecoder() = default;

std::vector<Image> TextureDecoder::decode(int mip) {
  return decode(mip, {0, 0, texture_.width(mip), texture_.height(mip)});
}

std::vector<Image> TextureDecoder::decode(int mip, Region region) {
  requireRange("the mip", mip, texture_.firstMip(), texture_.mips() - 1);
  requireRange("the region's x", region.x, 0, texture_.width(mip) - 1);
  requireRange("the region's y", region.y, 0, texture_.height(mip) - 1);
  requireRange("the region's width", region.width, 1, texture_.width(mip) - region.x);
  requireRange("the region's height", region.height, 1, texture_.height(mip) - region.y);
  std::vector<Image> images;
  for (const TextureMap& map : texture_.maps()) {
    images.emplace_back(region.width, region.height, static_cast<int>(map.channels.size()), map.type);
  }
  for (const Region band : bandsOf(region, kTexelsPerCall)) {
    bands_->select(mip, band);
    bands_->run();
    bands_->read(images, band.y - region.y);
  }
  return images;
}

double TextureDecoder::measureSeconds(int mip) {
  requireRange("the mip", mip, texture_.firstMip(), texture_.mips() - 1);
  double seconds = 0;
  for (const Region band : bandsOf({0, 0, texture_.width(mip), texture_.height(mip)}, detail::kMaxBandTexels)) {
    bands_->select(mip, band);
    seconds += secondsPerRun(device_, *bands_);
  }
  return seconds;
}

}  // namespace minidxnn
