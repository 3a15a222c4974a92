// The filtered profile: four BC1 textures, sampled as a GPU samples them at a texel's centre, feed one small network.

#include "decoder/filtered_layout.hpp"
#include "decoder/float_network.hpp"

namespace minidxnn::decoder {
namespace {

struct LatentTexture {
  LatentShape shape;
  std::uint32_t shift = 0;
  const std::uint8_t* blocks = nullptr;
};

struct FilteredState {
  LatentTexture latents[kLatentTextures];
  FloatLayer hidden;
  FloatLayer last;
};

/// Along one axis, the latent texels that a tile's texels lie between.
struct LatentTaps {
  LatentTaps(std::uint32_t tileStart, std::uint32_t mipSize, std::uint32_t latentSize) {
    for (std::uint32_t i = 0; i < kTileSide; ++i) {
      // In units of 1 / (2 mipSize) of a latent texel, from the centre of the one before the first.
      const std::uint32_t position = (2 * std::min(tileStart + i, mipSize - 1) + 1) * latentSize + mipSize;
      const std::uint32_t after = position / (2 * mipSize);
      fraction[i] = static_cast<float>(position % (2 * mipSize)) / static_cast<float>(2 * mipSize);
      lower[i] = add(std::max(after, 1U) - 1);
      upper[i] = fraction[i] > 0 ? add(std::min(after, latentSize - 1)) : lower[i];
    }
  }

  std::uint32_t add(std::uint32_t texel) {
    for (std::uint32_t index = count; index > 0 && texels[index - 1] >= texel; --index) {
      if (texels[index - 1] == texel) return index - 1;
    }
    texels[count] = texel;
    return count++;
  }

