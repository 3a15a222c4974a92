// Checks and indexes the tensor `data` of a tiled profile.

#include "decoder/tiled_texture.hpp"

#include <cinttypes>

#include "decoder/float_network.hpp"

namespace minidxnn::decoder {
namespace {

/// Takes fields from the front of some bytes. Past their end it reports damage, and gives zeros and empty spans.
class FieldReader {
 public:
  FieldReader(Bytes bytes, Report& report) : rest_(bytes), report_(report) {}

  Bytes take(std::uint64_t count, const char* what) {
    if (!report_.require(count <= rest_.size(), "its data ends within %s", what)) return {};
    const Bytes taken = rest_.first(static_cast<std::size_t>(count));
    rest_ = rest_.subspan(taken.size());
    return taken;
  }

  Bytes takeBits(std::uint64_t count, const char* what) { return take((count + 7) / 8, what); }

  template <typename Number>
  Number number(const char* what) {
    const Bytes bytes = take(sizeof(Number), what);
    return bytes.empty() ? Number{} : load<Number>(bytes.data());
  }

  bool atEnd() const { return rest_.empty(); }

 private:
  Bytes rest_;
  Report& report_;
};

bool allFinite(Bytes floats) {
  bool finite = true;
  for (std::size_t i = 0; i < floats.size() / sizeof(float); ++i) finite &= isFinite(load<float>(floats.data(), i));
  return finite;
}

bool allFiniteHalves(Bytes halves) {
  bool finite = true;
  for (std::size_t i = 0; i < halves.size() / 2; ++i)
    finite &= (load<std::uint16_t>(halves.data(), i) & 0x7C00) != 0x7C00;
  return finite;
}

/// Completes a layout whose `bits` are set.
void layOutCell(CellLayout& cell) {
  for (int feature = 0; feature < tiled::kPlanes; ++feature) {
    cell.firstBits[feature] = static_cast<std::uint8_t>(cell.cellBits);
    cell.topCodes[feature] = static_cast<std::uint8_t>((1U << cell.bits[feature]) - 1);
    cell.cellBits += cell.bits[feature];
  }
}

class TiledReader {
 public:
  TiledReader(mdxn_texture& texture, TiledTexture& result, Report& report)
      : texture_(texture), info_(texture.info), tiled_(result), report_(report) {}

  bool read(const Json& config) {
    const StoredTensor* data = texture_.file.find("data");
    if (!report_.require(data != nullptr && data->type == ElementType::U8 && data->rank == 1,
                         "it lacks the bytes of tensor data")) {
      return false;
    }
    if (!readCurves(texture_, config, MDXN_MAX_CHANNELS, report_) || !readOutputs()) return false;
    // Before the size, or a reader that did as mdxn_bytes_needed said would be told to read on for ever.
    if (!report_.require(data->bytes.empty() || data->bytes[0] <= info_.mip_count, "it codes more mips than it has")) {
      return false;
    }
    const std::uint64_t size = data->end - data->begin;
    const std::uint64_t unread = bytesOfLargerMips(data->bytes, info_.first_mip);
    if (!report_.require(unread <= size, "its mips are larger than its data")) return false;
    if (data->bytes.size() < size - unread) {
      return report_.fail(MDXN_TRUNCATED,
                          "the file is truncated: mip %" PRIu32 " needs at least %" PRIu64 " more bytes",
                          info_.first_mip, size - unread - data->bytes.size());
    }
    FieldReader fields(data->bytes.first(static_cast<std::size_t>(size - unread)), report_);
    return readData(fields);
  }

 private:
  mdxn_sample_type typeOf(std::uint32_t channel) const { return info_.maps[info_.channels[channel].map].type; }

