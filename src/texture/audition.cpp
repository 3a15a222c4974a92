#include "texture/audition.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "texture/training.hpp"

namespace minidxnn {
namespace {

constexpr int kTile = Audition::kTileSize;

/// For each whole tile, the RMS difference between neighbouring texels in a few of its rows, times a constant.
std::vector<double> tileActivity(const Targets& material) {
  const int across = material.shape().width / kTile;
  const int down = material.shape().height / kTile;
  const int outputs = material.outputs();
  std::vector<double> activity(static_cast<std::size_t>(across) * down, 1e-12);
  for (int y = 5; y < down * kTile; y += kTile / 2) {
    const std::vector<float> row = material.targets(0, y);
    const std::vector<float> below = material.targets(0, y + 1);
    for (int x = 1; x < across * kTile; ++x) {
      for (int c = 0, i = x * outputs; c < outputs; ++c, ++i) {
        const float squares =
            (row[i] - row[i - outputs]) * (row[i] - row[i - outputs]) + (row[i] - below[i]) * (row[i] - below[i]);
        activity[y / kTile * across + x / kTile] += material.lossWeights()[c] * squares;
      }
    }
  }
  for (double& each : activity) each = std::sqrt(each);
  return activity;
}

/// `count` tiles in rising order, evenly spaced along the running sum of their activity.
std::vector<int> chooseTiles(std::vector<double> activity, int count) {
  std::partial_sum(activity.begin(), activity.end(), activity.begin());
  std::vector<int> tiles(count);
  for (int i = 0; i < count; ++i) {
    // The golden ratio keeps the choices from lining up in one column.
    const double position = (i + std::fmod(0.5 + 0.618034 * i, 1.0)) / count * activity.back();
    tiles[i] = static_cast<int>(std::lower_bound(activity.begin(), activity.end() - 1, position) - activity.begin());
  }
  return tiles;
}

TexelData mosaicOf(const Targets& material, int side) {
  const int tilesPerSide = side / kTile;
  const int across = material.shape().width / kTile;
  const std::vector<int> tiles = chooseTiles(tileActivity(material), tilesPerSide * tilesPerSide);
  const std::size_t tileRow = static_cast<std::size_t>(kTile) * material.outputs();
  TexelData texels = material.emptyTexels(side, side, 1);
  for (int y = 0; y < side; ++y) {
    std::vector<float> row;
    int rowRead = -1;
    for (const int tile : std::span(tiles).subspan(y / kTile * tilesPerSide, tilesPerSide)) {
      const int sourceY = tile / across * kTile + y % kTile;
      if (std::exchange(rowRead, sourceY) != sourceY) row = material.targets(0, sourceY);
      appendTargets(std::span(row).subspan(tile % across * tileRow, tileRow), texels);
    }
  }
  return texels;
}

}  // namespace

Audition::Audition(const Device& device, const Targets& material, int side)
    : device_(device), lossWeights_(material.lossWeights()), side_(side), mosaic_(device, mosaicOf(material, side)) {}

double Audition::lossOf(ModelConfig model, const Regimen& regimen, std::uint64_t seed) const {
  auto& encoding = std::get<QuantizedGridEncoding>(model.encoding);
  encoding.width = side_;
  encoding.height = side_;
  encoding.mips = 1;
  model.inputs = 2;
  Trainer trainer = train(device_, mosaic_, Model(model, seed), regimen, lossWeights_, seed);
  trainer.step(mosaic_, static_cast<std::size_t>(side_) * side_);  // A batch of this size holds every texel once.
  return trainer.status().loss;
}

}  // namespace minidxnn
