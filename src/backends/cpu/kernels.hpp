#pragma once

// The loops that are compiled once for each instruction set. Each works on a tile of samples or a run of parameters,
// so a call through the table costs nothing that matters, and everything above it is compiled only once.
//
// A tile is a matrix with a row for each sample. Unless a comment says otherwise, matrices have aligned rows that are
// padded to whole cache lines: a kernel may read the padding, which holds anything, and overwrite it.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "backends/cpu/storage.hpp"
#include "model/layout.hpp"
#include "model/training_plan.hpp"

namespace minidxnn::cpu {

/// The most samples in a tile. At width 64 a layer's input and output together fill a 32 KiB cache.
inline constexpr int kTile = 64;

/// Memory that will be needed soon. Products fetch it a few lines at a time, which hides the wait behind arithmetic.
struct Lookahead {
  struct Range {
    const float* data = nullptr;
    std::size_t size = 0;
  };
  std::array<Range, 2> ranges;
};

/// What becomes of a product's element p before it is stored.
enum class Finish {
  Store,
  Relu,
  LeakyRelu,
  Add,                  ///< p + operand
  Multiply,             ///< p * operand
  TimesReluSlope,       ///< p * the slope of the activation whose result is the operand.
  TimesLeakyReluSlope,  ///< Likewise.
};

/// result = finish(bias + left * right). Rows may be rounded up to a multiple of 4, for which `left`, `operand`
/// and `result` must have room.
struct Product {
  int rows = 0;
  int columns = 0;
  int depth = 0;
  ConstRows left;  ///< Element (row, k) is left[row][k * leftStep], so this may be a transpose.
  std::size_t leftStep = 1;
  /// `left` has been through a ReLU or its slope, so its zeros may be worth skipping.
  bool leftHasZeros = false;
  ConstRows right;
  const float* bias = nullptr;  ///< One for each column, or null.
  Finish finish = Finish::Store;
  float leakySlope = 0;
  ConstRows operand;
  Rows result;
};

/// A layer's tiles in a second-order pass, where a tangent is a value's derivative along the pass's direction.
struct DualTiles {
  Rows values;
  Rows tangents;
  Rows slopes;  ///< Of the activation.
  Rows bends;   ///< The tangents of the slopes.
  int rows = 0;
  int columns = 0;
};

struct LossTerms {
  LossKind kind = LossKind::L2;
  float constant = 0;
  const float* shares = nullptr;  ///< What each output counts for in the loss: one padded row.
};

/// An optimizer step of a run of parameters. Its arrays need no alignment or padding.
struct Update {
  OptimizerKind kind = OptimizerKind::Sgd;
  formulas::OptimizerRates<float> rates{};
  bool sparse = false;
  int topCode = 0;  ///< 0 unless they are quantised latents.
  float reach = 0;
  std::size_t count = 0;
  const float* gradients = nullptr;
  float* values = nullptr;
  float* moment1 = nullptr;
  float* moment2 = nullptr;
};

/// The model's inputs for a tile, as the caller has them.
struct Samples {
  const float* inputs = nullptr;
  int count = 0;
  int width = 0;
  /// Null, or laid out as the inputs. An encoding's kernel then works on its derivative along them.
  const float* directions = nullptr;

  Samples undirected() const { return {inputs, count, width}; }
  /// Copies one number of each sample from the inputs or the directions.
  void gather(const float* from, int input, float* to) const {
    for (int s = 0; s < count; ++s) to[s] = from[s * width + input];
  }
};

/// A run of the encoding's parameters: whole entries of one grid level, or whole rows of cells of one latent grid.
struct TableSegment {
  std::size_t part = 0;  ///< The grid or the latent grid.
  std::size_t first = 0;
  std::size_t count = 0;
  std::size_t level = 0;
};

/// Where the first and the last row of cells that a tile read from a latent grid start, among the encoding's
/// parameters.
struct RowsRead {
  std::uint32_t lowest = 0;
  std::uint32_t highest = 0;
};

struct Kernels {
  void (*multiply)(const Product& product, Lookahead& lookahead);
  /// In place. Also stores the activation's slopes, unless their data is null.
  void (*activate)(Activation activation, float parameter, Rows values, Rows slopes, int rows, int columns);
  /// The same for values and their tangents. It stores the slopes and bends.
  void (*activateDuals)(Activation activation, float parameter, const DualTiles& tiles);
  /// Its backward pass, in place: here the values and tangents are the gradients of those.
  void (*dualDeltas)(const DualTiles& tiles);
  /// Returns the loss, and replaces each target by dL/d(output).
  float (*loss)(const LossTerms& terms, ConstRows outputs, Rows targets, int rows, int columns);
  void (*scale)(Rows values, ConstRows factors, int rows, int columns);
  /// Adds up the rows, in order, and stores or adds the result.
  void (*sumRows)(ConstRows values, int rows, int columns, bool add, float* sums);
  /// Between a tile and an array without padding or alignment, in either direction.
  void (*copyRows)(ConstRows from, Rows to, int rows, int columns);
  /// The sum of the absolute values, which need no padding or alignment.
  float (*magnitude)(const float* values, std::size_t count);
  void (*update)(const Update& update);

  // `tables` are the encoding's parameters, and `sums` a segment's gradients. With latents both have a line to spare at
  // the end. A component reads and writes only its own columns of `encoded` and `gradients`.
  void (*encodeFormula)(const FormulaComponent& component, Samples samples, Rows encoded);
  void (*addFormulaInputGradients)(const FormulaComponent& component, Samples samples, ConstRows gradients,
                                   float* inputGradients);
  void (*encodeGrid)(const GridComponent& grid, const float* tables, Samples samples, Rows encoded);
  void (*addGridInputGradients)(const GridComponent& grid, const float* tables, Samples samples, ConstRows gradients,
                                float* inputGradients);
  /// `gradients` are those of the segment's level alone, without padding. Unless `touched` is null, it gets the place
  /// in `sums` of each corner of each sample; one outside the segment lies past its end.
  void (*scatterGrid)(const GridComponent& grid, const TableSegment& segment, Samples samples, const float* gradients,
                      float* sums, unsigned* touched);
  /// With a `phase`, it reads the latents as training sees them. Sets a RowsRead for each grid, unless that is null.
  /// The tile needs a line to spare in each row.
  void (*encodeLatents)(const LatentComponent& layout, const float* tables, const LatentPhase* phase, Samples samples,
                        Rows encoded, RowsRead* rowsRead);
  /// Stores a segment's latents as training sees them, at the same place in `seen`.
  void (*perturbLatents)(const LatentComponent& layout, const TableSegment& segment, const float* tables,
                         const LatentPhase& phase, float* seen);
  /// `gradients` need no alignment, and only a line to spare at the end.
  void (*scatterLatents)(const LatentComponent& layout, const TableSegment& segment, Samples samples,
                         ConstRows gradients, float* sums);

  /// Runs independent multiply-adds on registers, and returns the number of operations.
  double (*burnFlops)(int rounds);
};

struct Path {
  std::string_view name;
  const Kernels* kernels;
};

/// The instruction sets that both this build and this processor have, fastest first.
std::vector<Path> supportedPaths();

}  // namespace minidxnn::cpu
