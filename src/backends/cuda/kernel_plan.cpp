#include "backends/cuda/kernel_plan.hpp"

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "backends/cuda/sample_sort.hpp"
#include "backends/cuda/stream_plan.hpp"
#include "support/rounding.hpp"

namespace minidxnn::cuda {
namespace {

constexpr int kRegistersPerMultiprocessor = 65536;
constexpr int kMaxRegisters = 255;
constexpr int kReservedSharedBytes = 1024;            // By the driver, for each block.
constexpr std::size_t kCachedTableBytes = 256 << 10;  // Smaller tables mostly stay in the L1 cache.

class Planner {
 public:
  Planner(const ModelLayout& model, const PackedLayout& packed, const PassKind& kind, const GpuLimits& limits)
      : model_(model),
        packed_(packed),
        layers_(packed.layers),
        weightBytes_(packed.slots * 2),
        kind_(kind),
        limits_(limits),
        encoded_(!readsInputsDirectly(model.encoding)),
        piecewiseLinear_(isPiecewiseLinear(model.config.hiddenActivation)),
        backpropagatesToInput_(backpropagatesToInput(model, kind)) {}

  KernelPlan plan() const {
    std::optional<KernelPlan> fused;
    // No wgmma is wider than this, and a skip layer may be.
    const bool narrow = layers_[model_.config.skipLayer].columns <= kMaxWidth;
    if (layers_.size() <= kMaxUnrolledLayers && narrow) fused = kind_.trains() ? fusedTraining() : fusedInference();
    KernelPlan plan = fused ? *fused : planStreamedKernel(model_, packed_, kind_, limits_);
    addLevelKernels(plan);
    return plan;
  }

 private:
  KernelPlan start(int strips, int teamWarps) const {
    return {.wgmma = limits_.wgmma,
            .strips = strips,
            .secondOrder = kind_.secondOrder(),
            .blockWarps = teamWarps,
            .teamWarps = teamWarps,
            .layers = std::vector<LayerPlan>(layers_.size()),
            .backpropagatesToInput = backpropagatesToInput_};
  }

  /// `withOnes` leaves a core free before each eight samples.
  static SharedSlot addSlot(KernelPlan& plan, int columns, bool withOnes = false) {
    const int front = withOnes ? kCoreBytes : 0;
    const SharedSlot slot{plan.teamBytes + front, front + columns / kCoreSide * kCoreBytes};
    plan.teamBytes += plan.teamRows() / kCoreSide * slot.stride;
    return slot;
  }

  int fewestStrips() const { return kind_.secondOrder() ? 2 : 1; }
  int stagedColumns() const { return encoded_ ? layers_[0].columns : 0; }

  /// The registers that a thread needs to take `strips` through the layers. Four halves of a strip's row make one.
  int passRegisters(int strips) const {
    const int hiddenSum = piecewiseLinear_ ? 1 : 2;
    int widest = 0;
    for (std::size_t index = 0; index < layers_.size(); ++index) {
      const auto [rows, columns, weights, biases] = layers_[index];
      // Below the skip layer, inference holds the encoded input, and the backward pass that layer's share of its
      // gradient.
      const int skipped = std::cmp_less(index, model_.config.skipLayer) ? layers_[0].columns : 0;
      const int held = kind_.trains() || index == 0 ? 0 : skipped;
      const int heldBack = backpropagatesToInput_ ? skipped * hiddenSum : 0;
      widest = std::max(widest, held + columns + rows * (model_.isLast(index) ? 2 : hiddenSum));
      if (index > 0 && kind_.trains()) widest = std::max(widest, heldBack + rows + columns * hiddenSum);
      if (index == 0 && backpropagatesToInput_) widest = std::max(widest, heldBack + rows + columns * 2);
    }
    const auto loaded = [](int count, DataType type) {
      return roundUp(count, kCoreSide) * static_cast<int>(sizeOf(type)) / 8;
    };
    const int inputs = encoded_ ? 2 * model_.config.inputs : loaded(model_.config.inputs, kind_.inputType);
    const int targets = kind_.trains() ? loaded(model_.config.outputs, kind_.outputType) : 0;
    // Addresses, loop counters and temporaries, as ptxas was seen to use them.
    const int overhead = 24 + (encoded_ ? (kind_.trains() ? 16 : 12) : 0) + (limits_.wgmma ? 0 : 8);
    return strips * (widest / 4 + std::max(inputs, targets)) + overhead;
  }

