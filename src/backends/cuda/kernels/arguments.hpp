#pragma once

// What the host and the kernels agree on. NVRTC compiles this too, so it includes nothing; include it after the
// formulas.

namespace minidxnn::cuda {

// A matrix is stored as "cores" of 8 x 8 halves, each 128 contiguous bytes, and the cores row by row. Both tensor-core
// instructions read a core, as it is or transposed, without a bank conflict.
constexpr int kCoreSide = 8;
constexpr int kCoreBytes = 128;
// A warp works on strips of 16 samples, and every width is padded with zeros to a multiple of 16.
constexpr int kStripSamples = 16;
constexpr int kWarpSize = 32;

/// The index of element (row, column) in a matrix of cores.
constexpr int coreIndex(int row, int column, int columns) {
  return (row / 8 * (columns / 8) + column / 8) * 64 + row % 8 * 8 + column % 8;
}

/// The tensor cores give each of four lanes two of every eight columns. Within each `group` of 8, 16 or 32 columns we
/// renumber them so that a lane's share lies side by side in memory, and moves in one access. The weights' rows and
/// columns are permuted to match.
constexpr int columnInMemory(int column, int group) {
  const int within = column % group;
  return column - within + within % 8 / 2 * (group / 4) + within / 8 * 2 + within % 2;
}

/// The largest group, up to `limit`, that divides a width.
constexpr int columnGroup(int width, int limit) { return width % limit == 0 ? limit : (width % 16 == 0 ? 16 : 8); }

// Table gradients are summed as integers, which gives the same sum in any order. A scaled fp16 gradient is below 2^16,
// so 2^27 of the largest fit.
constexpr int kFixedPointBits = 20;

/// The state of automatic loss scaling in one step.
struct LossScale {
  float peakGradient;
  float backOff;
  unsigned overflowed;  ///< Set during the step if the loss or a gradient is not finite.
};

/// What one warp saw at the last layer.
struct alignas(8) WarpReport {
  float loss;  ///< Summed, not averaged.
  float peakGradient;
};

struct TrainingTotals {
  double loss;
  long long skippedSteps;
};

/// Where a mip finds one grid's latents.
struct MipTable {
  int cellsX;
  int cellsY;
  unsigned offset;
};

/// Tangents travel in fp16 too, times the power of two that brings the largest direction to just under `scaledPeak`.
struct DirectionScale {
  const LossScale* peak;
  float scaledPeak;
};

/// As in DoubleBackward. The last two arrays may be null.
struct SecondOrderArguments {
  const void* inputDirections;
  const void* valueGradients;
  void* outputDirections;
  DirectionScale direction;
};

/// The order in which a pass takes the batch, unless the pointers are null or the count is 0.
struct SortedSamples {
  unsigned* samples;
  unsigned* count;
};

/// Where a pass through some of a model's layers finds them, and its neighbours' values.
struct SegmentArguments {
  void* below;  ///< The boundary that its first layer reads,
  void* above;  ///< and the one that its last layer writes.
  int firstWeight;
  int firstBias;
  int modelSlots;
};

/// For the kernels that take a batch through the network.
struct PassArguments {
  const void* inputs;
  void* outputs;
  const void* targets;  ///< Or the caller's output gradients.
  void* inputGradients;
  unsigned batch;

  const unsigned short* weights;  ///< As PackedLayout has them.
  const unsigned short* tables;   ///< The encoding's parameters as halves.
  const MipTable* mipTables;      ///< Mip by mip, and grid by grid.
  int imageWidth;
  int imageHeight;
  int mips;

  const float* lossWeights;  ///< In the kernels' column order; 0 for padding.
  float lossConstant;
  LossScale* scale;
  WarpReport* reports;        ///< One for each warp of the launch.
  float* partialGradients;    ///< Several sums, each laid out as the weights are.
  long long* tableGradients;  ///< Null if they are not wanted.

  void* scratch;
  unsigned planeLength;  ///< Of the planes in `scratch` that gatherLevel writes, or scatterLevel reads.
  bool continues;        ///< Whether this launch adds to an earlier one's reports and partial gradients.
  unsigned sparseBatch;  ///< The whole batch of a step that moves only the table entries with a gradient; else 0.

