// The kernels that go over a model's parameters rather than a batch. They are the same for every model.

#include "half.cuh"
#include "optimizer_state.cuh"

namespace minidxnn::cuda {

/// Shares the table's entries out among `blocks` blocks, of which this is number `block`.
template <typename Visit>
INLINE void forEachTableEntry(const ParameterArguments& model, unsigned block, unsigned blocks, Visit visit) {
  for (unsigned entry = block * kParameterThreads + threadIdx.x; entry < model.tableSize;
       entry += blocks * kParameterThreads) {
    visit(entry);
  }
}

/// The same for those that have a gradient. Each is read a round ahead, so that a visit's loads need not wait for it.
template <typename Visit>
INLINE void forEachTouchedEntry(const ParameterArguments& model, const GradientArguments& gradients, unsigned block,
                                unsigned blocks, Visit visit) {
  const auto sumOf = [&](unsigned entry) { return entry < model.tableSize ? gradients.tableGradients[entry] : 0; };
  long long next = sumOf(block * kParameterThreads + threadIdx.x);
  forEachTableEntry(model, block, blocks, [&](unsigned entry) {
    const long long sum = next;
    next = sumOf(entry + blocks * kParameterThreads);
    if (sum != 0) visit(entry);
  });
}

INLINE float topCodeOf(const LatentView& view, unsigned entry) {
  int grid = 0;
  while (entry >= view.ends[grid]) ++grid;
  return view.topCodes[grid];
}

/// Writes what the next pass will read for a table entry.
INLINE void publishTableEntry(const ParameterArguments& model, unsigned entry, float value) {
  if (const LatentView& view = model.view; view.grids > 0) {
    const float noise = view.noise * formulas::centredUniform(formulas::randomBits(view.key, entry));
    value = formulas::latentInTraining(value, topCodeOf(view, entry), view.reach, noise);
  }
  model.tables[entry] = toHalf(value);
}

/// The slot whose partial gradients this thread adds some of.
INLINE unsigned ownSlot(const ParameterArguments& model, unsigned block) {
  return (block << model.log2SlotsPerBlock) + (threadIdx.x & (1 << model.log2SlotsPerBlock) - 1);
}

/// The total of the partial gradients of ownSlot, in the first thread that has that slot.
INLINE float sumPartials(const ParameterArguments& model, const GradientArguments& gradients, unsigned block) {
  __shared__ float ofThread[kParameterThreads];
  const int lanes = kParameterThreads >> model.log2SlotsPerBlock;
  const float* const first = gradients.partialGradients + min(ownSlot(model, block), model.slots - 1);
  float sum = 0;
  // Unrolled with predicates, so that all the loads of a large GPU's partials are in flight at once.
  constexpr int kInFlight = 9;
  for (int base = threadIdx.x >> model.log2SlotsPerBlock; base < gradients.partials; base += kInFlight * lanes) {
    float values[kInFlight];
    UNROLL for (int i = 0; i < kInFlight; ++i) {
      const unsigned long long partial = base + i * lanes;
      values[i] = partial < gradients.partials ? first[partial * model.slots] : 0;
    }
    UNROLL for (int i = 0; i < kInFlight; ++i) sum += values[i];
  }
  ofThread[threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.x >> model.log2SlotsPerBlock == 0) {
    UNROLL for (int lane = 1; lane < kParameterThreads / kWarpSize; ++lane) {
      sum += lane < lanes ? ofThread[threadIdx.x + (lane << model.log2SlotsPerBlock)] : 0;
    }
  }
  return sum;
}

/// The parameter whose total sumPartials gives this thread, or -1.
INLINE int ownParameter(const ParameterArguments& model, unsigned block) {
  const unsigned slot = ownSlot(model, block);
  return threadIdx.x >> model.log2SlotsPerBlock == 0 && slot < model.slots ? model.parameterOfSlot[slot] : -1;
}

/// Reads a table entry's gradient, and clears it for the next pass.
INLINE float takeTableGradient(const GradientArguments& gradients, unsigned entry) {
  const long long sum = gradients.tableGradients[entry];
  if (sum != 0) gradients.tableGradients[entry] = 0;
  return fromFixedPoint(sum);
}

/// Of the whole launch. Every thread of a block must call it.
INLINE WarpReport totalOfReports(const GradientArguments& gradients) {
  WarpReport total{0, 0};
  // Written so that the loads are in flight together: a small step is no quicker than this block.
  constexpr int kInFlight = 5;
  for (int base = threadIdx.x; base < gradients.reportCount; base += kInFlight * kParameterThreads) {
    UNROLL for (int load = 0; load < kInFlight; ++load) {
      const int i = base + load * kParameterThreads;
      const WarpReport report = gradients.reports[min(i, gradients.reportCount - 1)];
      total = {total.loss + (i < gradients.reportCount ? report.loss : 0),
               fmaxf(total.peakGradient, report.peakGradient)};
    }
  }
  return {reduceBlock(total.loss, Sum{}), reduceBlock(total.peakGradient, Maximum{})};
}

/// Makes the fp16 copy of the parameters.
extern "C" __global__ void __launch_bounds__(kParameterThreads) pack(const __grid_constant__ ParameterArguments model) {
  awaitEarlierKernels();
  for (unsigned slot = blockIdx.x * kParameterThreads + threadIdx.x; slot < model.slots;
       slot += gridDim.x * kParameterThreads) {
    const int parameter = model.parameterOfSlot[slot];
    model.weights[slot] = toHalf(parameter < 0 ? 0 : model.parameters[parameter]);
  }
  forEachTableEntry(model, blockIdx.x, gridDim.x, [&](unsigned entry) {
    publishTableEntry(model, entry, model.parameters[model.firstTableParameter + entry]);
  });
}

/// Writes the gradients of a backward pass to model.parameters, in their place. Blocks for the layers come first.
extern "C" __global__ void __launch_bounds__(kParameterThreads)
    collectGradients(const __grid_constant__ ParameterArguments model, const GradientArguments gradients) {
  awaitEarlierKernels();
  const float unscale = 1 / scaleFactor(*gradients.scale);
  if (blockIdx.x < model.layerBlocks()) {
    const float sum = sumPartials(model, gradients, blockIdx.x);
    if (const int parameter = ownParameter(model, blockIdx.x); parameter >= 0)
      model.parameters[parameter] = sum * unscale;
    return;
  }
  const float factor = collectingFactor(*gradients.scale);
  forEachTableEntry(model, blockIdx.x - model.layerBlocks(), gridDim.x - model.layerBlocks(), [&](unsigned entry) {
    model.parameters[model.firstTableParameter + entry] = takeTableGradient(gradients, entry) * factor;
  });
}

INLINE void closeStep(const GradientArguments& gradients, const OptimizerArguments& optimizer) {
  const long long skippedBefore = optimizer.totals->skippedSteps;
  awaitEarlierKernels();
  const LossScale scale = *gradients.scale;
  const WarpReport total = totalOfReports(gradients);
  if (threadIdx.x != 0) return;
  *optimizer.nextScale = nextLossScale(scale, total.peakGradient, isFinite(total.loss));
  *optimizer.totals = {total.loss * optimizer.mean, skippedBefore + scale.overflowed};
}

INLINE void updateLayers(const ParameterArguments& model, const GradientArguments& gradients,
                         const OptimizerArguments& optimizer, unsigned block) {
  // The pass that may still be running writes none of this, and the update before it has finished.
  const int parameter = ownParameter(model, block);
  formulas::ParameterState<float> state = loadState(model, optimizer, max(parameter, 0));
  awaitEarlierKernels();
  const LossScale scale = *gradients.scale;
  const float gradient = sumPartials(model, gradients, block) / scaleFactor(scale) * optimizer.mean;
  if (parameter < 0 || scale.overflowed != 0) return;
  state = formulas::optimize(optimizer.kind, optimizer.layerRates, state, gradient);
  storeMoments(optimizer, parameter, state);
  model.parameters[parameter] = state.value;
  model.weights[ownSlot(model, block)] = toHalf(state.value);
}

INLINE void updateTables(const ParameterArguments& model, const GradientArguments& gradients,
                         const OptimizerArguments& optimizer, unsigned block, unsigned blocks) {
  awaitEarlierKernels();
  const bool skipped = gradients.scale->overflowed != 0;
  const float unscale = 1 / scaleFactor(*gradients.scale);
  const auto updateEntry = [&](unsigned entry) {
    const unsigned parameter = model.firstTableParameter + entry;
    formulas::ParameterState<float> state = loadState(model, optimizer, parameter);
    const float before = state.value;
    const float gradient = takeTableGradient(gradients, entry) * unscale * optimizer.mean;
    float value = before;
    if (!skipped && (gradient != 0 || !optimizer.sparse)) {
      state = formulas::optimize(optimizer.kind, optimizer.tableRates, state, gradient);
      storeMoments(optimizer, parameter, state);
      value = state.value;
    }
    if (!skipped && model.view.grids > 0) {
      value = formulas::latentAfterStep(before, value, topCodeOf(model.view, entry), optimizer.reach);
    }
    if (value != before) model.parameters[parameter] = value;
    publishTableEntry(model, entry, value);
  };
  // Latents are seen with fresh noise in every step, whether they have moved or not.
  if (optimizer.sparse && model.view.grids == 0) {
    forEachTouchedEntry(model, gradients, block, blocks, updateEntry);
  } else {
    forEachTableEntry(model, block, blocks, updateEntry);
  }
}

/// The second half of a training step. Block 0 keeps the books; blocks for the layers follow, then for the tables.
extern "C" __global__ void __launch_bounds__(kParameterThreads, 3)
    update(const __grid_constant__ ParameterArguments model, const GradientArguments gradients,
           const OptimizerArguments optimizer) {
  const unsigned firstTableBlock = 1 + model.layerBlocks();
  if (blockIdx.x == 0) {
    closeStep(gradients, optimizer);
  } else if (blockIdx.x < firstTableBlock) {
    updateLayers(model, gradients, optimizer, blockIdx.x - 1);
  } else {
    updateTables(model, gradients, optimizer, blockIdx.x - firstTableBlock, gridDim.x - firstTableBlock);
  }
}

/// Starts loss scaling afresh from the largest finite magnitude among `count` numbers. The blocks meet in `tally`: the
/// bits of the peak so far, and how many have finished. The last of them leaves both zero again.
extern "C" __global__ void __launch_bounds__(kParameterThreads)
    calibrateFromPeak(const void* numbers, bool areHalves, unsigned long long count, unsigned* tally,
                      LossScale* scale) {
  awaitEarlierKernels();
  float peak = 0;
  _Pragma("unroll 8") for (auto i = 0ULL + blockIdx.x * kParameterThreads + threadIdx.x; i < count;
                           i += gridDim.x * kParameterThreads) {
    const float value =
        areHalves ? toFloat(static_cast<const Half*>(numbers)[i]) : static_cast<const float*>(numbers)[i];
    if (isFinite(value)) peak = fmaxf(peak, fabsf(value));
  }
  peak = reduceBlock(peak, Maximum{});
  if (threadIdx.x != 0) return;
  atomicMax(&tally[0], __float_as_uint(peak));
  __threadfence();
  if (atomicInc(&tally[1], gridDim.x - 1) != gridDim.x - 1) return;
  __threadfence();
  *scale = {__uint_as_float(atomicExch(&tally[0], 0)), 0, 0};
}

/// Starts loss scaling afresh from the peak in the reports. One block.
extern "C" __global__ void __launch_bounds__(kParameterThreads) calibrate(const GradientArguments gradients) {
  awaitEarlierKernels();
  const float peak = totalOfReports(gradients).peakGradient;
  if (threadIdx.x == 0) *gradients.scale = {peak, 0, 0};
}

/// Starts loss scaling for a second-order pass, from the peaks of the two kinds of gradient that it is given.
extern "C" __global__ void __launch_bounds__(kParameterThreads)
    calibrateSecondOrder(const DirectionScale direction, const LossScale* ofTangents, const LossScale* ofValues,
                         LossScale* scale) {
  awaitEarlierKernels();
  const float peak =
      fmaxf(ofTangents->peakGradient * tangentUnscale(direction), ofValues != nullptr ? ofValues->peakGradient : 0);
  if (threadIdx.x == 0) *scale = {kSecondOrderHeadroom * peak, 0, 0};
}

}  // namespace minidxnn::cuda
