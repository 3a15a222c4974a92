#pragma once

// An encoding with its sizes worked out: components, each with its own inputs, columns and parameters. They come in
// three families, and a back end has one routine for each family.

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "minidxnn/encoding.hpp"
#include "model/formulas.hpp"

namespace minidxnn {

/// What a component reads of the model's inputs, and what it writes of the encoded values.
struct Component {
  int firstInput = 0;
  int inputs = 0;
  int firstColumn = 0;
  int columns = 0;
};

/// Columns that are functions of the inputs alone.
struct FormulaComponent : Component {
  formulas::Formula formula{};

  bool copiesInputs() const {
    return formula.kind == formulas::kIdentityFormula && formula.scale == 1 && formula.offset == 0;
  }
};

struct GridLevel : formulas::LevelShape {
  std::size_t offset = 0;  ///< Of its first feature, among the encoding's parameters.
};

/// Levels of trained features, side by side.
struct GridComponent : Component {
  int features = 0;
  int placement = 0;  ///< As in formulas/grid.hlsli, and so is the next.
  int interpolation = 0;
  float startBound = 0;  ///< A new model's features lie within this of 0.
  std::vector<GridLevel> levels;

  std::size_t offset() const { return levels.front().offset; }
  std::size_t parameterCount() const {
    return levels.back().offset + std::size_t{levels.back().entries} * features - offset();
  }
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

/// The codec's quantised grids. They are always their encoding's only component.
struct LatentComponent : Component {
  bool wrap = false;
  int imageWidth = 0;
  int imageHeight = 0;
  int mips = 0;
  int firstPhaseColumn = 0;  ///< Where the one-hot values start.
  std::vector<LatentGridLayout> grids;
};

struct EncodingLayout {
  EncodingLayout() = default;
  /// Throws ArgumentError if the encoding breaks a limit. It allocates next to nothing, whatever the sizes.
  EncodingLayout(const Encoding& encoding, int modelInputs);

  int inputs = 0;
  int width = 0;  ///< The values that it yields.
  std::size_t parameterCount = 0;

  // Each in the order of its columns.
  std::vector<FormulaComponent> formulas;
  std::vector<GridComponent> grids;
  std::optional<LatentComponent> latents;

  /// Whether its first columns are the inputs as they are, and any others one constant.
  bool passesInputs() const;
  /// Whether it yields the inputs as they are, and nothing else.
  bool isIdentity() const { return passesInputs() && width == inputs; }
  /// Empty without latents.
  std::span<const LatentGridLayout> latentGrids() const {
    return latents ? std::span(latents->grids) : std::span<const LatentGridLayout>();
  }
};

/// Throws ArgumentError if a model cannot have this many.
void requireParameterCount(double count);

}  // namespace minidxnn
