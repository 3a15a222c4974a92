#pragma once

#include <map>
#include <optional>

#include "backends/cuda/segmented_pass.hpp"

namespace minidxnn::cuda {

/// The arrays of one call. Those that it lacks have null data.
struct Batch {
  std::size_t size = 0;
  ConstArray inputs;
  ConstArray outputs;  ///< Or targets, or output gradients.
  Array inputGradients;
  ConstArray inputDirections;
  ConstArray valueGradients;
  Array outputDirections;
};

/// What a network and a trainer both are: a model's fp16 parameters on a GPU, and the passes that read them. Its calls
/// need a Gpu::Scope.
class DeviceModel {
 public:
  DeviceModel(Gpu& gpu, ModelLayout layout);
  DeviceModel(const DeviceModel&) = delete;
  DeviceModel& operator=(const DeviceModel&) = delete;

  const ModelLayout& layout() const { return layout_; }
  const PackedLayout& packed() const { return packed_; }

  /// `parameters` is where a kernel reads or writes the fp32 values.
  ParameterArguments parameterArguments(float* parameters, const LatentView& view = {}) const;
  Kernel parameterKernel(const char* name) const;

  /// Makes the fp16 copy of `parameters`.
  void pack(const float* parameters, const LatentView& view, Stream stream);

  /// Compiles the pass on its first use. `arguments` has what the model and the batch do not tell.
  GradientArguments run(Purpose purpose, LossKind loss, const Batch& batch, PassArguments arguments, Stream stream);

  /// Turns what the last pass has left into a step of the optimizer.
  void update(const ParameterArguments& model, const GradientArguments& gradients, const OptimizerArguments& optimizer,
              Stream stream);
  /// Or writes its gradients, in the order of the parameters.
  void collect(const GradientArguments& gradients, float* parameterGradients, Stream stream);

  /// Zeros, between one pass's end and the next one's start.
  long long* tableGradients();

  /// Sets `scale` for a batch by a trial run, which adds nothing to the tables' gradients.
  void calibrateByTrial(Purpose purpose, LossKind loss, const Batch& batch, PassArguments arguments, Stream stream);
  /// Sets `scale` for gradients that are the last layer's deltas as they are.
  void calibrateFrom(ConstArray deltas, LossScale* scale, Stream stream);

 private:
  const std::optional<SegmentedPass>& segmentedPass(const PassKind& kind);
  /// Leaves out the levels that are pending, which come last.
  ParameterArguments withoutSlices(ParameterArguments model) const;

  Gpu& gpu_;
  ModelLayout layout_;
  PackedLayout packed_;
  DeviceArray<int> parameterOfSlot_;
  DeviceArray<unsigned short> weights_;
  DeviceArray<unsigned short> tables_;
  DeviceArray<MipTable> mipTables_;
  DeviceArray<long long> tableGradients_;
  Workspace workspace_;
  std::map<PassKind, Pass> passes_;
  std::map<PassKind, std::optional<SegmentedPass>> segmentedPasses_;  ///< Empty where segments do not serve.
  Kernel pack_ = parameterKernel("pack");
  DeviceArray<unsigned> peakTally_{gpu_, 2};
  Kernel calibrateFromPeak_ = parameterKernel("calibrateFromPeak");
  Kernel update_ = parameterKernel("update");
  Kernel collect_ = parameterKernel("collectGradients");
  Kernel calibrate_ = parameterKernel("calibrate");
};

}  // namespace minidxnn::cuda
