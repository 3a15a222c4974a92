// Decodes one tile of a tiled profile.

#include "decoder/float_network.hpp"
#include "decoder/tiled_kernels.hpp"

namespace minidxnn::decoder {
namespace {

struct PreparedPart {
  KernelLayer layers[3];
  NumberBits gains[kMaxMips][tiled::kLevels * tiled::kPlanes];
};

struct TiledState {
  TiledTexture stored;
  const TiledKernels* kernels = nullptr;
  PreparedPart* parts = nullptr;
};

TileCodes locateCodes(const TiledState& state, std::size_t index, const TileRows& rows) {
  const StoredPart& part = state.stored.parts[index];
  const StoredMip& mip = state.stored.mips[rows.mip];
  const std::uint32_t x = rows.x / kTileSide;
  const std::uint32_t y = rows.y / kTileSide;
  const bool rightmost = x + 1 == mip.tilesX;
  const bool lowest = y + 1 == mip.tilesY;
  TileCodes codes{.part = &part,
                  .latents = &part.mips[rows.mip],
                  .gains = state.parts[index].gains[rows.mip],
                  .planes = (*std::max_element(part.features, part.features + tiled::kLevels) + 3U) & ~3U,
                  .lastColumn = {x > 0, false, rightmost},
                  .lastRow = {y > 0, false, lowest},
                  .rows = rows};
  for (int level = 0; level < 2; ++level) std::memcpy(codes.tapGains[level], part.tapGains[level], tiled::kTapFeatures);
  const std::uint32_t tileRows[] = {y > 0 ? y - 1 : y, y, lowest ? y : y + 1};
  for (int row = 0; row < 3; ++row) {
    std::uint32_t tile = tileRows[row] * mip.tilesX + (x > 0 ? x - 1 : x);
    TileCodes::Neighbour* three = codes.around[row];
    three[0] = {&part.palette[part.mode(rows.mip, tile)], part.firstBit(rows.mip, tile)};
    for (int column = 1; column < 3; ++column) {
      const TileCodes::Neighbour& left = three[column - 1];
      three[column] =
          (column == 1 ? x == 0 : rightmost)
              ? left
              : TileCodes::Neighbour{&part.palette[part.mode(rows.mip, ++tile)], left.firstBit + left.layout->tileBits};
    }
  }
  const auto baseCell = [](std::uint32_t tile, std::uint32_t tap, std::uint32_t cells) {
    return std::uint64_t{std::clamp((tile + 1) / 2 + tap, 1U, cells) - 1};
  };
  for (std::uint32_t tap = 0; tap < 4; ++tap) {
    const std::uint64_t cell =
        baseCell(y, tap / 2, mip.baseCellsY) * mip.baseCellsX + baseCell(x, tap % 2, mip.baseCellsX);
    codes.baseBits[tap / 2][tap % 2] = cell * part.base.cellBits;
  }
  return codes;
}

/// Turns one part's outputs for two rows into its channels.
void takeOutputs(const mdxn_texture& texture, const StoredPart& part, const std::uint8_t* records, std::uint32_t row,
                 Tile& tile) {
  const auto& state = *static_cast<const TiledState*>(texture.state);
  const std::size_t stride = recordBytes(state.kernels->unitBytes);
  for (std::uint32_t channel = 0; channel < texture.info.channel_count; ++channel) {
    const auto output = static_cast<std::uint32_t>(texture.curves[channel].output);
    if (output - part.firstOutput >= part.layers[2].rows) continue;
    const std::uint8_t* first =
        records + kRecordUnits * state.kernels->unitBytes + (output - part.firstOutput) * sizeof(NumberBits);
    if (state.stored.isInteger) {
      const int shift = tiled::kRescaleShift - (state.stored.outputs[output].type == MDXN_UINT8 ? 0 : 8);
      state.kernels->takeSamples(first, shift, state.stored.ranges[channel], tile.samples[channel] + row * kTileSide);
    } else {
      float values[kBatch];
      for (std::size_t texel = 0; texel < kBatch; ++texel) values[texel] = load<float>(first + texel * stride);
      applyCurveTo(texture, channel, values, tile.values[channel] + row * kTileSide);
    }
  }
}

void decodePart(const mdxn_texture& texture, std::size_t index, const TileRows& rows, Tile& tile) {
  const auto& state = *static_cast<const TiledState*>(texture.state);
  const TiledKernels& kernels = *state.kernels;
  const TileCodes codes = locateCodes(state, index, rows);
  TileCells cells;
  kernels.unpack(codes, cells);
  alignas(64) std::uint8_t records[kBatch * recordBytes(sizeof(float))];
  for (std::uint32_t row = rows.first & ~1U; row < rows.end; row += 2) {
    kernels.gather(codes, cells, row, records);
    kernels.gather(codes, cells, row + 1, records + kTileSide * recordBytes(kernels.unitBytes));
    for (const KernelLayer& layer : state.parts[index].layers) kernels.layer(layer, records);
    takeOutputs(texture, *codes.part, records, row, tile);
  }
}

/// Sets a texel to a sample of its map's type.
void setSample(const mdxn_texture& texture, std::uint32_t channel, std::uint32_t texel, float sample, Tile& tile) {
  if (texture.info.exact != 0) {
    tile.samples[channel][texel] = static_cast<std::uint16_t>(sample);
  } else {
    const mdxn_sample_type type = texture.info.maps[texture.channels[channel].map].type;
    tile.values[channel][texel] = sample / static_cast<float>(topSample(type));
  }
}

void applyPatches(const mdxn_texture& texture, const StoredMip& mip, const TileRows& rows, Tile& tile) {
  const std::uint32_t place = (rows.y / kTileSide * mip.tilesX + rows.x / kTileSide) * MDXN_MAX_CHANNELS;
  std::size_t index = 0;
  for (std::size_t end = mip.patchCount(); index < end;) {
    const std::size_t middle = (index + end) / 2;
    if (mip.patch(middle).place < place) {
      index = middle + 1;
    } else {
      end = middle;
    }
  }
  for (; index < mip.patchCount() && mip.patch(index).place < place + MDXN_MAX_CHANNELS; ++index) {
    const StoredPatch patch = mip.patch(index);
    for (std::uint64_t mask = patch.mask; mask != 0; mask &= mask - 1) {
      setSample(texture, patch.place - place, std::countr_zero(mask), patch.value, tile);
    }
  }
}

void copyPlain(const mdxn_texture& texture, const StoredMip& mip, std::uint32_t channel, const StoredOutput& output,
               const TileRows& rows, Tile& tile) {
  const std::uint8_t* samples = mip.plain.data() + std::size_t{mip.width} * mip.height * output.bytesBefore;
  for (std::uint32_t texel = (rows.first & ~1U) * kTileSide; texel < ((rows.end + 1) & ~1U) * kTileSide; ++texel) {
    const std::size_t at = std::min(rows.y + texel / kTileSide, mip.height - 1) * mip.width +
                           std::min(rows.x + texel % kTileSide, mip.width - 1);
    const float sample = output.type == MDXN_UINT8    ? static_cast<float>(samples[at])
                         : output.type == MDXN_UINT16 ? static_cast<float>(load<std::uint16_t>(samples, at))
                                                      : load<float>(samples, at);
    setSample(texture, channel, texel, sample, tile);
  }
}

void decodeTiled(const mdxn_texture& texture, const TileRows& rows, Tile& tile) {
  const TiledTexture& stored = static_cast<const TiledState*>(texture.state)->stored;
  const StoredMip& mip = stored.mips[rows.mip];
  const bool isCoded = rows.mip < stored.codedMips;
  for (std::uint32_t channel = 0; channel < texture.info.channel_count; ++channel) {
    if (const std::int32_t output = texture.curves[channel].output; output >= 0) {
      if (!isCoded) copyPlain(texture, mip, channel, stored.outputs[output], rows, tile);
    } else if (stored.isInteger) {
      std::fill_n(tile.samples[channel], kTileTexels, static_cast<std::uint16_t>(stored.ranges[channel].lowest));
    } else {
      std::fill_n(tile.values[channel], kTileTexels, constantOf(texture, channel));
    }
  }
  if (!isCoded) return;
  for (std::size_t part = 0; part < stored.parts.size(); ++part) decodePart(texture, part, rows, tile);
  applyPatches(texture, mip, rows, tile);
}

/// See TileCodes::gains.
NumberBits shareGain(float gain, int level, bool isInteger) {
  if (isInteger) return static_cast<NumberBits>(gain) << (level == 0 ? tiled::kBlendShift : 0);
  return std::bit_cast<NumberBits>(level == 0 ? gain : gain / (1 << tiled::kBlendShift));
}

}  // namespace

bool openTiled(mdxn_texture& texture, const Json& config, Report& report) {
  auto* state = texture.arena.make<TiledState>(report);
  if (state == nullptr) return false;
  texture.state = state;
  texture.decodeTile = decodeTiled;
  TiledTexture& stored = state->stored;
  const std::string_view profile = texture.info.profile;
  stored.isSmall = profile.starts_with("small");
  stored.isInteger = !profile.ends_with("-float");
  texture.info.exact = stored.isInteger ? 1 : 0;
  if (!readTiled(texture, config, stored, report)) return false;

  state->kernels = stored.isInteger ? texture.kernels->tiledInteger : texture.kernels->tiledFloat;
  state->parts = texture.arena.make<PreparedPart>(report, stored.parts.size());
  if (state->parts == nullptr) return false;
  PreparedPart* prepared = state->parts;
  for (const StoredPart& part : stored.parts) {
    for (int layer = 0; layer < 3; ++layer) {
      if (!prepareLayer(part, layer, *state->kernels, prepared->layers[layer], texture.arena, report)) return false;
      texture.info.multiply_adds += part.layers[layer].rows * part.layers[layer].columns;
    }
    for (std::uint32_t mip = 0; mip < stored.codedMips; ++mip) {
      NumberBits* next = prepared->gains[mip];
      for (int level = 0; level < tiled::kLevels; ++level) {
        for (const float gain : part.mips[mip].gains[level]) *next++ = shareGain(gain, level, stored.isInteger);
      }
    }
    ++prepared;
  }
  return true;
}

const TiledTexture* tiledTexture(const mdxn_texture& texture) {
  return texture.decodeTile == decodeTiled ? &static_cast<const TiledState*>(texture.state)->stored : nullptr;
}

}  // namespace minidxnn::decoder
