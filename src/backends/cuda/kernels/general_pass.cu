// The path for models too large to fuse. It has the same tiles and the same ends as the fused kernels, but it loops
// over the layers, and keeps weights and activations in global memory.
//
// Each strip of samples has a record there. A record is a list of cores, each stored as its 32 lanes' pairs, so a lane
// reads back only what it wrote itself. A layer's slopes are kept where its deltas will go.

#include "input.cuh"
#include "product.cuh"

namespace minidxnn::cuda {

static_assert(kSampleStrips == 1 && !kWgmma, "a warp of the general path works alone, on one strip of samples");

using Tile = Rows<Half2, 16>;

/// Part of a strip's record.
struct Record {
  Half2* pairs;  ///< This lane's first.

  static INLINE Record of(const PassArguments& pass, unsigned long long strip) {
    return {static_cast<Half2*>(pass.scratch) + strip * (kRecordColumns * kWarpRows / 2) + laneIndex()};
  }

  INLINE Record from(int column) const { return {pairs + column * kWarpRows / 2}; }

  INLINE Half2& at(int strip, int core, int lower) const {
    return pairs[((2 * core + lower) * kStrips + strip) * kWarpSize];
  }

  template <int kColumns>
  INLINE void store(const Rows<Half2, kColumns>& rows) const {
    forEachPair<kColumns>(
        [&](int strip, int core, int lower) { at(strip, core, lower) = rows.at[strip][core][lower]; });
  }

  INLINE Tile loadTile() const {
    Tile tile;
    forEachPair<16>([&](int strip, int core, int lower) { tile.at[strip][core][lower] = at(strip, core, lower); });
    return tile;
  }
};

INLINE Half2 transposeCore(Half2 core) {
  asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(core.bits));
  return core;
}

/// Columns `first` onwards of x W' + b, or if `kBackward` of delta W.
template <typename Pair, int kColumns, bool kBackward>
INLINE Rows<Pair, kColumns> multiply(const PassArguments& pass, const Layer& layer, Record left, int first) {
  const Half2* const weights = reinterpret_cast<const Half2*>(pass.weights + layer.weights) + laneIndex();
  const auto weightCore = [&](int outer, int depth) {
    if (kBackward) return transposeCore(weights[coreIndex(depth, outer, layer.columns) / 2]);
    return weights[coreIndex(outer, depth, layer.columns) / 2];
  };
  Rows<Pair, kColumns> sums{};
  if (kHasBias && !kBackward) setToBiases(sums, pass.weights + layer.biases + first);
  for (int depth = 0; depth < (kBackward ? layer.rows : layer.columns); depth += 16) {
    const Tile tile = left.from(depth).loadTile();
    UNROLL for (int core = 0; core < kColumns / kCoreSide; ++core) {
      const int outer = first + core * kCoreSide;
      const Half2 right[2]{weightCore(outer, depth), weightCore(outer, depth + kCoreSide)};
      UNROLL for (int strip = 0; strip < kStrips; ++strip) mma(sums.at[strip][core], tile.at[strip][0], right);
    }
  }
  return sums;
}

INLINE OutputSums forward(const PassArguments& pass, Record record) {
  for (int index = 0; index < kLastLayer; ++index) {
    const Layer layer = kLayers[index];
    for (int row = 0; row < layer.rows; row += 16) {
      const auto sums = multiply<HiddenSum, 16, false>(pass, layer, record.from(layer.inputRecord), row);
      const Activated<16> activated = activateHidden(sums, index);
      record.from(kLayers[index + 1].inputRecord + row).store(activated.outputs);
      if (kTraining) record.from(layer.deltaRecord + row).store(activated.slopes);
    }
  }
  return multiply<float2, kOutputColumns, false>(pass, kLayers[kLastLayer],
                                                 record.from(kLayers[kLastLayer].inputRecord), 0);
}

/// The columns of a layer that read the one before it.
INLINE int chainedColumns(int index) { return kLayers[index].columns - (isSkipLayer(index) ? kInputColumns : 0); }

/// From the last layer's deltas to the first one's.
INLINE void backward(const PassArguments& pass, Record record) {
  for (int index = kLastLayer; index > 0; --index) {
    const Layer layer = kLayers[index];
    for (int column = 0; column < chainedColumns(index); column += 16) {
      const auto gradients = multiply<HiddenSum, 16, true>(pass, layer, record.from(layer.deltaRecord), column);
      const Record below = record.from(kLayers[index - 1].deltaRecord + column);
      below.store(applySlopes(gradients, below.loadTile()));
    }
  }
}

