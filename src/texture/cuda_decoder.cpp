// Runs src/backends/cuda/kernels/decode_tiled.cu.

#include <cstring>

#include "backends/cuda/gpu.hpp"
#include "backends/cuda/kernels/decode_arguments.hpp"
#include "decoder/float_network.hpp"
#include "decoder/tiled_texture.hpp"
#include "engine/access.hpp"
#include "support/rounding.hpp"
#include "texture/band_decoder.hpp"

namespace minidxnn::detail {
namespace {

namespace decoding = cuda::decoding;
using CudaBytes = cuda::DeviceArray<std::uint8_t>;

static_assert(sizeof(decoding::Patch) == decoder::StoredPatch::kBytes, "patches are uploaded as they are stored");
static_assert(decoding::kMaxChannels == MDXN_MAX_CHANNELS, "a patch's place counts channels in this many");

template <typename Layers>
CudaBytes uploadLayers(const cuda::Gpu& gpu, const decoder::StoredPart& part) {
  constexpr int kPack = Layers::kPack;
  std::vector<int> liveInputs;
  for (int input = 0; input < tiled::kInputs; ++input) {
    if ((part.liveInputs >> input & 1) != 0) liveInputs.push_back(input);
  }
  const auto layers = std::make_unique<Layers>();
  for (int index = 0; index < 3; ++index) {
    const decoder::StoredLayer& stored = part.layers[index];
    const std::uint32_t neurons = index == 0 ? 0 : part.layers[index - 1].rows;
    for (std::uint32_t row = 0; row < stored.rows; ++row) {
      using Word = decltype(Layers::Rescale::addend);
      layers->rescales[index][row] = {decoder::load<Word>(stored.multipliers, row),
                                      decoder::load<Word>(stored.addends, row)};
      for (std::uint32_t column = 0; column < stored.columns; ++column) {
        const int to = column < neurons ? column : liveInputs[column - neurons] + (index == 2 ? Layers::kSecond : 0);
        Word& word = index == 0   ? layers->first[row][to / kPack]
                     : index == 1 ? layers->second[to / kPack][row]
                                  : layers->last[row][to / kPack];
        const std::size_t from = row * stored.columns + column;
        if constexpr (kPack == 1) {
          word = decoder::floatOfHalf(decoder::load<std::uint16_t>(stored.weights, from));
        } else {
          word |= static_cast<int>(std::uint32_t{stored.weights[from]} << 8 * (to % kPack));
        }
      }
    }
  }
  return {gpu, std::span(reinterpret_cast<const std::uint8_t*>(layers.get()), sizeof(Layers))};
}

cuda::DeviceArray<decoding::PaletteEntry> uploadPalette(const cuda::Gpu& gpu, const decoder::StoredPart& part) {
  std::vector<decoding::PaletteEntry> entries(part.palette.size());
  for (std::size_t mode = 0; mode < entries.size(); ++mode) {
    for (int level = 0; level < tiled::kBase; ++level) {
      const decoder::CellLayout& cell = part.palette[mode].levels[level];
      std::memcpy(entries[mode].bits[level], cell.bits, sizeof cell.bits);
      entries[mode].cellBits[level] = cell.cellBits;
      entries[mode].levelStarts[level] = cell.levelStart;
    }
  }
  return {gpu, entries};
}

/// With room for the words that the kernel reads past their end, and then masks.
void uploadBits(const cuda::Gpu& gpu, decoder::Bytes bytes, cuda::DeviceArray<unsigned>& words) {
  words.reserve(gpu, bytes.size() / sizeof(unsigned) + 2);
  if (!bytes.empty()) gpu.copy(words.data(), bytes.data(), bytes.size(), {});
}

/// One part of the texture on the GPU, with the latents of one mip at a time.
class CudaPart {
 public:
  CudaPart(const cuda::Gpu& gpu, const decoder::StoredPart& stored, bool isInteger)
      : stored_(&stored),
        isInteger_(isInteger),
        layers_(isInteger ? uploadLayers<decoding::IntegerLayers>(gpu, stored)
                          : uploadLayers<decoding::FloatLayers>(gpu, stored)),
        palette_(uploadPalette(gpu, stored)) {
    arguments.layers = layers_.data();
    arguments.palette = palette_.data();
    arguments.firstRows = static_cast<int>(stored.layers[0].rows);
    arguments.baseCellBits = stored.base.cellBits;
    std::ranges::copy(stored.features, arguments.features);
    std::ranges::copy(stored.base.bits, arguments.baseBits);
    for (int level = 0; level < 2; ++level) std::ranges::copy(stored.tapGains[level], arguments.tapGains[level]);
  }

