#include "backends/cuda/stream_plan.hpp"

#include <algorithm>
#include <array>
#include <tuple>

#include "minidxnn/error.hpp"
#include "support/rounding.hpp"

namespace minidxnn::cuda {
namespace {

// What there is to tune. On Hopper, no other block, chunk or ring that was timed gained more than a tenth.

struct BlockShape {
  int warps;
  int strips;
};
/// In order of preference. All of a block's samples share each copy of the weights from the L2 cache, which on an H100
/// keeps up with the tensor cores from about 192 samples on. With mma.sync two strips also share each load of them.
constexpr std::array<BlockShape, 7> kWgmmaBlocks{{{16, 1}, {12, 1}, {8, 1}, {4, 1}, {12, 2}, {8, 2}, {4, 2}}};
constexpr std::array<BlockShape, 7> kMmaBlocks{{{12, 2}, {8, 2}, {16, 1}, {12, 1}, {8, 1}, {4, 2}, {4, 1}}};
/// The most weights in a chunk, in order of preference. Each chunk costs a wait; the last size holds 16 rows of any
/// layer.
constexpr std::array kChunkBytes{32 << 10, 16 << 10};
/// The most registers for a chunk's sums.
constexpr int kChunkRegisters = 32;
/// More would take on-chip memory from the L1 cache, which tables need.
constexpr int kMostWeightStages = 5;
/// For addresses, the ring's state and temporaries; more in training, and more with mma.sync.
constexpr int kOtherRegisters = 32;
constexpr int kTrainingRegisters = 8;
constexpr int kMmaRegisters = 8;
/// The most tiles of 16 x 16 weight gradients that a warp sums, at 8 registers each.
constexpr int kMostGradientTiles = 16;
/// Records come in groups of 64 rows if the ring then has this many stages, and otherwise of 32.
constexpr int kFewestRecordStages = 4;

static_assert(2 * 4 * kChunkRegisters <= kChunkBiasBytes, "a stage must hold the biases of the largest chunk");

class StreamPlanner {
 public:
  StreamPlanner(const ModelLayout& model, const PackedLayout& packed, const PassKind& kind, const GpuLimits& limits)
      : model_(model),
        packed_(packed),
        layers_(packed.layers),
        kind_(kind),
        limits_(limits),
        piecewiseLinear_(isPiecewiseLinear(model.config.hiddenActivation)),
        toInput_(backpropagatesToInput(model, packed, kind)) {}

  KernelPlan plan() const {
    // A ring of two stages leaves a copy little time, so every block is first tried with more.
    for (const int fewestStages : {3, 2}) {
      for (const BlockShape& block : limits_.wgmma ? kWgmmaBlocks : kMmaBlocks) {
        if (block.strips < kind_.fewestStrips()) continue;
        const bool fits = registers(block.strips) <= registersPerThread(block.warps);
        if (!fits && (block.warps > 8 || block.strips > kind_.fewestStrips()))
          continue;  // The others have all there are.
        for (const int chunkBytes : kChunkBytes) {
          KernelPlan plan = planOf(block, chunkBytes);
          if (plan.stream->weightRing.stages < fewestStages) continue;
          if (kind_.trains()) planTraining(*plan.stream, !fits);
          return plan;
        }
      }
    }
    throw DeviceError("the GPU has too little shared memory for this model; use the cpu device");
  }

 private:
  int inputColumns() const { return layers_[0].columns; }
  int skipLayer() const { return model_.config.skipLayer; }

  /// What a thread needs to keep both sides of every product in registers. Four halves of a strip's row make one.
  int registers(int strips) const {
    int widest = 2 * inputColumns();
    for (int index = 0; index < std::ssize(layers_); ++index) {
      const PackedLayer& layer = layers_[index];
      const int held = !kind_.trains() && index > 0 && index < skipLayer() ? inputColumns() : 0;
      widest = std::max(widest, held + layer.columns + layer.rows * (model_.isLast(index) ? 2 : 1));
    }
    if (kind_.trains()) widest = std::max(widest, 4 * layers_.back().rows);
    if (toInput_) widest = std::max(widest, std::max(layers_[0].rows, layers_[skipLayer()].rows) + 2 * inputColumns());
    // What ptxas was seen to add for a chunk's sums in fp32, and in training for their slopes.
    const int chunk = piecewiseLinear_ ? 0 : (kind_.trains() ? kChunkRegisters : kChunkRegisters / 2);
    return strips * widest / 4 + chunk + kOtherRegisters + (kind_.trains() ? kTrainingRegisters : 0) +
           (limits_.wgmma ? 0 : kMmaRegisters);
  }

  /// In the order in which the kernels take them.
  std::vector<StreamedProduct> products(int strips, int chunkBytes) const {
    std::vector<StreamedProduct> all;
    const auto add = [&](bool transposed, int weights, int biases, int rows, int depth, bool isHidden) {
      const int inRegisters = kChunkRegisters * (isHidden && piecewiseLinear_ ? 4 : 2) / strips;
      const int chunks = divideUp(rows, std::min(inRegisters, chunkBytes / (2 * depth) / 16 * 16));
      all.push_back({transposed, weights, biases, rows, depth, roundUp(divideUp(rows, chunks), 16)});
    };
    for (std::size_t index = 0; index < layers_.size(); ++index) {
      const auto [rows, columns, weights, biases] = layers_[index];
      add(false, weights, biases, rows, columns, !model_.isLast(index));
    }
    for (std::size_t index = layers_.size() - 1; kind_.trains() && index > 0; --index) {
      add(true, layers_[index].weights, 0, layers_[index - 1].rows, layers_[index].rows, true);
    }
    if (toInput_) add(true, layers_[0].weights, 0, inputColumns(), layers_[0].rows, false);
    if (toInput_ && skipLayer() > 0) {
      const PackedLayer& skip = layers_[skipLayer()];
      add(true, skip.weights + (skip.columns - inputColumns()) * skip.rows, 0, inputColumns(), skip.rows, false);
    }
    return all;
  }

