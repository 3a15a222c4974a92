// Training a model whose weights or their gradients do not fit on a multiprocessor, in three kernels.
//
// transposeWeights lets the backward pass stream its matrices as the forward pass does. runPass takes samples forward
// and back in registers, and records each layer's inputs and deltas. sumWeightGradients multiplies those.
//
// After the forward products come those of the transposed layers, from the last down. The first layer's is there if the
// encoded input needs a gradient, and is then followed by the skip layer's share of that.

#include "record_gradients.cuh"
#include "streamed_forward.cuh"

namespace minidxnn::cuda {

/// Block (x, y) takes a share x of the cores of layer y.
extern "C" __global__ void __launch_bounds__(kTransposeThreads)
    transposeWeights(const __grid_constant__ PassArguments pass) {
  awaitEarlierKernels();
  constexpr int kWarps = kTransposeThreads / kWarpSize;
  const StreamedProduct& layer = kProducts[blockIdx.y];
  const int down = layer.rows / kCoreSide;
  const int across = layer.depth / kCoreSide;
  const Half2* const from = reinterpret_cast<const Half2*>(pass.weights + layer.weights) + laneIndex();
  Half2* const to = reinterpret_cast<Half2*>(pass.transposedWeights + layer.weights) + laneIndex();
  for (int core = blockIdx.x * kWarps + warpIndex(); core < down * across; core += gridDim.x * kWarps) {
    Half2 pair = from[core * kWarpSize];
    asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(pair.bits));
    to[(core % across * down + core / across) * kWarpSize] = pair;
  }
}

constexpr int backwardProduct(int layer) { return 2 * kLayerCount - 1 - layer; }

/// How many layers, from this one down, have one as wide as it below them.
constexpr int likeLayersDownFrom(int first) {
  int layer = first;
  while (layer > 0 && kLayers[layer - 1].rows == kLayers[first].rows) --layer;
  return first - layer;
}

/// For one tile of a warp's samples.
class Backward {
 public:
  INLINE Backward(WeightStream& stream, Record record) : stream_(stream), record_(record) {}

  /// Records every layer's deltas, and returns the first one's.
  INLINE auto run(const OutputDeltas& deltas) {
    deltasOf<kLastLayer>().store(deltas);
    return from<kLastLayer>(deltas);
  }

  template <typename Deltas>
  INLINE FirstGradients inputGradients(const Deltas& firstDeltas) {
    FirstGradients gradients = stream_.multiply<backwardProduct(0)>(firstDeltas);
    if constexpr (kSkipLayer > 0) {
      constexpr int kProduct = kProductCount - 1;
      auto deltas = deltasOf<kSkipLayer>().load<kProducts[kProduct].depth>();
      forEachChunk<kProduct>([&]<int kFirst, int kCount>() INLINE_LAMBDA {
        auto sums = stream_.multiplyChunk<kProduct, float2, kCount>(deltas);
        addTo(sums, columnsOf<kFirst, kCount>(gradients));
        setColumns<kFirst>(gradients, sums);
      });
    }
    return gradients;
  }

 private:
  template <int kLayer>
  INLINE Record deltasOf() const {
    constexpr int kFirstColumn = kLayerRecords[kLayer];
    return record_.from(kFirstColumn);
  }

  template <int kLayer>
  INLINE Rows<Half2, kLayers[0].rows> from(Rows<Half2, kLayers[kLayer].rows> deltas) {
    if constexpr (kLayer == 0) {
      return deltas;
    } else if constexpr (constexpr int kRun = likeLayersDownFrom(kLayer); kRun > 1) {
      _Pragma("unroll 1") for (int step = 0; step < kRun; ++step) deltas = below<kLayer>(deltas, step);
      return from<kLayer - kRun>(deltas);
    } else {
      return from<kLayer - 1>(below<kLayer>(deltas));
    }
  }

  /// From the deltas of layer kLayer - step, which has the shape of kLayer, to those of the layer before it.
  template <int kLayer>
  INLINE Rows<Half2, kLayers[kLayer - 1].rows> below(Rows<Half2, kLayers[kLayer].rows> deltas, int step = 0) {
    constexpr int kRows = kLayers[kLayer - 1].rows;
    constexpr int kProduct = backwardProduct(kLayer);
    const auto own = LayerRecord<kRows>{deltasOf<kLayer - 1>()}.after(-step);
    // `kept` has the slopes, or values that tell them. If it comes from the record, it arrives during the product.
    const auto chunk = [&]<int kCount>(int first, const Rows<Half2, kCount>& kept) INLINE_LAMBDA {
      const auto gradients = stream_.multiplyChunk<kProduct, HiddenSum, kCount>(deltas);
      const auto result = applySlopes(gradients, kPiecewiseLinear ? piecewiseLinearSlopes(kept) : kept);
      own.deltas.from(first).store(result);
      return result;
    };
    if constexpr (kRereadsRecords) {
      loopOverChunks<kProduct>([&]<int kCount>(int first) INLINE_LAMBDA {
        chunk(first, (kPiecewiseLinear ? own.outputs() : own.deltas).from(first).template load<kCount>());
      });
      return own.deltas.template load<kRows>();
    } else {
      Rows<Half2, kRows> result;
      const Signs<kRows> signs(own.signs());
      forEachChunk<kProduct>([&]<int kFirst, int kCount>() INLINE_LAMBDA {
        setColumns<kFirst>(result, chunk(kFirst, kPiecewiseLinear ? signs.template likeOutputs<kFirst, kCount>()
                                                                  : own.deltas.from(kFirst).template load<kCount>()));
      });
      return result;
    }
  }

  WeightStream& stream_;
  const Record record_;
};

/// An overflow may leave NaN in the gradients of the padding, which the next samples must not take for inputs.
INLINE void clearPadding(SharedRows stage) {
  __syncwarp();
  SharedRows{stage.offset + (kInputColumns - 16) / kCoreSide * kCoreBytes, stage.stride}.store(Rows<Half2, 16>{});
}

template <bool kToInput = kBackpropagatesToInput>
INLINE void train(const PassArguments& pass, unsigned firstSample, WeightStream& stream, Objective& objective) {
  Input::prefetch(pass, firstSample + gridDim.x * blockSamples());
  OutputArray::prefetch(pass.targets, firstSample, pass.batch);
  const Record record = Record::of(pass, firstSample);
  const OutputSums sums = Forward(stream, record, Input(pass, firstSample).operand(pass, ownStage())).run();
  const OutputArray::Values targets = OutputArray::load(pass.targets, firstSample, pass.batch);

  Backward backward(stream, record);
  const auto firstDeltas = backward.run(objective.deltas(firstSample, sums, targets));
  if constexpr (kToInput) {
    const FirstGradients gradients = backward.inputGradients(firstDeltas);
    // Loading the samples again is cheaper than the registers that would hold them.
    Input(pass, firstSample).backpropagate(pass, firstSample, gradients, ownStage(), objective);
    if (Input::kStaged && kEncodedColumns < kInputColumns) clearPadding(ownStage());
  }
}

extern "C" __global__ void __launch_bounds__(kBlockWarps* kWarpSize, 1)
    runPass(const __grid_constant__ PassArguments pass) {
  startStreamedPass();
  WeightStream stream(pass);
  Objective objective(pass);
  forEachTile(pass, [&](unsigned firstSample) INLINE_LAMBDA { train(pass, firstSample, stream, objective); });
  objective.report();
}

}  // namespace minidxnn::cuda