  std::uint32_t texels[2 * kTileSide] = {};  ///< Rising.
  std::uint32_t count = 0;
  std::uint32_t lower[kTileSide] = {};  ///< Among `texels`.
  std::uint32_t upper[kTileSide] = {};
  float fraction[kTileSide] = {};
};

/// RGB from 0 to 255, and a spare that makes it one vector.
using LatentColor = float[4];

void expandBc1Palette(const std::uint8_t* block, LatentColor* palette) {
  const std::uint32_t codes[2] = {load<std::uint16_t>(block, 0), load<std::uint16_t>(block, 1)};
  for (int end = 0; end < 2; ++end) {
    palette[end][0] = static_cast<float>((codes[end] >> 11) * 33 >> 2);
    palette[end][1] = static_cast<float>((codes[end] >> 5 & 63) * 65 >> 4);
    palette[end][2] = static_cast<float>((codes[end] & 31) * 33 >> 2);
    palette[end][3] = 0;
  }
  for (int c = 0; c < 4; ++c) {
    const float length = palette[1][c] - palette[0][c];
    palette[2][c] = palette[0][c] + length * (codes[0] > codes[1] ? 1.0F / 3 : 0.5F);
    palette[3][c] = codes[0] > codes[1] ? palette[1][c] - length * (1.0F / 3) : 0;
  }
}

/// Fills three rows of `inputs` with what the network is given for each texel of the tile.
void sampleLatents(const mdxn_info& info, const LatentTexture& latent, const TileRows& rows,
                   float (*inputs)[kTileTexels]) {
  const std::uint32_t level = std::min(std::max(rows.mip, latent.shift) - latent.shift, latent.shape.levels() - 1);
  const LatentTaps across(rows.x, mipSide(info.width, rows.mip), latent.shape.width(level));
  const LatentTaps down(rows.y, mipSide(info.height, rows.mip), latent.shape.height(level));
  const std::uint8_t* blocks = latent.blocks + std::size_t{kBc1Bytes} * latent.shape.blocksBefore(level);

  float blended[2 * kTileSide][3][kTileSide];  // Each row of latents, at the tile's columns.
  LatentColor palettes[2 * kTileSide][4];      // Each is that of a column's block, if it is the first column in it.
  for (std::uint32_t row = 0; row < down.count; ++row) {
    const std::uint32_t y = down.texels[row];
    const bool newBlocks = row == 0 || y / 4 != down.texels[row - 1] / 4;
    const std::uint8_t* blockRow = blocks + std::size_t{kBc1Bytes} * (y / 4) * latent.shape.blocksAcross(level);
    const float* colors[2 * kTileSide];
    for (std::uint32_t column = 0, first = 0; column < across.count; ++column) {
      const std::uint32_t x = across.texels[column];
      const std::uint8_t* block = blockRow + std::size_t{kBc1Bytes} * (x / 4);
      if (x / 4 != across.texels[first] / 4) first = column;
      if (newBlocks && first == column) expandBc1Palette(block, palettes[first]);
      colors[column] = palettes[first][block[4 + y % 4] >> 2 * (x % 4) & 3];
    }
    for (std::uint32_t x = 0; x < kTileSide; ++x) {
      const float* left = colors[across.lower[x]];
      const float* right = colors[across.upper[x]];
      for (int c = 0; c < 3; ++c) blended[row][c][x] = left[c] + across.fraction[x] * (right[c] - left[c]);
    }
  }
  for (std::uint32_t y = 0; y < kTileSide; ++y) {
    for (int c = 0; c < 3; ++c) {
      const float* above = blended[down.lower[y]][c];
      const float* below = blended[down.upper[y]][c];
      for (std::uint32_t x = 0; x < kTileSide; ++x) {
        const float value = (above[x] + down.fraction[y] * (below[x] - above[x])) / 255;
        inputs[c][y * kTileSide + x] = kLatentGain * (value - 0.5F);
      }
    }
  }
}

void decodeFilteredTile(const mdxn_texture& texture, const TileRows& rows, Tile& tile) {
  const auto& state = *static_cast<const FilteredState*>(texture.state);
  float inputs[kLatentChannels][kTileTexels];
  for (std::size_t index = 0; index < kLatentTextures; ++index) {
    sampleLatents(texture.info, state.latents[index], rows, inputs + 3 * index);
  }
  for (std::size_t first = rows.first * kTileSide / kBatch * kBatch; first < rows.end * kTileSide; first += kBatch) {
    alignas(64) float features[kFilteredFeatures * kBatch];
    alignas(64) float outputs[kFilteredMaxOutputs * kBatch];
    for (std::size_t i = 0; i < kLatentChannels; ++i) std::copy_n(inputs[i] + first, kBatch, features + i * kBatch);
    texture.kernels->floatLayer(state.hidden, features, features + kLatentChannels * kBatch);
    texture.kernels->floatLayer(state.last, features, outputs);
    for (std::uint32_t channel = 0; channel < texture.info.channel_count; ++channel) {
      applyCurve(texture, channel, outputs, tile.values[channel] + first);
    }
  }
}

bool readFilteredLatents(mdxn_texture& texture, const std::uint8_t* shifts, FilteredState& state, Report& report) {
  const mdxn_info& info = texture.info;
  std::uint64_t starts[kLatentTextures + 1] = {};
  for (std::uint32_t index = 0; index < kLatentTextures; ++index) {
    if (!report.require(shifts[index] <= kLargestLatentShift, "a latent texture's shift is too large")) return false;
    const LatentShape shape(info.width, info.height, info.mip_count > 1, shifts[index]);
    state.latents[index] = {shape, shifts[index]};
    starts[index + 1] = starts[index] + std::uint64_t{kBc1Bytes} * shape.blocksBefore(shape.levels());
  }
  const std::uint8_t* blocks = texture.file.tensor("latents", ElementType::U8, {starts[kLatentTextures]}, report);
  if (blocks == nullptr) return false;
  for (std::uint32_t index = 0; index < kLatentTextures; ++index) state.latents[index].blocks = blocks + starts[index];
  return true;
}

bool readFilteredLayers(mdxn_texture& texture, std::uint32_t outputs, FilteredState& state, Report& report) {
  const std::uint8_t* halves =
      texture.file.tensor("layers", ElementType::F16, {filteredParameterCount(outputs)}, report);
  if (halves == nullptr) return false;
  const std::uint32_t hiddenShape[] = {kLatentChannels, kFilteredHidden};
  const std::uint32_t lastShape[] = {kFilteredFeatures, outputs};
  const auto hidden = readFloatLayers(halves, hiddenShape, LayerActivation::None, texture.arena, report);
  const auto last = readFloatLayers(halves + sizeof(std::uint16_t) * filteredParameterCount(0), lastShape,
                                    LayerActivation::None, texture.arena, report);
  if (hidden.empty() || last.empty()) return false;
  state.hidden = hidden[0];
  state.hidden.activation = LayerActivation::Relu;
  state.last = last[0];
  return true;
}

}  // namespace

bool openFiltered(mdxn_texture& texture, const Json& config, Report& report) {
  const std::uint8_t* layout = texture.file.tensor("layout", ElementType::U8, {kFilteredLayoutBytes}, report);
  auto* state = layout != nullptr ? texture.arena.make<FilteredState>(report) : nullptr;
  if (state == nullptr) return false;
  const std::uint32_t outputs = layout[kLatentTextures];
  texture.state = state;
  texture.decodeTile = decodeFilteredTile;
  texture.info.multiply_adds = kLatentChannels * kFilteredHidden + kFilteredFeatures * outputs;
  return report.require(outputs <= kFilteredMaxOutputs, "its network has too many outputs") &&
         readFilteredLatents(texture, layout, *state, report) && readFilteredLayers(texture, outputs, *state, report) &&
         readCurves(texture, config, outputs, report);
}

}  // namespace minidxnn::decoder
