#pragma once

// The kernels of example/kernel/, compiled as C++ in fp32 for a few shapes. A smaller network is padded with zeros.

#include <span>

#include "minidxnn/packing.hpp"

namespace ex {

inline constexpr int kKernelOutputs = 4;

/// The buffers of a dispatch, as the kernels name them. Inference uses those up to `outputs`.
struct Bindings {
  const minidxnn::ModelConfig& config;  ///< For its activations.
  const minidxnn::PackedModel& model;
  std::span<const float> inputs;
  std::span<float> outputs;
  std::span<const float> targets;
  std::span<std::byte> weightGradients;
  std::span<std::byte> biasGradients;
  std::span<std::byte> logits;
  std::span<float> inputGradients;
  std::span<float> losses;
  float lossScale = 0;
};

struct CompiledKernels {
  int inputs;
  int hiddenLayers;
  int hiddenWidth;
  minidxnn::MatrixLayout layout;
  void (*infer)(const Bindings&);
  void (*train)(const Bindings&);
};

/// With dx::linalg, the cheapest first.
std::span<const CompiledKernels> linalgKernels();
/// The same with plain arithmetic.
std::span<const CompiledKernels> plainKernels();

}  // namespace ex