  bool readOutputs() {
    const mdxn_channel* owners[MDXN_MAX_CHANNELS] = {};
    for (std::uint32_t index = 0; index < info_.channel_count; ++index) {
      if (tiled_.isInteger && !readRange(index)) return false;
      const std::int32_t output = texture_.curves[index].output;
      if (output < 0) continue;
      const mdxn_channel& channel = info_.channels[index];
      report_.require(owners[output] == nullptr || owners[output]->map == channel.map, "two maps share an output");
      owners[output] = &channel;
      tiled_.outputs[output].type = typeOf(index);
      tiled_.outputCount = std::max(tiled_.outputCount, static_cast<std::uint32_t>(output) + 1);
    }
    for (std::uint32_t output = 0; output < tiled_.outputCount; ++output) {
      report_.require(owners[output] != nullptr, "no channel has output %" PRIu32, output);
      tiled_.outputs[output].bytesBefore = plainTexelBytes_;
      plainTexelBytes_ += 1U << tiled_.outputs[output].type;
    }
    return report_.ok();
  }

  bool readRange(std::uint32_t index) {
    const mdxn_channel& channel = info_.channels[index];
    const ChannelCurve& curve = texture_.curves[index];
    report_.require(typeOf(index) != MDXN_FLOAT32, "an integer profile has a map of floats");
    report_.require(channel.lowest >= 0 && channel.highest <= 1 && curve.knee == 0,
                    "a channel of an integer profile has a knee, or a range beyond 0 to 1");
    if (!report_.ok()) return false;
    // The product is exact in a double, so no compiler's choice of instructions changes the result.
    const auto sample = [&](double value) {
      return static_cast<std::int32_t>(2 * value * topSample(typeOf(index)) + 1) / 2;
    };
    const float constant = std::clamp(curve.offset, channel.lowest, channel.highest);
    tiled_.ranges[index] = curve.output < 0 ? SampleRange{sample(constant), sample(constant)}
                                            : SampleRange{sample(channel.lowest), sample(channel.highest)};
    return true;
  }

  bool readData(FieldReader& fields) {
    const std::uint32_t coded = fields.number<std::uint8_t>("its index");
    const Bytes sizes = fields.take(coded * sizeof(std::uint64_t), "its index");
    if (!report_.ok()) return false;
    tiled_.codedMips = coded;

    const std::size_t partCount = coded == 0 ? 0 : (tiled_.outputCount + tiled::kPlanes - 1) / tiled::kPlanes;
    auto* parts = texture_.arena.make<StoredPart>(report_, partCount);
    if (parts == nullptr) return false;
    tiled_.parts = parts_ = {parts, partCount};
    for (std::uint32_t index = 0; index < partCount; ++index) {
      parts[index].firstOutput = index * tiled::kPlanes;
      if (!readPart(fields, parts[index])) return false;
    }

    for (std::uint32_t mip = info_.mip_count; mip-- > 0 && report_.ok();) {
      StoredMip& stored = tiled_.mips[mip];
      stored = {mipSide(info_.width, mip), mipSide(info_.height, mip)};
      stored.tilesX = (stored.width + kTileSide - 1) / kTileSide;
      stored.tilesY = (stored.height + kTileSide - 1) / kTileSide;
      stored.baseCellsX = (stored.tilesX + 1) / 2;
      stored.baseCellsY = (stored.tilesY + 1) / 2;
      if (mip >= coded) {
        const Bytes plain = fields.take(std::uint64_t{stored.width} * stored.height * plainTexelBytes_, "a plain mip");
        if (mip >= info_.first_mip && report_.ok()) readPlainMip(plain, stored);
      } else if (mip >= std::min(info_.first_mip, coded - 1)) {
        FieldReader own(fields.take(load<std::uint64_t>(sizes.data(), mip), "a coded mip"), report_);
        if (mip >= info_.first_mip && report_.ok()) readCodedMip(own, mip);
      }
    }
    return report_.ok() && report_.require(fields.atEnd(), "its data goes on after its last mip");
  }

