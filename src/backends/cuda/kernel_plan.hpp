#pragma once

// Chooses how a model's pass is spread over warps, registers and shared memory.

#include <compare>
#include <optional>
#include <vector>

#include "backends/cuda/kernels/stream_types.hpp"
#include "backends/cuda/packed_layout.hpp"
#include "minidxnn/array.hpp"

namespace minidxnn::cuda {

constexpr int kWarpgroup = 4;  ///< The warps that share a wgmma.

struct GpuLimits {
  bool wgmma = false;
  int sharedBytesPerBlock = 0;
  int sharedBytesPerMultiprocessor = 0;
};

enum class Purpose {
  Infer,
  Train,     ///< The backward pass starts from a loss.
  Backward,  ///< It starts from the caller's gradients.
  DoubleBackward,
};

/// What, beside the model, a kernel is compiled for.
struct PassKind {
  Purpose purpose = Purpose::Infer;
  LossKind loss = LossKind::L2;
  DataType inputType = DataType::Float32;
  DataType outputType = DataType::Float32;  ///< Of the outputs, targets or output gradients.
  bool inputGradients = false;
  DataType inputGradientType = DataType::Float32;
  DataType inputDirectionType = DataType::Float32;
  DataType valueGradientType = DataType::Float32;
  DataType outputDirectionType = DataType::Float32;
  bool aligned = true;  ///< Whether each of the batch's arrays starts at a multiple of 16 bytes.

  bool trains() const { return purpose != Purpose::Infer; }
  bool secondOrder() const { return purpose == Purpose::DoubleBackward; }
  /// A second-order pass has one for its tangents.
  int fewestStrips() const { return secondOrder() ? 2 : 1; }
  auto operator<=>(const PassKind&) const = default;  // NOLINT(modernize-use-nullptr): clang-tidy 14 misreads it.
};

/// Room for some columns of a team's samples, within the team's shared memory.
struct SharedSlot {
  int offset = 0;
  int stride = 0;  ///< Bytes from eight samples to the next eight.
};

/// Of fused training.
struct LayerPlan {
  /// How many of a team's warps share out the gradient's rows; the rest of the factor, its columns.
  int warpsDown = 1;
  bool wgmmaGradient = false;
  SharedSlot slopes;
};

/// What a pass needs besides, if its weights stream through shared memory.
struct StreamPlan {
  std::vector<StreamedProduct> products;
  RingShape weightRing{};

  // Of training. kernels/records.cuh describes the records.
  std::vector<int> layerRecords;  ///< The first column of each layer's part.
  int recordColumns = 0;
  int groupRows = 64;
  bool rereadsRecords = false;  ///< For a layer's results, because they do not fit in registers beside its operand.
  std::vector<GradientTile> tiles;
  std::vector<GradientJob> jobs;
  RingShape recordRing{};
};

struct KernelPlan {
  bool wgmma = false;
  int strips = 1;            ///< Of 16 rows, that a warp takes at once.
  bool secondOrder = false;  ///< Then there are two strips, and the second holds the tangents of the first's samples.
  int blockWarps = 0;
  int teamWarps = 0;                ///< That share weight gradients. Without those, the block is one team.
  int blocksPerMultiprocessor = 1;  ///< Caps the registers.
  /// Whether a small batch is launched with fewer warps in a block, so that it spreads over the whole GPU. Streamed
  /// kernels allow that, and fused inference if it stages an encoding.
  bool shrinksBlocks = false;
  int teamBytes = 0;
  int sharedBytes = 0;
  std::vector<SharedSlot> slots;
  std::vector<LayerPlan> layers;
  bool holdsBiases = false;      ///< In registers, in inference: those of the hidden layers.
  bool keepsLastSlopes = false;  ///< In registers: those of the last hidden layer.
  bool backpropagatesToInput = false;
  int levelGatherBytes = 0;          ///< The shared memory of gatherLevel; 0 if the pass always gathers by itself.
  int levelScatterBytes = 0;         ///< The most shared memory of a level's sums; 0 if the pass scatters by itself.
  bool sortsSamples = false;         ///< Whether a batch may be taken in spatial order.
  std::optional<StreamPlan> stream;  ///< Without it the pass is fused, and the weights stay in shared memory.

  int teamRows() const { return teamWarps * strips * kStripSamples; }
  int teamSamples() const { return secondOrder ? teamRows() / 2 : teamRows(); }
};

/// The most registers that each thread can have, with so many warps on a multiprocessor.
int registersPerThread(int warps);
/// Whether the pass needs the gradient of its first layer's input.
bool backpropagatesToInput(const ModelLayout& model, const PackedLayout& packed, const PassKind& kind);
/// A block that is one team, and has no shared memory yet.
KernelPlan startPlan(const ModelLayout& model, const PackedLayout& packed, const PassKind& kind,
                     const GpuLimits& limits, int warps, int strips);

/// Of the layers alone, if their weights, and in training those weights' gradients, fit on a multiprocessor.
std::optional<KernelPlan> planFusedKernel(const ModelLayout& model, const PackedLayout& packed, const PassKind& kind,
                                          const GpuLimits& limits);

KernelPlan planKernel(const ModelLayout& model, const PackedLayout& packed, const PassKind& kind,
                      const GpuLimits& limits);

}  // namespace minidxnn::cuda