/// Calls visit(firstSample, input, record, sums) after the forward pass of each of this warp's strips.
template <typename Visit>
INLINE void forEachStrip(const PassArguments& pass, Visit visit) {
  const unsigned warp = blockIdx.x * kBlockWarps + warpIndex();
  const SharedRows stage = SharedRows{kSlots[0].offset, kSlots[0].stride}.from(warpIndex() * kWarpRows);
  for (unsigned strip = warp; strip * kStripSamples < pass.batch; strip += gridDim.x * kBlockWarps) {
    const Record record = Record::of(pass, kTraining ? strip : warp);
    const Input input(pass, strip * kStripSamples);
    const FirstOperand encoded = input.operand(pass, stage);
    record.from(kLayers[0].inputRecord).store(encoded);
    if (kSkipLayer > 0) record.from(kLayers[kSkipLayer].inputRecord + chainedColumns(kSkipLayer)).store(encoded);
    visit(strip * kStripSamples, input, record, forward(pass, record));
  }
}

extern "C" __global__ void __launch_bounds__(kBlockWarps* kWarpSize)
    runPass(const __grid_constant__ PassArguments pass) {
  clearShared(0, kSharedBytes);
  __syncthreads();
  awaitEarlierKernels();

  if constexpr (kTraining) {
    const SharedRows stage = SharedRows{kSlots[1].offset, kSlots[1].stride}.from(warpIndex() * kWarpRows);
    Objective objective(pass);
    forEachStrip(pass, [&](unsigned firstSample, const Input& input, Record record, const OutputSums& sums) {
      const OutputArray::Values targets = OutputArray::load(pass.targets, firstSample, pass.batch);
      record.from(kLayers[kLastLayer].deltaRecord).store(objective.deltas(firstSample, sums, targets));
      backward(pass, record);
      if (kBackpropagatesToInput) {
        const auto gradientsBy = [&](const Layer& layer, int first) {
          return multiply<float2, kInputColumns, true>(pass, layer, record.from(layer.deltaRecord), first);
        };
        FirstGradients gradients = gradientsBy(kLayers[0], 0);
        if (kSkipLayer > 0) addTo(gradients, gradientsBy(kLayers[kSkipLayer], chainedColumns(kSkipLayer)));
        input.backpropagate(pass, firstSample, gradients, stage, objective);
      }
    });
    objective.report();
  } else {
    forEachStrip(pass, [&](unsigned firstSample, const Input& /*input*/, Record /*record*/, const OutputSums& sums) {
      writeOutputs(pass, firstSample, sums);
    });
  }
}

#if MINIDXNN_TRAINING

/// A warp sums one 16 x 16 tile of a layer's gradient, over a share blockIdx.y of the records.
extern "C" __global__ void __launch_bounds__(kBlockWarps* kWarpSize)
    sumWeightGradients(const __grid_constant__ PassArguments pass) {
  awaitEarlierKernels();
  // The packed matrices lie end to end, so their tiles can be counted straight through.
  const int firstSlot = (blockIdx.x * kBlockWarps + warpIndex()) * 256;
  int index = 0;
  while (index < kLayerCount && firstSlot >= kLayers[index].weights + kLayers[index].rows * kLayers[index].columns)
    ++index;
  if (index == kLayerCount) return;
  const Layer layer = kLayers[index];
  const int tile = (firstSlot - layer.weights) / 256;
  const int row = tile / (layer.columns / 16) * 16;
  const int column = tile % (layer.columns / 16) * 16;

  Rows<float2, 16> sums{};
  float2 biasSums[2]{};
  const Half2 ones[2]{kHalfOnes, kHalfOnes};
  for (unsigned strip = blockIdx.y; strip * kStripSamples < pass.batch; strip += gridDim.y) {
    const Tile deltas = Record::of(pass, strip).from(layer.deltaRecord + row).loadTile();
    const Tile inputs = Record::of(pass, strip).from(layer.inputRecord + column).loadTile();
    UNROLL for (int part = 0; part < kStrips; ++part) {
      Half2 left[4];
      UNROLL for (int i = 0; i < 4; ++i) left[i] = transposeCore(deltas.at[part][i % 2][i / 2]);
      UNROLL for (int core = 0; core < 2; ++core) {
        const Half2 right[2]{transposeCore(inputs.at[part][core][0]), transposeCore(inputs.at[part][core][1])};
        mma(sums.at[0][core], left, right);
      }
      if (kHasBias && part == kValues) mma(biasSums, left, ones);
    }
  }

  const auto write = [&](int slot, float sum) {
    float& stored = pass.partialGradients[static_cast<unsigned long long>(blockIdx.y) * kPackedSlots + slot];
    stored = pass.continues ? stored + sum : sum;
    if (!isFinite(sum)) atomicOr(&pass.scale->overflowed, 1);
  };
  forEachPair<16>([&](int strip, int core, int lower) {
    if (strip > 0) return;
    const int ownRow = row + sampleOf(strip, lower);
    const int slot = layer.weights + coreIndex(ownRow, column + core * kCoreSide + laneColumn(), layer.columns);
    write(slot, sums.at[strip][core][lower].x);
    write(slot + 1, sums.at[strip][core][lower].y);
    if (kHasBias && column + core + laneColumn() == 0)
      write(layer.biases + columnInMemory(ownRow, 16), biasSums[lower].x);
  });
}

#endif

}  // namespace minidxnn::cuda