  void uploadMip(const cuda::Gpu& gpu, int mip, const decoder::StoredMip& sizes) {
    const decoder::StoredLatents& latents = stored_->mips[mip];
    std::vector<unsigned long long> tiles(std::size_t{sizes.tilesX} * sizes.tilesY);
    std::uint64_t bit = 0;
    for (std::uint32_t tile = 0; tile < tiles.size(); ++tile) {
      const std::uint32_t mode = stored_->mode(mip, tile);
      tiles[tile] = bit * tiled::kMaxPalette + mode;
      bit += stored_->palette[mode].tileBits;
    }
    tiles_.reserve(gpu, tiles.size());
    gpu.copy(tiles_.data(), tiles.data(), tiles.size() * sizeof tiles[0], {});
    uploadBits(gpu, latents.codes, codes_);
    uploadBits(gpu, latents.base, base_);
    gpu.synchronize({});

    arguments.tiles = tiles_.data();
    arguments.codes = codes_.data();
    arguments.base = base_.data();
    arguments.mip = mip;
    arguments.tilesX = static_cast<int>(sizes.tilesX);
    arguments.tilesY = static_cast<int>(sizes.tilesY);
    for (int level = 0; level < tiled::kLevels; ++level) {
      std::ranges::transform(latents.gains[level], arguments.gains[level], [&](float gain) {
        return isInteger_ ? static_cast<unsigned>(gain) : std::bit_cast<unsigned>(gain);
      });
    }
  }

  decoding::Arguments arguments{};

 private:
  const decoder::StoredPart* stored_;
  bool isInteger_;
  CudaBytes layers_;
  cuda::DeviceArray<decoding::PaletteEntry> palette_;
  cuda::DeviceArray<unsigned long long> tiles_;
  cuda::DeviceArray<unsigned> codes_;
  cuda::DeviceArray<unsigned> base_;
};

class CudaDecoder final : public BandDecoder {
 public:
  CudaDecoder(const Device& device, cuda::Gpu& gpu, const Texture& texture, const decoder::TiledTexture& stored)
      : device_(device),
        gpu_(gpu),
        texture_(texture),
        stored_(stored),
        plain_(makeHostDecoder(device, texture)),
        images_(texture.maps().size()) {
    const cuda::Gpu::Scope scope(gpu_);
    kernel_ = gpu.kernel(cuda::decodeTiledSource(stored.isInteger), "decodeTiles", decoding::kThreads);
    residentBlocks_ = gpu.residentBlocks(kernel_);
    for (const decoder::StoredPart& part : stored.parts) parts_.emplace_back(gpu, part, stored.isInteger);
  }

  void select(int mip, Region band) override {
    isPlain_ = mip >= static_cast<int>(stored_.codedMips);
    if (isPlain_) return plain_->select(mip, band);
    const cuda::Gpu::Scope scope(gpu_);
    if (mip != uploadedMip_) {
      uploadedMip_ = -1;
      uploadBits(gpu_, stored_.mips[mip].patches, patches_);
      for (CudaPart& part : parts_) part.uploadMip(gpu_, mip, stored_.mips[mip]);
      uploadedMip_ = mip;
    }
    band_ = band;
    for (CudaPart& part : parts_) {
      decoding::Arguments& arguments = part.arguments;
      arguments.patches = reinterpret_cast<const decoding::Patch*>(patches_.data());
      arguments.patchCount = static_cast<unsigned>(stored_.mips[mip].patchCount());
      arguments.bandX = band.x;
      arguments.bandY = band.y;
      arguments.bandWidth = band.width;
      arguments.bandHeight = band.height;
      arguments.channelCount = 0;
    }
    for (std::uint32_t map = 0; map < images_.size(); ++map) images_[map].reserve(gpu_, rowBytes(map) * band.height);
    for (std::uint32_t channel = 0; channel < info().channel_count; ++channel) addChannel(channel);
  }

