#pragma once

// The loops that differ by instruction set. Each set has one file in kernels/, which says what a vector is and then
// includes the loops that are written once for all.

#include <cstddef>
#include <cstdint>

#include "minidxnn/decoder.h"

namespace minidxnn::decoder {

/// A layer works on this many texels at a time: two rows of a tile. Its values lie as [neuron][texel].
inline constexpr std::size_t kBatch = 16;

enum class LayerActivation { None, Relu, CubicGelu };

struct FloatLayer {
  const float* weights = nullptr;  ///< [row][column].
  const float* biases = nullptr;
  std::uint32_t rows = 0;
  std::uint32_t columns = 0;
  LayerActivation activation = LayerActivation::None;
};

struct TiledKernels;

struct Kernels {
  /// Both arrays start on a cache line, and do not overlap.
  void (*floatLayer)(const FloatLayer& layer, const float* inputs, float* outputs);
  const TiledKernels* tiledInteger;
  const TiledKernels* tiledFloat;
};

/// Each is null unless this build and this processor have the instructions.
const Kernels* plainKernels();
const Kernels* sse4Kernels();
const Kernels* avx2Kernels();
const Kernels* avxVnniKernels();
const Kernels* avx512VnniKernels();
const Kernels* neonKernels();
const Kernels* neonDotKernels();
const Kernels* wasmSimdKernels();

/// Null if they are not available. It replaces MDXN_INSTRUCTIONS_BEST by the set that it chose.
const Kernels* kernelsFor(mdxn_instructions& instructions);

}  // namespace minidxnn::decoder
