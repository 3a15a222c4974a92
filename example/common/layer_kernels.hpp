#pragma once

// layer_kernels.hlsl, compiled as C++ for a few sizes. A smaller layer is padded with zeros.

#include <span>

#include "minidxnn/cpp/hlsl_compat.hpp"
#include "minidxnn/packing.hpp"

// After hlsl_compat.hpp.
#include "common/layer_arguments.hlsli"

namespace ex {

struct CompiledLayer {
  minidxnn::LayerShape shape;
  minidxnn::MatrixLayout layout;
  void (*forward)(LayerArguments, uint sample);
  void (*backward)(LayerArguments, uint sample);
};

/// With dx::linalg. In rising order of columns, then of rows.
std::span<const CompiledLayer> linalgLayers();
/// The same with plain arithmetic.
std::span<const CompiledLayer> plainLayers();

}  // namespace ex