  void run() override {
    if (isPlain_) return plain_->run();
    const cuda::Gpu::Scope scope(gpu_);
    const int tiles = divideUp(band_.width, tiled::kSide) * divideUp(band_.height, tiled::kSide);
    const std::size_t blocks = std::min(divideUp(tiles, decoding::kTilesPerBlock), residentBlocks_);
    for (const CudaPart& part : parts_) gpu_.launch(kernel_, {blocks, 1}, {}, part.arguments);
  }

  void read(std::span<Image> images, int firstRow) override {
    if (isPlain_) return plain_->read(images, firstRow);
    const cuda::Gpu::Scope scope(gpu_);
    for (std::uint32_t map = 0; map < images.size(); ++map) {
      gpu_.copy(&images[map].bytes()[rowBytes(map) * firstRow], images_[map].data(), rowBytes(map) * band_.height, {});
    }
    gpu_.synchronize({});
  }

 private:
  const mdxn_info& info() const { return texture_.handle()->info; }
  std::size_t texelBytes(std::uint32_t map) const { return info().maps[map].channel_count << info().maps[map].type; }
  std::size_t rowBytes(std::uint32_t map) const { return texelBytes(map) * band_.width; }

  /// Gives a channel to the part that has its output. The first part writes the constants.
  void addChannel(std::uint32_t index) {
    const mdxn_channel& described = info().channels[index];
    const mdxn_map& map = info().maps[described.map];
    const decoder::ChannelCurve& curve = texture_.handle()->curves[index];
    decoding::Channel channel{images_[described.map].data() + ((index - map.first_channel) << map.type),
                              static_cast<unsigned char>(index),
                              static_cast<unsigned char>(map.type),
                              static_cast<unsigned char>(texelBytes(described.map)),
                              static_cast<signed char>(curve.output % tiled::kPlanes),
                              curve.scale,
                              curve.offset,
                              curve.knee,
                              described.lowest,
                              described.highest};
    if (stored_.isInteger) {
      channel.lowest = static_cast<float>(stored_.ranges[index].lowest);
      channel.highest = static_cast<float>(stored_.ranges[index].highest);
    } else if (curve.output < 0) {
      channel.lowest = channel.highest = decoder::constantOf(*texture_.handle(), index);
    }
    decoding::Arguments& arguments = parts_[std::max(curve.output, 0) / tiled::kPlanes].arguments;
    arguments.channels[arguments.channelCount++] = channel;
  }

  Device device_;  ///< Keeps the GPU open.
  cuda::Gpu& gpu_;
  Texture texture_;
  const decoder::TiledTexture& stored_;
  std::unique_ptr<BandDecoder> plain_;  ///< Plain mips are only copied.
  cuda::Kernel kernel_;
  int residentBlocks_ = 0;
  std::vector<CudaPart> parts_;
  cuda::DeviceArray<unsigned> patches_;
  std::vector<CudaBytes> images_;
  int uploadedMip_ = -1;
  bool isPlain_ = false;
  Region band_;
};

}  // namespace

std::unique_ptr<BandDecoder> makeCudaDecoder(const Device& device, const Texture& texture) {
  cuda::Gpu* const gpu = Access::backend(device)->cudaGpu();
  const decoder::TiledTexture* const stored = decoder::tiledTexture(*texture.handle());
  if (gpu == nullptr || stored == nullptr || stored->parts.empty()) return nullptr;
  return std::make_unique<CudaDecoder>(device, *gpu, texture, *stored);
}

}  // namespace minidxnn::detail