  std::optional<KernelPlan> fusedInference() const {
    // With mma.sync two strips share each load of the weights. wgmma shares it anyway, and gains more from more warps.
    const int strips = !limits_.wgmma && passRegisters(2) <= registersPerThread(8) ? 2 : 1;
    // Tables need the on-chip memory as their cache, so they leave room for one copy of the weights only.
    const bool oneBlock = model_.encoding.parameterCount > 0;
    for (const int warps : {28, 24, 16, 12, 8, 4}) {
      if (warps > 24 && !oneBlock) continue;  // Only the wait for a table gains from so many.
      if (warps > 2 * kWarpgroup && registersPerThread(warps) < passRegisters(strips)) continue;
      for (int blockWarps = oneBlock ? warps : std::min(warps, 2 * kWarpgroup); blockWarps <= warps;
           blockWarps += kWarpgroup) {
        if (warps % blockWarps != 0) continue;
        KernelPlan plan = start(strips, blockWarps);
        plan.blocksPerMultiprocessor = warps / blockWarps;
        plan.slots = {addSlot(plan, stagedColumns())};
        plan.sharedBytes = weightBytes_ + plan.teamBytes;
        if (plan.blocksPerMultiprocessor * (plan.sharedBytes + kReservedSharedBytes) <=
            limits_.sharedBytesPerMultiprocessor) {
          return plan;
        }
      }
    }
    return std::nullopt;
  }

  /// Shares a layer's gradient out among a team, and returns the registers that this takes of each thread.
  int shareGradient(const PackedLayer& layer, int teamWarps, LayerPlan& plan) const {
    const int rowTiles = layer.rows / 16;
    const int columnTiles = layer.columns / 16;
    const int biasCores = model_.config.bias ? 1 : 0;
    std::optional<std::tuple<bool, int, int>> best;
    for (int down = 1; down <= teamWarps; down *= 2) {
      const int across = teamWarps / down;
      const int tilesDown = divideUp(rowTiles, down);
      const int tilesAcross = divideUp(columnTiles, across);
      const int cores = 2 * tilesAcross + biasCores;
      const bool wgmma = limits_.wgmma && down % kWarpgroup == 0 && rowTiles % down == 0 && columnTiles % across == 0 &&
                         cores * kCoreSide <= kMaxWidth;
      // wgmma if it can be had, then the fewest registers, then the fewest loads.
      const std::tuple cost{!wgmma, 4 * tilesDown * cores, tilesDown + tilesAcross};
      if (best && *best <= cost) continue;
      best = cost;
      plan.warpsDown = down;
      plan.wgmmaGradient = wgmma;
    }
    return std::get<1>(*best);
  }

  void addTrainingSlots(KernelPlan& plan) const {
    plan.keepsLastSlopes = layers_.back().columns + layers_.back().rows <= 96;
    for (std::size_t slot = 0; slot < layers_.size() + 2; ++slot) {
      const bool holdsInputs = slot < layers_.size();
      int columns = holdsInputs ? layers_[slot].columns : 0;
      if (slot >= 2) columns = std::max(columns, layers_[slot - 2].rows);
      if (slot == 1 && backpropagatesToInput_) columns = std::max(columns, stagedColumns());
      plan.slots.push_back(
          addSlot(plan, columns, holdsInputs && model_.config.bias && plan.layers[slot].wgmmaGradient));
    }
    for (std::size_t index = 0; !piecewiseLinear_ && !model_.isLast(index); ++index) {
      if (!plan.keepsLastSlopes || !model_.isLast(index + 1))
        plan.layers[index].slopes = addSlot(plan, layers_[index].rows);
    }
  }

