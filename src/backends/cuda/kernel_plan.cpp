#include "backends/cuda/kernel_plan.hpp"

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "backends/cuda/grid_scatter.hpp"
#include "backends/cuda/sample_sort.hpp"
#include "backends/cuda/stream_plan.hpp"
#include "support/rounding.hpp"

namespace minidxnn::cuda {
namespace {

constexpr int kRegistersPerMultiprocessor = 65536;
constexpr int kMaxRegisters = 255;
constexpr int kReservedSharedBytes = 1024;            // By the driver, for each block.
constexpr std::size_t kCachedTableBytes = 256 << 10;  // Smaller tables mostly stay in the L1 cache.
constexpr int kFewestWgmmaRows = 32;                  // Of a gradient, which wgmma pads to a multiple of 64.

class Planner {
 public:
  Planner(const ModelLayout& model, const PackedLayout& packed, const PassKind& kind, const GpuLimits& limits)
      : model_(model),
        packed_(packed),
        layers_(packed.layers),
        weightBytes_(packed.slots * 2),
        kind_(kind),
        limits_(limits),
        encoded_(!packed.startsInside() && !readsInputsDirectly(model.encoding)),
        piecewiseLinear_(isPiecewiseLinear(model.config.hiddenActivation)),
        backpropagatesToInput_(backpropagatesToInput(model, packed, kind)) {}

  std::optional<KernelPlan> fused() const {
    // No wgmma is wider than this, and a skip layer may be.
    const bool narrow = layers_[model_.config.skipLayer].columns <= kMaxWidth;
    if (layers_.size() > kMaxUnrolledLayers || !narrow) return std::nullopt;
    return kind_.trains() ? fusedTraining() : fusedInference();
  }

 private:
  /// `withOnes` leaves a core free before each eight samples.
  static SharedSlot addSlot(KernelPlan& plan, int columns, bool withOnes = false) {
    const int front = withOnes ? kCoreBytes : 0;
    const SharedSlot slot{plan.teamBytes + front, front + columns / kCoreSide * kCoreBytes};
    plan.teamBytes += plan.teamRows() / kCoreSide * slot.stride;
    return slot;
  }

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
      widest = std::max(widest, held + columns + rows * (packed_.givesOutputs(index) ? 2 : hiddenSum));
      const bool readsInput = index == 0 && !packed_.startsInside();
      if (readsInput ? backpropagatesToInput_ : kind_.trains()) {
        widest = std::max(widest, heldBack + rows + columns * (readsInput ? 2 : hiddenSum));
      }
    }
    const auto loaded = [](int count, DataType type) {
      return roundUp(count, kCoreSide) * static_cast<int>(sizeOf(type)) / 8;
    };
    const int given = encoded_ ? 2 * model_.config.inputs : loaded(model_.config.inputs, kind_.inputType);
    const int inputs = packed_.startsInside() ? layers_[0].columns / 4 : given;
    const int ends = packed_.endsInside ? layers_.back().rows / 4 : loaded(model_.config.outputs, kind_.outputType);
    const int targets = kind_.trains() ? ends : 0;
    // Addresses, loop counters and temporaries, as ptxas was seen to use them.
    const int overhead = 24 + (encoded_ ? (kind_.trains() ? 16 : 12) : 0) + (limits_.wgmma ? 0 : 8);
    return strips * (widest / 4 + std::max(inputs, targets)) + overhead;
  }

