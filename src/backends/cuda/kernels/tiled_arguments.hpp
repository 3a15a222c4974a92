#pragma once

// What the host and tiled_training.cu agree on. NVRTC compiles this too.

#include "backends/tiled/rules.hpp"

namespace minidxnn::cuda {

constexpr int kTiledThreads = 256;
constexpr int kTiledSharedBytes = 101'376;

/// The kernel has the layers of the default profile, and a smaller network is padded with zeros.
constexpr int tiledNeurons(int layer) { return layer < 2 ? tiled::kDefaultShape.hidden[layer] : tiled::kPlanes; }
constexpr int tiledColumns(int layer) {
  return layer == 1 ? tiledNeurons(0) : tiled::kInputs + (layer == 2 ? tiledNeurons(1) : 0);
}
constexpr int firstTiledNeuron(int layer) {
  int first = 0;
  for (int i = 0; i < layer; ++i) first += tiledNeurons(i);
  return first;
}
constexpr int firstTiledWeight(int layer) {
  int first = 0;
  for (int i = 0; i < layer; ++i) first += tiledNeurons(i) * tiledColumns(i);
  return first;
}

/// Four lanes share a texel, and each holds two neighbouring columns of every eight. So that a lane has the four inputs
/// of a tap, which it reads at once, the kernel has the inputs in this order.
constexpr int tiledColumnOf(int input) {
  return input < tiled::kPlanes ? input : input / 16 * 16 + input % 4 / 2 * 8 + input % 16 / 4 * 2 + input % 2;
}
/// And so that few outputs keep all lanes busy, the last layer's rows in this one.
constexpr int tiledRowOf(int output) { return output / 8 * 8 + output % 4 * 2 + output / 4 % 2; }

struct alignas(16) TiledLayers {
  unsigned short weights[firstTiledWeight(3)];  ///< Halves, each layer a matrix of cores.
  float biases[firstTiledNeuron(3)];
};

struct TiledInput {
  TiledLayers layers;
  tiled::Step step;
};

/// Where a weight's gradient is summed, in the order in which a warp holds them.
constexpr int gradientSlot(int layer, int neuron, int column) {
  return firstTiledWeight(layer) + (neuron / 8 * (tiledColumns(layer) / 8) + column / 8) * 64 + column % 2 * 32 +
         neuron % 8 * 4 + column % 8 / 2;
}

/// They wrap and are never cleared: a step's share is the difference.
struct TiledSums {
  unsigned weights[firstTiledWeight(3)];
  unsigned biases[firstTiledNeuron(3)];
  unsigned highest[tiled::kMaxHidden];  ///< The bits of a float.
  struct Mip {
    unsigned long long gains[tiled::kLevels][tiled::kPlanes];
    unsigned long long errors[tiled::kPlanes];
    unsigned long long bits;
  } mips[tiled::kMaxMips];
};

/// What the kernel branches on: see tiled::Step.
struct TiledSwitches {
  int clampsPlanes;
  int rounds;
  int measures;
  int bandsPerGradient;
};

struct TiledArguments {
  tiled::Layout layout;
  tiled::Phase phase;
  TiledSwitches step;
  const TiledInput* input;
  const tiled::Block* blocks;
  const unsigned short* targets;
  tiled::Latent* latents;
  tiled::Group* groups;
  TiledSums* sums;
};

}  // namespace minidxnn::cuda
