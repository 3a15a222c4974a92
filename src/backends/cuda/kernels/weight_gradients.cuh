#pragma once

// The sums of delta' x that a team of warps keeps in registers for the whole batch.

#include "gradient_share.cuh"

namespace minidxnn::cuda {

constexpr int kTeamSamples = kTeamWarps * kWarpSamples;
constexpr int kTeamRows = kTeamWarps * kWarpRows;

template <int kLayer>
struct LayerGradient : GradientShare<kLayers[kLayer].rows, kLayers[kLayer].columns, kTeamWarps,
                                     kLayers[kLayer].warpsDown, kTeamRows, kLayers[kLayer].wgmmaGradient> {
  using Share = typename LayerGradient::GradientShare;

  INLINE void startAdding(SharedRows deltas, SharedRows inputs, int warp) {
    Share::startAdding({deltas.offset, deltas.stride, kCoreBytes}, {inputs.offset, inputs.stride, kCoreBytes}, warp);
  }

  template <typename Visit>
  INLINE void forEachSum(int warp, Visit visit) {
    constexpr Layer kShape = kLayers[kLayer];
    Share::forEachSum(warp, kShape.weights, kShape.columns, kShape.biases, visit);
  }
};

/// The same for layer `kLayer` and all that follow it.
template <int kLayer = 0>
struct WeightGradients : LayerGradient<kLayer>, WeightGradients<kLayer + 1> {
  template <typename Visit>
  INLINE void forEachLayer(Visit visit) {
    visit(static_cast<LayerGradient<kLayer>&>(*this));
    WeightGradients<kLayer + 1>::forEachLayer(visit);
  }
};

template <>
struct WeightGradients<kLayerCount> {
  template <typename Visit>
  INLINE void forEachLayer(Visit /*visit*/) {}
};

}  // namespace minidxnn::cuda