  bool readPart(FieldReader& fields, StoredPart& part) {
    constexpr const char* kWhat = "a part";
    const tiled::Shape shape = tiled_.isSmall ? tiled::kSmallShape : tiled::kDefaultShape;
    for (int layer = 0; layer < 2; ++layer) {
      const int rows = fields.number<std::uint8_t>(kWhat);
      report_.require(rows <= shape.hidden[layer], "a layer has %d neurons, but its profile allows %d", rows,
                      shape.hidden[layer]);
      part.layers[layer].rows = rows;
    }
    for (std::uint8_t& features : part.features) {
      features = fields.number<std::uint8_t>(kWhat);
      report_.require(features <= tiled::kPlanes, "a level has more than %d features", tiled::kPlanes);
    }
    const int paletteSize = fields.number<std::uint16_t>(kWhat);
    report_.require(paletteSize >= 1 && paletteSize <= tiled::kMaxPalette,
                    "a palette has %d entries, but must have from 1 to %d", paletteSize, tiled::kMaxPalette);
    part.liveInputs = fields.number<std::uint64_t>(kWhat);
    report_.require((part.liveInputs & ~shape.inputs) == 0, "a network has inputs that its profile lacks");
    for (auto& gains : part.tapGains) {
      for (std::uint8_t& gain : gains) gain = fields.number<std::uint8_t>(kWhat);
    }
    if (!report_.ok()) return false;
    for (std::uint8_t& bits : std::span(part.base.bits, part.features[tiled::kBase])) {
      bits = fields.number<std::uint8_t>(kWhat);
      if (!report_.require(bits <= tiled::kMaxBaseBits, "a feature of the base has too many bits")) return false;
    }
    layOutCell(part.base);

    auto* palette = texture_.arena.make<TileLayout>(report_, paletteSize);
    if (palette == nullptr) return false;
    part.palette = {palette, palette + paletteSize};
    part.modeBits = static_cast<std::uint32_t>(std::bit_width(part.palette.size() - 1));
    for (int mode = 0; mode < paletteSize; ++mode) readTileLayout(fields, part, palette[mode]);

    const auto inputs = static_cast<std::uint32_t>(std::popcount(part.liveInputs));
    part.layers[0].columns = inputs;
    part.layers[1].columns = part.layers[0].rows;
    part.layers[2].columns = part.layers[1].rows + inputs;
    part.layers[2].rows = std::min<std::uint32_t>(tiled_.outputCount - part.firstOutput, tiled::kPlanes);
    for (StoredLayer& layer : part.layers) readLayer(fields, layer);
    return report_.ok();
  }

  void readTileLayout(FieldReader& fields, const StoredPart& part, TileLayout& layout) {
    const Bytes nibbles = fields.takeBits(4 * (part.features[0] + part.features[1] + part.features[2]), "a palette");
    std::uint64_t bit = 0;
    for (int level = 0; level < tiled::kBase; ++level) {
      CellLayout& cell = layout.levels[level];
      for (std::uint8_t& bits : std::span(cell.bits, part.features[level])) {
        bits = bitsAt(nibbles, bit) & 15;
        bit += 4;
        report_.require(bits <= tiled::kMaxBits, "a feature has more than %d bits", tiled::kMaxBits);
      }
      layOutCell(cell);
      cell.levelStart = static_cast<std::uint16_t>(layout.tileBits);
      layout.tileBits += cell.cellBits * (kTileTexels >> 2 * level);
      for (int feature = 0; level < 2 && feature < tiled::kTapFeatures; ++feature) {
        report_.require(part.tapGains[level][feature] * cell.topCodes[feature] <= 127, "a tap's gain is too large");
      }
    }
  }

  void readLayer(FieldReader& fields, StoredLayer& layer) {
    const Bytes weights = fields.take(layer.rows * layer.columns * (tiled_.isInteger ? 1 : 2), "a layer");
    const Bytes multipliers = fields.take(layer.rows * sizeof(float), "a layer");
    const Bytes addends = fields.take(layer.rows * sizeof(float), "a layer");
    report_.require(tiled_.isInteger || (allFiniteHalves(weights) && allFinite(multipliers) && allFinite(addends)),
                    "its layers hold infinity or NaN");
    layer.weights = weights.data();
    layer.multipliers = multipliers.data();
    layer.addends = addends.data();
  }

  void readPlainMip(Bytes plain, StoredMip& stored) {
    stored.plain = plain;
    const std::size_t texels = std::size_t{stored.width} * stored.height;
    for (const StoredOutput& output : std::span(tiled_.outputs, tiled_.outputCount)) {
      if (output.type != MDXN_FLOAT32) continue;
      report_.require(allFinite(plain.subspan(texels * output.bytesBefore, texels * sizeof(float))),
                      "a plain mip holds infinity or NaN");
    }
  }

