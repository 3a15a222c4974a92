#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "backends/filtered/problem.hpp"

namespace minidxnn::filtered {

/// What a Trainer is made from. The arrays must outlive it.
struct Job {
  Problem problem;
  std::span<const std::uint16_t> targets;
  std::span<const Pin> pins;
};

/// The passes that train a filtered texture on one device. They may return before they have run.
class Trainer {
 public:
  virtual ~Trainer() = default;

  /// Its kParameters, for the passes that follow.
  virtual void setNetwork(std::span<const float> network) = 0;
  /// Takes one sample in each texel of each mip, and adds up the gradients of the latents.
  virtual void sumGradients(const Draw& draw) = 0;
  virtual void updateBlocks(const BlockStep& step) = 0;
  /// The means of the kSums, over `chunks` times kChunk random samples.
  virtual std::vector<float> sumNetwork(const Draw& draw, int chunks) = 0;

  /// As BC1, level after level.
  virtual std::vector<std::uint64_t> blocks() = 0;
};

}  // namespace minidxnn::filtered
