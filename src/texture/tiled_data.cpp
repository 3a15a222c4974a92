#include "texture/tiled_data.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "minidxnn/array.hpp"
#include "texture/texture_file.hpp"

namespace minidxnn {
namespace {

using namespace tiled;

class Writer {
 public:
  template <typename Number>
  void put(Number value) {
    putBytes(std::as_bytes(std::span(&value, 1)));
  }

  void putBytes(std::span<const std::byte> more) { bytes.insert(bytes.end(), more.begin(), more.end()); }

  /// At most 32 bits. endBits must follow the last.
  void putBits(std::uint32_t value, int count) {
    pending_ |= std::uint64_t{value} << pendingBits_;
    pendingBits_ += count;
    if (pendingBits_ < 32) return;
    put(static_cast<std::uint32_t>(pending_));
    pending_ >>= 32;
    pendingBits_ -= 32;
  }

  void endBits() {
    for (; pendingBits_ > 0; pendingBits_ -= 8, pending_ >>= 8) put(static_cast<std::uint8_t>(pending_));
    pendingBits_ = 0;
  }

  std::vector<std::byte> bytes;

 private:
  std::uint64_t pending_ = 0;
  int pendingBits_ = 0;
};

void writeLayer(const TiledLayer& layer, bool integer, Writer& out) {
  for (const float weight : layer.weights)
    integer ? out.put(static_cast<std::int8_t>(weight)) : out.put(toHalf(weight));
  for (const std::vector<double>* numbers : {&layer.multipliers, &layer.addends}) {
    for (const double number : *numbers) {
      integer ? out.put(static_cast<std::uint32_t>(static_cast<std::int64_t>(number)))
              : out.put(static_cast<float>(number));
    }
  }
}

void writePart(const TiledPart& part, bool integer, Writer& out) {
  for (int layer = 0; layer < 2; ++layer) out.put(static_cast<std::uint8_t>(part.layers[layer].addends.size()));
  for (const int features : part.features) out.put(static_cast<std::uint8_t>(features));
  out.put(static_cast<std::uint16_t>(part.palette.size()));
  out.put(part.liveInputs);
  out.put(part.tapGains);
  for (int feature = 0; feature < part.features[kBase]; ++feature) out.put(part.baseBits[feature]);
  for (const TileWidths& widths : part.palette) {
    for (int level = 0; level < kBase; ++level) {
      for (int feature = 0; feature < part.features[level]; ++feature) out.putBits(widths[level][feature], 4);
    }
    out.endBits();
  }
  for (const TiledLayer& layer : part.layers) writeLayer(layer, integer, out);
}

/// One level of one tile, whose codes lie feature after feature.
void writeCells(const std::uint8_t* codes, int cells, std::span<const std::uint8_t> widths, Writer& out) {
  // Features are joined into words for all the cells at once, which the compiler does in vectors.
  std::uint32_t words[kPlanes / 4][kTexels];
  int wordBits[kPlanes / 4];
  int count = 0;
  for (const int width : widths) {
    if (width > 0) {
      if (count == 0 || wordBits[count - 1] + width > 32) {
        std::fill_n(words[count], cells, 0U);
        wordBits[count++] = 0;
      }
      const int shift = std::exchange(wordBits[count - 1], wordBits[count - 1] + width);
      for (int cell = 0; cell < cells; ++cell) words[count - 1][cell] |= std::uint32_t{codes[cell]} << shift;
    }
    codes += cells;
  }
  for (int cell = 0; cell < cells && count > 0; ++cell) {
    for (int word = 0; word < count; ++word) out.putBits(words[word][cell], wordBits[word]);
  }
}

void writeLatents(const TiledPart& part, const TiledLatents& latents, bool integer, Writer& out) {
  for (int level = 0; level < kLevels; ++level) {
    for (int feature = 0; feature < part.features[level]; ++feature) {
      const float gain = latents.gains[level][feature];
      integer ? out.put(static_cast<std::uint16_t>(gain)) : out.put(gain);
    }
  }
  const auto modeBits = static_cast<int>(std::bit_width(part.palette.size() - 1));
  for (const std::uint8_t mode : latents.modes) out.putBits(mode, modeBits);
  out.endBits();

  const std::vector<std::uint8_t>& base = latents.codes[kBase];
  for (std::size_t i = 0; i < base.size(); ++i) out.putBits(base[i], part.baseBits[i % part.features[kBase]]);
  out.endBits();

  std::vector<int> tileBits;
  for (const TileWidths& widths : part.palette) tileBits.push_back(bitsOf(widths));
  std::size_t bits = 0;
  for (const std::uint8_t mode : latents.modes) bits += tileBits[mode];
  out.bytes.reserve(out.bytes.size() + bits / 8 + kPatchBytes);
  for (std::size_t tile = 0; tile < latents.modes.size(); ++tile) {
    for (int level = 0; level < kBase; ++level) {
      const int cells = kTexels >> 2 * level;
      writeCells(latents.codes[level].data() + tile * part.features[level] * cells, cells,
                 std::span(part.palette[latents.modes[tile]][level]).first(part.features[level]), out);
    }
  }
  out.endBits();
}

TextureDescription descriptionOf(const TiledData& data) {
  return {.profile = std::string(data.small ? "small" : "default") + (data.integer ? "" : "-float"),
          .width = data.width,
          .height = data.height,
          .mips = static_cast<int>(data.patches.size() + data.plain.size()),
          .maps = data.maps,
          .withOutputs = true,
          .edge = data.edge};
}

std::vector<Tensor> tensorsOf(std::span<const float> curves, std::uint64_t size, std::span<const std::byte> bytes) {
  return {{"channels", TensorType::F32, {curves.size() / kCurveFields, kCurveFields}, std::as_bytes(curves)},
          {"data", TensorType::U8, {size}, bytes}};
}

}  // namespace

int bitsOf(const TileWidths& widths) {
  int bits = 0;
  for (int level = 0; level < kBase; ++level) {
    for (const int width : widths[level]) bits += width * (kTexels >> 2 * level);
  }
  return bits;
}

std::vector<std::byte> packTiled(const TiledData& data) {
  const std::size_t coded = data.patches.size();
  Writer out;
  out.put(static_cast<std::uint8_t>(coded));
  const std::size_t sizes = out.bytes.size();
  out.bytes.resize(sizes + coded * sizeof(std::uint64_t));
  for (const TiledPart& part : data.parts) writePart(part, data.integer, out);
  for (auto mip = data.plain.rbegin(); mip != data.plain.rend(); ++mip) out.putBytes(*mip);
  for (std::size_t mip = coded; mip-- > 0;) {
    const std::size_t start = out.bytes.size();
    for (const TiledPart& part : data.parts) writeLatents(part, part.mips[mip], data.integer, out);
    out.put(static_cast<std::uint32_t>(data.patches[mip].size()));
    for (const Patch& patch : data.patches[mip]) {
      out.put(patch.place);
      out.put(patch.mask);
      out.put(patch.value);
    }
    const std::uint64_t size = out.bytes.size() - start;
    std::memcpy(&out.bytes[sizes + mip * sizeof size], &size, sizeof size);
  }
  return std::move(out.bytes);
}

Texture makeTiledTexture(const TiledData& data) {
  const std::vector<std::byte> bytes = packTiled(data);
  const std::vector<float> curves = curvesOf(data.maps);
  return makeTexture(descriptionOf(data), tensorsOf(curves, bytes.size(), bytes));
}

std::uint64_t tiledFileSize(const TiledData& data, std::uint64_t bytes) {
  const std::vector<float> curves = curvesOf(data.maps);
  return textureFileSize(descriptionOf(data), tensorsOf(curves, bytes, {}));
}

}  // namespace minidxnn