  SortedSamples sorted;
  SecondOrderArguments secondOrder;
  SegmentArguments segment;

  // Of a streamed training pass.
  void* records;
  unsigned short* transposedWeights;  ///< Each matrix in the slots that it has in `weights`.
};

constexpr int kLevelThreads = 1024;
constexpr int kScatterRun = 8;                    ///< Successive samples that one thread of scatterLevel takes.
constexpr unsigned kCachedLevelBytes = 32 << 10;  ///< A level this small stays in the L1 cache.

constexpr int kSortThreads = 512;

struct alignas(8) PlaceInBin {
  unsigned bin;
  unsigned rank;
};

struct SortArguments {
  unsigned binsAlongX;
  unsigned binsAcross;  ///< Along each other axis.
  unsigned* bins;       ///< Their counts, from zero; and later their starts in the list.
  PlaceInBin* places;   ///< One for each sample.
  SortedSamples sorted;
};

constexpr int kMaxLatentGrids = 8;

/// How training sees the latents in a step. No grids means that the tables are read as they are.
struct LatentView {
  int grids;
  unsigned ends[kMaxLatentGrids];
  float topCodes[kMaxLatentGrids];
  unsigned key;
  float noise;
  float reach;
};

// The kernels below give their first blocks to the layers, and the rest to the tables.
constexpr int kParameterThreads = 512;

/// The packed slots that each of the former takes. Its threads share out those slots' partial sums, so a small model
/// has all of them in flight at once, and a large one needs only a wave or two of blocks.
constexpr unsigned log2SlotsPerBlock(unsigned slots) {
  unsigned log2 = 5;
  while (1U << log2 < kParameterThreads && slots > 400U << log2) ++log2;
  return log2;
}

/// A model's parameters in fp32, and the fp16 copy that passes read.
struct ParameterArguments {
  float* parameters;
  const int* parameterOfSlot;  ///< -1 for padding.
  unsigned short* weights;
  unsigned short* tables;
  unsigned slots;
  unsigned log2SlotsPerBlock;
  unsigned firstTableParameter;
  unsigned tableSize;
  LatentView view;

  constexpr unsigned layerBlocks() const { return ((slots - 1) >> log2SlotsPerBlock) + 1; }
};

/// What a backward pass has left.
struct GradientArguments {
  const float* partialGradients;
  int partials;
  long long* tableGradients;  ///< Zeroed as they are read.
  const WarpReport* reports;
  int reportCount;
  LossScale* scale;
};

struct OptimizerArguments {
  int kind;
  bool sparse;
  formulas::OptimizerRates<float> layerRates;
  formulas::OptimizerRates<float> tableRates;
  float reach;  ///< Of this step; ParameterArguments::view is the next one's.
  float mean;   ///< 1 / (samples * outputs).
  float* moment1;
  float* moment2;
  LossScale* nextScale;
  TrainingTotals* totals;
};

/// For the kernels of slice_scatter.cu, which explains them.
struct SliceArguments {
  void* notes;
  unsigned short* starts;
  unsigned* marks;
  long long* sums;
  unsigned tiles;
  int firstLevel;
};

enum class SliceUse {
  Keep,     ///< The sums go to global memory, because more of the batch follows.
  Collect,  ///< The gradients take the place of the model's parameters.
  Update,
};

/// What becomes of the slices' sums.
struct SliceResults {
  SliceUse use;
  const LossScale* scale;
  ParameterArguments model;
  OptimizerArguments optimizer;
};

struct DrawArguments {
  formulas::TexelDraw draw;
  const unsigned short* codes;
  const float* scale;
  const float* offset;
  int channels;
  int inputCount;
  float* inputs;
  float* targets;
  unsigned batch;
};

// The product that measures the tensor cores' ceiling.
constexpr int kCeilingWidth = 128;
constexpr int kCeilingStrips = 2;
constexpr int kCeilingThreads = 128;

}  // namespace minidxnn::cuda
