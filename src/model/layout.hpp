#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "minidxnn/model.hpp"

namespace minidxnn {

inline constexpr int kMaxImageSize = 32768;
inline constexpr int kMaxHiddenLayers = 255;

struct LayerLayout {
  int rows = 0;
  int columns = 0;
  std::size_t weights = 0;  ///< The index of the first among the model's parameters.
  std::size_t biases = 0;   ///< Likewise, if the model has any.
};

/// One level of a hash grid, or the only one of a dense grid.
struct GridLevel {
  std::uint32_t resolution = 0;
  std::uint32_t entries = 0;
  bool hashed = false;
  std::size_t offset = 0;  ///< Of its first feature, among the encoding's parameters.
};

/// The latents of one grid for `mipsPerTable` successive mips.
struct LatentTable {
  int cellsX = 0;
  int cellsY = 0;
  std::size_t offset = 0;  ///< Of its first latent, among the encoding's parameters.
};

struct LatentGridLayout {
  LatentGrid grid;
  int log2CellSize = 0;
  int firstColumn = 0;     ///< Where its taps start among the encoded values.
  std::size_t offset = 0;  ///< Of its first table.
  std::size_t count = 0;   ///< Latents in all its tables.
  std::vector<LatentTable> tables;

  int topCode() const { return (1 << grid.bits) - 1; }
};

enum class EncodingKind { None, Positional, Grid, Latent };

/// An encoding with its sizes worked out. Only the fields of its kind are set.
struct EncodingLayout {
  EncodingKind kind = EncodingKind::None;
  int width = 0;  ///< The values that it yields.
  std::size_t parameterCount = 0;
  bool wrap = false;

  int frequencies = 0;  // Positional

  int features = 0;  // Grid
  std::vector<GridLevel> levels;

  int imageWidth = 0;  // Latent
  int imageHeight = 0;
  int mips = 0;
  int firstPhaseColumn = 0;  ///< Where the one-hot values start.
  std::vector<LatentGridLayout> grids;
};

/// Where everything lies in a model's parameters.
struct ModelLayout {
  /// Throws ArgumentError if the configuration breaks a limit. It allocates next to nothing, whatever the sizes.
  explicit ModelLayout(ModelConfig modelConfig);

  ModelConfig config;
  EncodingLayout encoding;
  std::vector<LayerLayout> layers;
  std::size_t layerParameterCount = 0;  ///< Also the index of the encoding's first parameter.

  std::size_t parameterCount() const { return layerParameterCount + encoding.parameterCount; }
  bool isLast(std::size_t layer) const { return layer + 1 == layers.size(); }
  Activation activation(std::size_t layer) const {
    return isLast(layer) ? config.outputActivation : config.hiddenActivation;
  }
  float frequency(std::size_t layer) const { return isLast(layer) ? config.outputFrequency : config.hiddenFrequency; }
};

/// The mips in a full chain.
int fullMipCount(int width, int height);
/// The texels in the first `mips` mips.
std::size_t texelCount(int width, int height, int mips);
/// Throws ArgumentError unless an image of this size is allowed, and can have this many mips.
void requireImageShape(int width, int height, int mips);

}  // namespace minidxnn