  void readCodedMip(FieldReader& fields, std::uint32_t mip) {
    for (StoredPart& part : parts_) {
      if (!readLatents(fields, part, mip)) return;
    }
    StoredMip& stored = tiled_.mips[mip];
    const std::uint64_t count = fields.number<std::uint32_t>("the patches");
    stored.patches = fields.take(count * StoredPatch::kBytes, "the patches");
    std::uint32_t earlier = 0;
    for (std::size_t index = 0; index < stored.patchCount(); ++index) {
      const StoredPatch patch = stored.patch(index);
      const std::uint32_t channel = patch.place % MDXN_MAX_CHANNELS;
      const bool placed = patch.place >= earlier && channel < info_.channel_count &&
                          patch.place / MDXN_MAX_CHANNELS < stored.tilesX * stored.tilesY;
      if (!report_.require(placed, "a patch is out of order, or lies outside its mip")) return;
      const bool isSample = patch.value >= 0 && patch.value <= static_cast<float>(topSample(typeOf(channel))) &&
                            patch.value == static_cast<float>(static_cast<int>(patch.value));
      report_.require(typeOf(channel) == MDXN_FLOAT32 ? isFinite(patch.value) : isSample,
                      "a patch has a value that its map cannot hold");
      earlier = patch.place;
    }
    report_.require(fields.atEnd(), "mip %" PRIu32 " is smaller than its index says", mip);
  }

  bool readLatents(FieldReader& fields, StoredPart& part, std::uint32_t mip) {
    const StoredMip& stored = tiled_.mips[mip];
    StoredLatents& latents = part.mips[mip];
    for (int level = 0; level < tiled::kLevels; ++level) {
      for (float& gain : std::span(latents.gains[level], part.features[level])) {
        gain = tiled_.isInteger ? static_cast<float>(fields.number<std::uint16_t>("the gains"))
                                : fields.number<float>("the gains");
        report_.require(isFinite(gain), "a gain is infinity or NaN");
      }
    }
    const std::uint32_t tiles = stored.tilesX * stored.tilesY;
    latents.modes = fields.takeBits(std::uint64_t{tiles} * part.modeBits, "the modes");
    latents.base =
        fields.takeBits(std::uint64_t{stored.baseCellsX} * stored.baseCellsY * part.base.cellBits, "the base");
    if (!report_.ok()) return false;

    std::uint64_t bits = 0;
    if (part.modeBits == 0) {
      bits = part.firstBit(mip, tiles);
    } else {
      auto* anchors = texture_.arena.make<std::uint64_t>(report_, tiles / StoredLatents::kTilesPerAnchor + 1);
      if (anchors == nullptr) return false;
      latents.anchors = anchors;
      for (std::uint32_t tile = 0; tile < tiles; ++tile) {
        if (tile % StoredLatents::kTilesPerAnchor == 0) *anchors++ = bits;
        const std::uint32_t mode = part.mode(mip, tile);
        if (mode >= part.palette.size()) return report_.require(false, "a tile's mode is beyond its palette");
        bits += part.palette[mode].tileBits;
      }
    }
    latents.codes = fields.takeBits(bits, "the codes");
    return report_.ok();
  }

  mdxn_texture& texture_;
  const mdxn_info& info_;
  TiledTexture& tiled_;
  Report& report_;
  std::span<StoredPart> parts_;
  std::uint32_t plainTexelBytes_ = 0;
};

}  // namespace

bool readTiled(mdxn_texture& texture, const Json& config, TiledTexture& result, Report& report) {
  return TiledReader(texture, result, report).read(config);
}

std::uint64_t bytesOfLargerMips(Bytes start, std::uint32_t firstMip) {
  const std::uint32_t coded = start.empty() ? 0 : start[0];
  if (coded > kMaxMips || start.size() < 1 + coded * sizeof(std::uint64_t)) return 0;
  // The smallest coded mip always stays. It may be the last of all, which only the configuration could tell.
  std::uint64_t bytes = 0;
  for (std::uint32_t mip = 0; mip < firstMip && mip + 1 < coded; ++mip) {
    bytes += std::min(load<std::uint64_t>(start.data() + 1, mip), UINT64_MAX / kMaxMips);
  }
  return bytes;
}

}  // namespace minidxnn::decoder
