#pragma once

// The forward pass through streamed weights. Product l is that of layer l. A run of like layers is a loop, so the code
// does not grow with a model's depth.

#include "input.cuh"
#include "records.cuh"
#include "streamed_weights.cuh"

namespace minidxnn::cuda {

/// Where an encoding leaves this warp's values, and later finds their gradients.
INLINE SharedRows ownStage() { return SharedRows{kSlots[0].offset, kSlots[0].stride}.from(warpIndex() * kWarpRows); }

/// Every streamed pass starts with this.
INLINE void startStreamedPass() {
  if constexpr (Input::kStaged) {
    clearShared(kSlots[0].offset, kSharedBytes);
    __syncthreads();
  }
  awaitEarlierKernels();
}

/// How many hidden layers, from this one on, are square and as wide as it.
constexpr int likeLayersFrom(int first) {
  int layer = first;
  while (layer < kLastLayer && !isSkipLayer(layer) && kLayers[layer].rows == kLayers[first].columns) ++layer;
  return layer - first;
}

/// For one tile of a warp's samples. Inference has no record.
class Forward {
 public:
  INLINE Forward(WeightStream& stream, Record record, const FirstOperand& encoded)
      : stream_(stream), record_(record), encoded_(encoded) {}

  INLINE OutputSums run() {
    if (kTraining) record_.store(encoded_);
    return from<0>(encoded_);
  }

 private:
  /// `below` is what the layer before this one has given.
  template <int kLayer, int kBelow>
  INLINE OutputSums from(Rows<Half2, kBelow> below) {
    if constexpr (kLayer == kLastLayer) {
      return columnsOf<0, kOutputColumns>(stream_.multiply<kLayer>(below));
    } else if constexpr (isSkipLayer(kLayer)) {
      return from<kLayer + 1>(hidden<kLayer>(sideBySide(below, kTraining ? record_.load<kInputColumns>() : encoded_)));
    } else if constexpr (constexpr int kRun = likeLayersFrom(kLayer); kRun > 1) {
      _Pragma("unroll 1") for (int step = 0; step < kRun; ++step) below = hidden<kLayer>(below, step);
      return from<kLayer + kRun>(below);
    } else {
      return from<kLayer + 1>(hidden<kLayer>(below));
    }
  }

  /// The outputs of layer kLayer + step, which has the shape of kLayer.
  template <int kLayer>
  INLINE Rows<Half2, kLayers[kLayer].rows> hidden(Rows<Half2, kLayers[kLayer].columns> inputs, int step = 0) {
    constexpr int kRows = kLayers[kLayer].rows;
    constexpr int kFirstColumn = kLayerRecords[kLayer];
    const auto own = LayerRecord<kRows>{record_.from(kFirstColumn)}.after(step);
    const auto chunk = [&]<int kCount>(int first) INLINE_LAMBDA {
      const auto activated = activateHidden(stream_.multiplyChunk<kLayer, HiddenSum, kCount>(inputs), kLayer + step);
      if (kTraining) own.outputs().from(first).store(activated.outputs);
      if (kTraining && !kPiecewiseLinear) own.deltas.from(first).store(activated.slopes);
      return activated.outputs;
    };
    if constexpr (kRereadsRecords) {
      loopOverChunks<kLayer>(chunk);
      return own.outputs().template load<kRows>();
    } else {
      Rows<Half2, kRows> outputs;
      forEachChunk<kLayer>([&]<int kFirst, int kCount>() INLINE_LAMBDA {
        setColumns<kFirst>(outputs, chunk.template operator()<kCount>(kFirst));
      });
      if constexpr (kTraining && kPiecewiseLinear) Signs<kRows>(outputs).store(own.signs());
      return outputs;
    }
  }

  WeightStream& stream_;
  const Record record_;
  const FirstOperand& encoded_;
};

}  // namespace minidxnn::cuda
