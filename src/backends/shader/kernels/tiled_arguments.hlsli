// What the host and the kernels that train a tiled texture agree on. It needs the names of backends/tiled/rules.hpp.
//
// Three kernels run in turn on blocks of one colour. tiled_inputs.hlsl turns latents into the network's inputs, a row
// of halves for each live one. tiled_network.hlsl replaces each by its gradient. tiled_latents.hlsl moves the latents.

// Of a group in the first and the last, which takes one feature of one block; and in the network's plain path.
static const int kTiledThreads = 128;
// The latents, and the targets, may each fill this many buffers.
static const int kBanks = 4;
static const int kRowBytes = 2 * kBlockTexels;

// The network multiplies square tiles. A group takes a batch of texels, and on the wave path it has a few waves.
static const int kPlainTile = 4;
#define TILED_BATCH(tile) ((tile) == kPlainTile ? 64 : 32)
#define TILED_WAVES(tile) ((tile) == 32 ? 2 : 4)

// A batch has rows for the second layer, the inputs, the first layer and the outputs, each padded to whole tiles. So a
// product reads rows that follow each other. A neuron's value gives way to its gradient.
static const int kMaxRows = 192;

struct RowCounts {
  int second;
  int inputs;
  int first;
  int outputs;
};

struct Product {
  int firstRow;  // Of its result.
  int rows;
  int firstSource;
  int depth;
  int firstWeight;  // They go tile by tile.
};

// The products are the layers forwards, and then the gradients of the second layer, the first and the inputs.
static const int kLayers = 3;
static const int kProducts = 2 * kLayers;

inline Product productAfter(Product before, int firstRow, int rows, int firstSource, int depth) {
  const Product product = {firstRow, rows, firstSource, depth, before.firstWeight + before.rows * before.depth};
  return product;
}

inline Product productOf(RowCounts rows, int index) {
  const int firstAt = rows.second + rows.inputs;
  const int outputsAt = firstAt + rows.first;
  Product product = {firstAt, rows.first, rows.second, rows.inputs, 0};
  if (index >= 1) product = productAfter(product, 0, rows.second, firstAt, rows.first);
  if (index >= 2) product = productAfter(product, outputsAt, rows.outputs, 0, firstAt);
  if (index >= 3) product = productAfter(product, 0, rows.second, outputsAt, rows.outputs);
  if (index >= 4) product = productAfter(product, firstAt, rows.first, 0, rows.second);
  if (index >= 5) product = productAfter(product, rows.second, rows.inputs, firstAt, rows.first + rows.outputs);
  return product;
}

// Where a weight's gradient is summed. Neighbouring lanes must add to neighbouring words, which a GPU's cache takes
// together. On the wave path each lane holds four neighbours in a row, so those lie a quarter of a tile apart.
inline uint gradientIndex(Product product, uint row, uint column, uint tile) {
  if (tile == kPlainTile) return product.firstWeight + row * product.depth + column;
  const uint tileStart = product.firstWeight + row / tile * tile * product.depth + column / tile * tile * tile;
  return tileStart + (column % 4 * tile + row % tile) * (tile / 4) + column % tile / 4;
}

// One level of one mip.
struct LevelPlace {
  int across;  // In places.
  int down;
  int features;
  uint firstGroup;
  uint firstLatent;
};

struct BlockPlace {
  int x;
  int y;
  int mip;
  int colour;
  int width;  // From its corner to the end of the mip.
  int height;
  uint firstTarget;  // In pairs.
};

// The buffer of places has each mip's levels, and then the blocks.
static const uint kBlocksAt = kMaxMips * kLevels * sizeof(LevelPlace);

// That of a step has a Step, and a bias for each row.
static const uint kTapScalesAt = sizeof(Phase) + 16;
static const uint kOutputScalesAt = kTapScalesAt + 8 * kTapFeatures;
static const uint kMipSettingsAt = kOutputScalesAt + kPlanes * sizeof(OutputScale);
static const uint kShrinksAt = 4 * kLevels * kPlanes;  // Within a MipSettings, as is the next.
static const uint kLossWeightsAt = 2 * kShrinksAt;
static const uint kBiasesAt = kMipSettingsAt + kMaxMips * sizeof(MipSettings);

// That of the sums has each row's highest value as a float; sums of 64 bits for each mip and plane, of which the first
// are the gains'; and the gradients of the rows' biases and of the weights.
static const int kErrorSum = kLevels;
static const int kBitSum = kLevels + 1;
static const int kSumsPerPlane = kLevels + 2;
static const uint kPlaneSumsAt = 4 * kMaxRows;
static const uint kBiasSumsAt = kPlaneSumsAt + 8 * kMaxMips * kPlanes * kSumsPerPlane;
static const uint kWeightSumsAt = kBiasSumsAt + 4 * kMaxRows;

inline uint planeSumAt(int mip, int plane, int sum) {
  return kPlaneSumsAt + 8 * ((mip * kPlanes + plane) * kSumsPerPlane + sum);
}

struct TiledArguments {
  RowCounts rows;  // It fills the first 16 bytes, so every target lays out the rest alike.
  uint firstBlock;
  int planes;
  int inputs;  // The live ones.
  int outputs;
  uint liveLow;
  uint liveHigh;
  uint bankShift;  // A full bank has 2 to this power words.
  int clampsPlanes;
  int rounds;
  int measures;
  int bandsPerGradient;
};
