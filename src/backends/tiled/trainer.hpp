#pragma once

// What a back end provides to train one part of a tiled texture. It keeps the latents and passes over the texels; the
// layers are small, and the encoder keeps and optimises those itself.

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "backends/tiled/packing.hpp"

namespace minidxnn::tiled {

class Targets {
 public:
  virtual ~Targets() = default;

  /// Stores a block's output by output, and then row by row. Several threads may call it at once.
  virtual void read(Block block, std::uint16_t* targets) const = 0;
  /// Likewise, block after block in the layout's order.
  virtual std::vector<std::uint16_t> all() const = 0;
};

/// What it points to outlives the trainer.
struct Problem {
  Layout layout{};
  const Targets* targets = nullptr;
  const Packing* packing = nullptr;  ///< Only the CPU's trainer takes one that does not keep all.
  std::vector<Block> blocks;         ///< Each once, sorted by colour.
  std::vector<Latent> latents;
  std::vector<Group> groups;
};

/// A layer's weights go neuron by neuron, each followed by its bias, and the layers follow each other.
struct LayerSpan {
  int neurons;
  int columns;  ///< The bias is the last.
  int first;
};

/// The last layer reads the second's neurons, and then the live inputs.
inline std::array<LayerSpan, 3> layerSpans(const Layout& layout) {
  const int inputs = std::popcount(layout.liveInputs);
  std::array<LayerSpan, 3> layers{{{layout.hidden[0], inputs + 1, 0},
                                   {layout.hidden[1], layout.hidden[0] + 1, 0},
                                   {layout.outputs, layout.hidden[1] + inputs + 1, 0}}};
  for (int i = 1; i < 3; ++i) layers[i].first = layers[i - 1].first + layers[i - 1].neurons * layers[i - 1].columns;
  return layers;
}

inline int weightCount(const Layout& layout) {
  const LayerSpan last = layerSpans(layout).back();
  return last.first + last.neurons * last.columns;
}

/// Over the blocks of one mip.
struct MipSums {
  /// By the logarithm of a gain, whose latents shrink as it grows.
  std::array<std::array<double, kPlanes>, kLevels> gainGradients{};
  std::array<double, kPlanes> squaredErrors{};  ///< As shown, and times their loss weights.
  double bits = 0;                              ///< Of the latents, after the step.

  void operator+=(const MipSums& other) {
    for (int i = 0; i < kPlanes; ++i) {
      for (int level = 0; level < kLevels; ++level) gainGradients[level][i] += other.gainGradients[level][i];
      squaredErrors[i] += other.squaredErrors[i];
    }
    bits += other.bits;
  }
};

struct StepResult {
  std::vector<float> weightGradients;
  std::array<MipSums, kMaxMips> mips{};
  /// If the step measures: each hidden neuron's highest activation in all steps that did.
  std::array<float, kMaxHidden> highest{};
};

class Trainer {
 public:
  virtual ~Trainer() = default;

  /// Whether `start` returns before the work is done, so that the caller can do its own meanwhile.
  virtual bool runsAhead() const = 0;
  /// Whether a second step may start before the first is finished, so that the device does not wait for the host.
  virtual bool queues() const { return false; }
  /// Trains on `count` of the problem's blocks. `finish` must come before any other call, but for that.
  virtual void start(const Step& step, std::span<const float> weights, std::size_t first, std::size_t count) = 0;
  /// Of the earliest step that is not finished.
  virtual StepResult finish() = 0;

  virtual std::vector<Group> groups() = 0;
  virtual void setGroups(std::span<const Group> groups) = 0;
  /// The last call.
  virtual std::vector<Latent> takeLatents() = 0;
};

/// Calls visit(first, count) for each run of one colour among some blocks.
template <typename Visit>
void forEachColour(std::span<const Block> blocks, std::size_t first, std::size_t count, const Visit& visit) {
  for (const std::size_t end = first + count; first < end;) {
    std::size_t next = first;
    while (next < end && blocks[next].colour == blocks[first].colour) ++next;
    visit(first, next - first);
    first = next;
  }
}

}  // namespace minidxnn::tiled