  /// As many teams of this shape as fit, if that is at least `fewestTeams`.
  std::optional<KernelPlan> teamsOf(int teamWarps, int strips, int fewestTeams) const {
    KernelPlan plan = start(strips, teamWarps);
    int registers = passRegisters(strips);
    for (std::size_t index = 0; index < layers_.size(); ++index) {
      registers += shareGradient(layers_[index], teamWarps, plan.layers[index]);
    }
    addTrainingSlots(plan);

    for (int teams = 16 / teamWarps; teams >= fewestTeams; --teams) {
      plan.blockWarps = teams * teamWarps;
      // Several teams end by adding up their gradients in fp32 there.
      plan.sharedBytes = std::max(weightBytes_ + teams * plan.teamBytes, teams > 1 ? teams * 2 * weightBytes_ : 0);
      // The last resort may spill a little: that costs less than the records of a streamed pass.
      const int allowed = registersPerThread(plan.blockWarps) + (teams == 1 ? 32 : 0);
      if (registers <= allowed && plan.sharedBytes <= limits_.sharedBytesPerBlock) return plan;
    }
    return std::nullopt;
  }

  std::optional<KernelPlan> fusedTraining() const {
    // Teams wait at barriers, so several small ones keep the tensor cores busier than one large one.
    if (auto plan = teamsOf(kWarpgroup, 2, 2); plan && !limits_.wgmma) return plan;
    if (auto plan = teamsOf(kWarpgroup, fewestStrips(), 2)) return plan;
    if (auto plan = teamsOf(2 * kWarpgroup, fewestStrips(), 1)) return plan;
    return teamsOf(kWarpgroup, fewestStrips(), 1);
  }

  /// What the largest level of the model's one grid takes; or 0 if that is more than a block's shared memory, or
  /// there is not exactly one.
  int levelBytes(std::size_t entryBytes) const {
    if (model_.encoding.grids.size() != 1) return 0;
    std::size_t bytes = 0;
    for (const GridLevel& level : model_.encoding.grids[0].levels) bytes = std::max(bytes, level.entries * entryBytes);
    const auto room = static_cast<std::size_t>(limits_.sharedBytesPerBlock - kReservedSharedBytes);
    return bytes <= room ? static_cast<int>(bytes) : 0;
  }

  void addLevelKernels(KernelPlan& plan) const {
    const EncodingLayout& encoding = model_.encoding;
    if (kind_.trains()) {
      if (!kind_.secondOrder()) plan.levelScatterBytes = levelBytes(sizeof(int));
    } else if (encoding.formulas.empty() && encoding.grids.size() == 1 && encoding.grids[0].features % 2 == 0 &&
               encoding.parameterCount * 2 > kCachedTableBytes) {
      plan.levelGatherBytes = levelBytes(encoding.grids[0].features * 2);
    }
  }

  const ModelLayout& model_;
  const PackedLayout& packed_;
  const std::vector<PackedLayer>& layers_;
  int weightBytes_;
  PassKind kind_;
  GpuLimits limits_;
  bool encoded_;
  bool piecewiseLinear_;
  bool backpropagatesToInput_;
};

/// Gives the model's one grid kernels of its own, where its levels are too large for gatherLevel or scatterLevel.
void planLargeGrid(const GridComponent& grid, const PassKind& kind, const GpuLimits& limits, KernelPlan& plan) {
  if (!kind.trains()) {
    plan.sortsSamples = plan.levelGatherBytes == 0 && repaysSorting(grid, kMostToSort);
  } else if (!kind.secondOrder() && plan.levelScatterBytes == 0 && grid.levels.size() > 1) {
    plan.scattersLargeGrid = true;
    plan.levelScatterBytes = limits.sharedBytesPerBlock - kReservedSharedBytes;
  }
}

}  // namespace

int registersPerThread(int warps) {
  return std::min(kMaxRegisters, kRegistersPerMultiprocessor / (warps * kWarpSize) / 8 * 8);
}

bool backpropagatesToInput(const ModelLayout& model, const PassKind& kind) {
  return kind.trains() && (kind.inputGradients || model.encoding.parameterCount > 0);
}

KernelPlan planKernel(const ModelLayout& model, const PackedLayout& packed, const PassKind& kind,
                      const GpuLimits& limits) {
  KernelPlan plan = Planner(model, packed, kind, limits).plan();
  if (model.encoding.grids.size() == 1) planLargeGrid(model.encoding.grids[0], kind, limits, plan);
  return plan;
}

}  // namespace minidxnn::cuda
