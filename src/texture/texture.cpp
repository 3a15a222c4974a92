#include "minidxnn/texture.hpp"

#include <numeric>

#include "model/formulas.hpp"
#include "support/require.hpp"
#include "texture/texture_data.hpp"

namespace minidxnn {
namespace {

/// Adds one grid's taps to the encoded values of a texel.
void gatherTaps(const detail::TextureData& data, std::size_t gridIndex, int x, int y, int mip,
                std::span<float> encoded) {
  using namespace formulas;
  const EncodingLayout& encoding = data.layout.encoding;
  const LatentGridLayout& latents = encoding.grids[gridIndex];
  const LatentGrid& grid = latents.grid;
  const PackedLatentTable& table = data.table(gridIndex, mip);
  const int mipsBelow = mip % grid.mipsPerTable;
  const int taps = kindOf(grid.taps);
  const LatentSpan across =
      latentSpan(x, mipsBelow, mipSize(encoding.imageWidth, mip - mipsBelow), latents.log2CellSize, taps);
  const LatentSpan down =
      latentSpan(y, mipsBelow, mipSize(encoding.imageHeight, mip - mipsBelow), latents.log2CellSize, taps);

  const bool blended = grid.taps == Taps::Bilinear;
  const int side = tapsPerAxis(taps);
  for (int tap = 0; tap < side * side; ++tap) {
    const int tapX = tap % side;
    const int tapY = tap / side;
    const std::size_t cellY = latentCell(down.first + tapY, table.cellsY, encoding.wrap);
    const std::size_t cellX = latentCell(across.first + tapX, table.cellsX, encoding.wrap);
    const std::uint32_t* row = &data.words[table.firstWord + cellY * table.wordsPerRow];
    const float share = blended ? abs(1 - tapX - across.fraction) * abs(1 - tapY - down.fraction) : 1;
    float* values = &encoded[latents.firstColumn + (blended ? 0 : tap * grid.features)];
    for (int feature = 0; feature < grid.features; ++feature) {
      const std::uint32_t code = latentCodeAt(row, cellX * grid.features + feature, grid.bits);
      values[feature] += share * latentValue<float>(code, latents.topCode());
    }
  }
}

std::vector<float> runLayers(const detail::TextureData& data, std::vector<float> values) {
  const float* parameters = data.network.parameters().data();
  for (std::size_t index = 0; index < data.layout.layers.size(); ++index) {
    const LayerLayout& layer = data.layout.layers[index];
    std::vector<float> next(layer.rows);
    for (int row = 0; row < layer.rows; ++row) {
      const float sum =
          std::inner_product(values.begin(), values.end(), parameters + layer.weights + row * layer.columns,
                             parameters[layer.biases + row]);
      next[row] = formulas::activate(formulas::kindOf(data.layout.activation(index)), sum, 1.0F);
    }
    values = std::move(next);
  }
  return values;
}

void requireMip(const Texture& texture, int mip) { requireRange("the mip", mip, 0, texture.mips() - 1); }

}  // namespace

int Texture::width(int mip) const {
  requireMip(*this, mip);
  return formulas::mipSize(encoding().width, mip);
}

int Texture::height(int mip) const {
  requireMip(*this, mip);
  return formulas::mipSize(encoding().height, mip);
}

const std::vector<TextureMap>& Texture::maps() const { return data_->maps; }
const Model& Texture::network() const { return data_->network; }

const QuantizedGridEncoding& Texture::encoding() const {
  return std::get<QuantizedGridEncoding>(data_->layout.config.encoding);
}

std::vector<float> Texture::texel(int x, int y, int mip) const {
  requireRange("x", x, 0, width(mip) - 1);
  requireRange("y", y, 0, height(mip) - 1);
  const EncodingLayout& layout = data_->layout.encoding;
  std::vector<float> encoded(layout.width);
  for (std::size_t grid = 0; grid < layout.grids.size(); ++grid) gatherTaps(*data_, grid, x, y, mip, encoded);
  int column = layout.firstPhaseColumn;
  for (const int position : {x, y, mip}) {
    if (column < layout.width) encoded[column + position % formulas::kPhases] = 1;
    column += formulas::kPhases;
  }

  const std::vector<float> outputs = runLayers(*data_, std::move(encoded));
  std::vector<float> values;
  for (const TextureMap& map : maps()) {
    for (const TextureChannel& channel : map.channels) values.push_back(channelValue(channel, outputs.data()));
  }
  return values;
}

}  // namespace minidxnn
