#pragma once

// The build exports these, and export_test.cpp compiles the result.

#include <array>
#include <cmath>

#include "minidxnn/packing.hpp"

namespace minidxnn::test {

struct ExportedModel {
  const char* name;
  ModelConfig config;
  PackingOptions options;

  Model model() const {
    Model result(config);
    for (float angle = 0; float& value : result.parameters()) value = 0.5F * std::sin(angle += 2.4F);
    return result;
  }
};

inline std::array<ExportedModel, 6> exportedModels() {
  constexpr PackingOptions kFloats{DataType::Float32, DataType::Float32, MatrixLayout::ColumnMajor, 256, 32, 64};
  const CompositeEncoding parts{
      {{StaggeredGridEncoding{3, 2, 6, 3, 1.7F}, 0, 3},
       {SphericalHarmonicsEncoding{3}, 3, 3},
       {ConstantEncoding{2, 0.5F}},
       {StaggeredGridEncoding{2, 1, 1, 3, 2, GridStorage::Tiled, Interpolation::Smoothstep}, 1, 2},
       {OneBlobEncoding{3}, 5, 1},
       {TriangleWaveEncoding{2}, 4, 2},
       {IdentityEncoding{2, -1}, 0, 6}}};
  return {{
      {"plain", {.inputs = 5, .outputs = 6, .outputActivation = Activation::Gelu, .bias = false}, {}},
      {"siren", {2, PositionalEncoding{3}, {9}, 1, Activation::Sine, Activation::Sine, 3, 0.5F}, kFloats},
      {"texture", {2, DenseGridEncoding{5, 3, Edge::Wrap}, {12, 5, 7}, 3, Activation::Sigmoid}, {}},
      {"hashed", {3, HashGridEncoding{3, 2, 6, 3, 1.7}, {8}, 4, Activation::Tanh}, kFloats},
      {"composite", {6, parts, {8}, 2, Activation::Tanh}, kFloats},
      {"distance",
       {.inputs = 3,
        .hidden = {7, 9, 6},
        .outputs = 1,
        .hiddenActivation = Activation::Sine,
        .outputActivation = Activation::Softplus,
        .outputParameter = 3.0F,
        .hiddenFrequencies = {1.5F, 0.5F, 1},
        .skipLayer = 2},
       {}},
  }};
}

}  // namespace minidxnn::test