  /// Loading the biases for each strip takes a fifth of the shared memory's bandwidth at width 64. A ReLU can add them
  /// from registers at no cost.
  bool holdsBiases(int spareRegisters) const {
    const ModelConfig& config = model_.config;
    if (!limits_.wgmma || !config.bias || config.hiddenActivation != Activation::Relu) return false;
    int registers = 0;
    for (std::size_t index = 0; index < layers_.size(); ++index) {
      if (!packed_.givesOutputs(index)) registers += layers_[index].rows / kCoreSide;
    }
    return registers <= spareRegisters + (encoded_ ? 0 : 8);  // Without an encoding, ptxas leaves so many more.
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
        KernelPlan plan = startPlan(model_, packed_, kind_, limits_, blockWarps, strips);
        plan.shrinksBlocks = oneBlock;
        plan.blocksPerMultiprocessor = warps / blockWarps;
        plan.slots = {addSlot(plan, stagedColumns())};
        plan.sharedBytes = weightBytes_ + plan.teamBytes;
        plan.holdsBiases = holdsBiases(registersPerThread(warps) - passRegisters(strips));
        if (plan.blocksPerMultiprocessor * (plan.sharedBytes + kReservedSharedBytes) <=
            limits_.sharedBytesPerMultiprocessor) {
          return plan;
        }
      }
    }
    return std::nullopt;
  }

  /// Shares a layer's gradient out among a team, and returns the registers that this takes of each thread.
  int shareGradient(const PackedLayer& layer, int teamWarps, bool pads, LayerPlan& plan) const {
    const int rowTiles = layer.rows / 16;
    const int columnTiles = layer.columns / 16;
    const int biasCores = model_.config.bias ? 1 : 0;
    std::optional<std::tuple<bool, int, int>> best;
    for (int down = 1; down <= teamWarps; down *= 2) {
      const int across = teamWarps / down;
      const int tilesDown = divideUp(rowTiles, down);
      const int tilesAcross = divideUp(columnTiles, across);
      const int cores = 2 * tilesAcross + biasCores;
      const bool suits = pads ? layer.rows >= kFewestWgmmaRows : rowTiles % down == 0 && columnTiles % across == 0;
      const bool wgmma = limits_.wgmma && down % kWarpgroup == 0 && suits && cores * kCoreSide <= kMaxWidth;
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
    for (std::size_t index = 0; !piecewiseLinear_ && index + 1 < layers_.size(); ++index) {
      // The last hidden layer's deltas replace its slopes. Another's slot has a later layer's inputs until then.
      const bool isLastHidden = index + 2 == layers_.size();
      plan.layers[index].slopes = isLastHidden ? plan.slots[index + 2] : addSlot(plan, layers_[index].rows);
    }
  }

  /// As many teams of this shape as fit, if that is at least `fewestTeams`. If it `pads`, wgmma also takes gradients
  /// that do not fill its tiles, which costs registers.
  std::optional<KernelPlan> teamsOf(int teamWarps, int strips, int fewestTeams, bool pads) const {
    KernelPlan plan = startPlan(model_, packed_, kind_, limits_, teamWarps, strips);
    int registers = passRegisters(strips);
    for (std::size_t index = 0; index < layers_.size(); ++index) {
      registers += shareGradient(layers_[index], teamWarps, pads, plan.layers[index]);
    }
    addTrainingSlots(plan);
    // wgmma takes whole tiles, and so may read cores past the last slot. Their sums are never used.
    const int overrun = pads ? 2 * teamWarps * kCoreBytes : 0;

    for (int teams = 16 / teamWarps; teams >= fewestTeams; --teams) {
      plan.blockWarps = teams * teamWarps;
      // Several teams end by adding up their gradients in fp32 there.
      plan.sharedBytes =
          std::max(weightBytes_ + teams * plan.teamBytes + overrun, teams > 1 ? teams * 2 * weightBytes_ : 0);
      // The last resort may spill a little: that costs less than the records of a streamed pass.
      const int allowed = registersPerThread(plan.blockWarps) + (teams == 1 ? 32 : 0);
      if (registers <= allowed && plan.sharedBytes <= limits_.sharedBytesPerBlock) return plan;
    }
    return std::nullopt;
  }

  std::optional<KernelPlan> fusedTraining() const {
    const int strips = kind_.fewestStrips();
    if (!limits_.wgmma && strips == 1) {  // With mma.sync two strips share each load of the weights.
      if (auto plan = teamsOf(kWarpgroup, 2, 2, false)) return plan;
    }
    // Teams wait at barriers, so several small ones keep the tensor cores busier than one large one.
    for (const auto& [teamWarps, fewestTeams] : {std::pair{kWarpgroup, 2}, {2 * kWarpgroup, 1}, {kWarpgroup, 1}}) {
      if (limits_.wgmma) {
        if (auto plan = teamsOf(teamWarps, strips, fewestTeams, true)) return plan;
      }
      if (auto plan = teamsOf(teamWarps, strips, fewestTeams, false)) return plan;
    }
    return std::nullopt;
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

/// Gives a model's only grid the kernels that take it level by level, or that sort its samples.
void planGridKernels(const EncodingLayout& encoding, const PassKind& kind, const GpuLimits& limits, KernelPlan& plan) {
  if (encoding.grids.size() != 1 || kind.secondOrder()) return;
  const GridComponent& grid = encoding.grids[0];
  const int room = limits.sharedBytesPerBlock - kReservedSharedBytes;
  if (kind.trains()) {
    plan.levelScatterBytes = levelScatterBytes(grid, room);
    return;
  }
  const std::size_t levelBytes =
      std::size_t{2} * grid.features * std::ranges::max(grid.levels, {}, &GridLevel::entries).entries;
  if (encoding.formulas.empty() && grid.features % 2 == 0 && encoding.parameterCount * 2 > kCachedTableBytes &&
      std::cmp_less_equal(levelBytes, room)) {
    plan.levelGatherBytes = static_cast<int>(levelBytes);
  } else {
    plan.sortsSamples = repaysSorting(grid, kMostToSort);
  }
}

}  // namespace

int registersPerThread(int warps) {
  return std::min(kMaxRegisters, kRegistersPerMultiprocessor / (warps * kWarpSize) / 8 * 8);
}

bool backpropagatesToInput(const ModelLayout& model, const PackedLayout& packed, const PassKind& kind) {
  return kind.trains() && (packed.startsInside() || kind.inputGradients || model.encoding.parameterCount > 0);
}

KernelPlan startPlan(const ModelLayout& model, const PackedLayout& packed, const PassKind& kind,
                     const GpuLimits& limits, int warps, int strips) {
  return {.wgmma = limits.wgmma,
          .strips = strips,
          .secondOrder = kind.secondOrder(),
          .blockWarps = warps,
          .teamWarps = warps,
          .layers = std::vector<LayerPlan>(packed.layers.size()),
          .backpropagatesToInput = backpropagatesToInput(model, packed, kind)};
}

std::optional<KernelPlan> planFusedKernel(const ModelLayout& model, const PackedLayout& packed, const PassKind& kind,
                                          const GpuLimits& limits) {
  return Planner(model, packed, kind, limits).fused();
}

KernelPlan planKernel(const ModelLayout& model, const PackedLayout& packed, const PassKind& kind,
                      const GpuLimits& limits) {
  const std::optional<KernelPlan> fused = planFusedKernel(model, packed, kind, limits);
  KernelPlan plan = fused ? *fused : planStreamedKernel(model, packed, kind, limits);
  planGridKernels(model.encoding, kind, limits, plan);
  return plan;
}

}  // namespace minidxnn::cuda