  /// Shared memory has the ring, with as many stages as fit, and then the encoding's slot.
  KernelPlan planOf(BlockShape block, int chunkBytes) const {
    KernelPlan plan = startPlan(model_, packed_, kind_, limits_, block.warps, block.strips);
    plan.shrinksBlocks = true;
    StreamPlan stream{.products = products(block.strips, chunkBytes), .layerRecords = std::vector<int>(layers_.size())};
    const int stride = readsInputsDirectly(model_.encoding) ? 0 : inputColumns() / kCoreSide * kCoreBytes;
    const int stagedBytes = plan.teamRows() / kCoreSide * stride;
    int stageBytes = 0;
    for (const StreamedProduct& product : stream.products) {
      stageBytes = std::max(stageBytes, kChunkBiasBytes + 2 * product.chunkRows * product.depth);
    }
    stream.weightRing = ringOf(stageBytes, kMostWeightStages, stagedBytes);
    plan.slots = {{stream.weightRing.bytes(), stride}};
    plan.sharedBytes = stream.weightRing.bytes() + stagedBytes;
    plan.stream = std::move(stream);
    return plan;
  }

  RingShape ringOf(int stageBytes, int mostStages, int otherBytes = 0) const {
    return {std::min(mostStages, (limits_.sharedBytesPerBlock - otherBytes - kRingHeaderBytes) / stageBytes),
            stageBytes};
  }

  /// The tiles of 16 x 16 that a warp has down and across.
  static std::pair<int, int> warpTiles(const GradientTile& tile) {
    return {divideUp(tile.rows / 16, tile.warpsDown), divideUp(tile.columns / 16, kGradientWarps / tile.warpsDown)};
  }

  /// With the fewest products for each warp, and then the fewest loads.
  static GradientTile arranged(int rows, int columns) {
    const auto cost = [&](int warpsDown) {
      const auto [down, across] = warpTiles({rows, columns, warpsDown});
      return std::tuple{down * across, down + across, down};
    };
    static_assert(kGradientWarps == 8, "these are its factors");
    return {rows, columns, std::min({1, 2, 4, 8}, [&](int a, int b) { return cost(a) < cost(b); })};
  }

  /// Adds `job` for so many rows and columns, or its halves if it is too large for a block's registers.
  static void addJobs(StreamPlan& stream, GradientJob job, int rows, int columns) {
    const GradientTile tile = arranged(rows, columns);
    if (const auto [down, across] = warpTiles(tile); down * across > kMostGradientTiles) {
      const int upper = roundUp(rows / 2, 16);
      addJobs(stream, job, upper, columns);
      job.deltaRecord += upper;
      job.weights += upper * job.layerColumns;
      if (job.biases >= 0) job.biases += upper;
      addJobs(stream, job, rows - upper, columns);
      return;
    }
    const auto known = std::ranges::find_if(
        stream.tiles, [&](const GradientTile& each) { return each.rows == rows && each.columns == columns; });
    job.tile = static_cast<int>(known - stream.tiles.begin());
    if (known == stream.tiles.end()) stream.tiles.push_back(tile);
    stream.jobs.push_back(job);
  }

  void planTraining(StreamPlan& stream, bool rereadsRecords) const {
    stream.rereadsRecords = rereadsRecords;
    stream.recordColumns = inputColumns();
    int inputRecord = 0;
    for (int index = 0; index < std::ssize(layers_); ++index) {
      const auto [rows, columns, weights, biases] = layers_[index];
      const int record = stream.recordColumns;
      stream.layerRecords[index] = record;
      stream.recordColumns += model_.isLast(index) ? rows : 2 * rows + (piecewiseLinear_ ? kSignColumns : 0);

      const int chained = index == 0 ? columns : layers_[index - 1].rows;
      addJobs(stream, {0, record, inputRecord, weights, columns, model_.config.bias ? biases : -1}, rows, chained);
      if (chained < columns) {
        addJobs(stream, {0, record, 0, weights + coreIndex(0, chained, columns), columns, -1}, rows, inputColumns());
      }
      inputRecord = record + rows;
    }

    int widest = 0;
    for (const GradientTile& tile : stream.tiles) widest = std::max(widest, tile.rows + tile.columns);
    stream.groupRows = ringOf(2 * 64 * widest, kMostRingStages).stages >= kFewestRecordStages ? 64 : 32;
    stream.recordRing = ringOf(2 * stream.groupRows * widest, kMostRingStages);
  }

  const ModelLayout& model_;
  const PackedLayout& packed_;
  const std::vector<PackedLayer>& layers_;
  PassKind kind_;
  GpuLimits limits_;
  bool piecewiseLinear_;
  bool toInput_;
};

}  // namespace

KernelPlan planStreamedKernel(const ModelLayout& model, const PackedLayout& packed, const PassKind& kind,
                              const GpuLimits& limits) {
  return StreamPlanner(model, packed, kind, limits).plan();
}

}  // namespace minidxnn::cuda
