#include <algorithm>

#include "engine/access.hpp"
#include "support/rounding.hpp"
#include "texture/band_decoder.hpp"

namespace minidxnn::detail {
namespace {

/// The decoder's nearest match to the device's path, so that choosing a path chooses here too.
mdxn_instructions instructionsOf(const DeviceInfo& device) {
  const std::string_view path = device.paths.empty() ? "" : std::string_view(device.paths.front());
  if (path == "baseline" && mdxn_instructions_available(MDXN_INSTRUCTIONS_SSE4) != 0) return MDXN_INSTRUCTIONS_SSE4;
  const bool passedOverAvx512 = path == "avx2" && std::count(device.paths.begin(), device.paths.end(), "avx512") > 0;
  return passedOverAvx512 ? MDXN_INSTRUCTIONS_AVX2 : MDXN_INSTRUCTIONS_BEST;
}

class HostDecoder final : public BandDecoder {
 public:
  HostDecoder(const Device& device, const Texture& texture) : device_(device), texture_(texture) {
    const mdxn_options options{.first_mip = static_cast<std::uint32_t>(texture.firstMip()),
                               .skip_checksum = 1,
                               .instructions = instructionsOf(device.info())};
    mdxn_texture* opened = nullptr;
    mdxn_error error;
    if (mdxn_open(texture.bytes().data(), texture.bytes().size(), &options, &opened, &error) != MDXN_OK) {
      throw DeviceError(error.message);
    }
    handle_.reset(opened);
  }

  void select(int mip, Region band) override {
    if (band.width != band_.width || band.height != band_.height) {
      images_.clear();
      for (const TextureMap& map : texture_.maps()) {
        images_.emplace_back(band.width, band.height, static_cast<int>(map.channels.size()), map.type);
      }
    }
    mip_ = mip;
    band_ = band;
  }

  void run() override {
    const int across = divideUp(band_.width, kTaskWidth);
    Access::backend(device_)->forEach(across * divideUp(band_.height, kTaskHeight), [&](std::size_t task) {
      decodeAt(static_cast<int>(task) % across * kTaskWidth, static_cast<int>(task) / across * kTaskHeight);
    });
  }

  void read(std::span<Image> images, int firstRow) override {
    for (std::size_t map = 0; map < images.size(); ++map) {
      const std::span<const std::byte> rows = images_[map].bytes();
      std::copy(rows.begin(), rows.end(), images[map].bytes().data() + rows.size() / band_.height * firstRow);
    }
  }

 private:
  static constexpr int kTaskWidth = 256;
  static constexpr int kTaskHeight = 8;

  /// The task whose corner lies there within the band.
  void decodeAt(int x, int y) {
    mdxn_output outputs[kMaxTextureChannels];
    for (std::uint32_t map = 0; map < images_.size(); ++map) {
      const std::span<std::byte> all = images_[map].bytes();
      const std::size_t rowBytes = all.size() / band_.height;
      const std::span<std::byte> rest = all.subspan(rowBytes * y + rowBytes / band_.width * x);
      outputs[map] = mdxn_map_output(handle_.get(), map, rest.data(), rest.size());
      outputs[map].row_stride = rowBytes;
    }
    const auto natural = [](int value) { return static_cast<std::uint32_t>(value); };
    const mdxn_region region{natural(band_.x + x), natural(band_.y + y), natural(std::min(kTaskWidth, band_.width - x)),
                             natural(std::min(kTaskHeight, band_.height - y))};
    mdxn_decode(handle_.get(), mip_, region, outputs, images_.size(), nullptr);
  }

  Device device_;
  Texture texture_;
  std::unique_ptr<mdxn_texture, void (*)(mdxn_texture*)> handle_{nullptr, mdxn_close};
  int mip_ = 0;
  Region band_;
  std::vector<Image> images_;
};

}  // namespace

std::unique_ptr<BandDecoder> makeHostDecoder(const Device& device, const Texture& texture) {
  return std::make_unique<HostDecoder>(device, texture);
}

}  // namespace minidxnn::detail
