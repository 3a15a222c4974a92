#pragma once

#include <map>
#include <tuple>

#include "backends/shader/kernel_source.hpp"

namespace minidxnn::shader {

/// The arrays of a pass.
struct Batch {
  std::size_t size;
  ConstArray inputs;
  ConstArray outputs;  ///< Or targets, or the outputs' gradients.
  Array inputGradients;
};

/// A model in the buffers that its shaders read, and the running of those shaders.
class DeviceModel {
 public:
  DeviceModel(Context& context, const ModelLayout& layout);

  const ModelPlan& plan() const { return plan_; }

  /// From fp32 parameters in the device's memory.
  void pack(const float* parameters);
  /// Needed after any other change to the packed weights.
  void convertWeights();

  /// Has the pass's kernel compiled, on the first path where it can be. The plan says which; that of a backward pass
  /// decides how its gradients lie. Returns the samples that a group takes at once.
  std::size_t prepare(Pass pass, const Batch& batch) { return kernelFor(pass, batch).samplesPerGroup; }

  /// `buffers` and `arguments` bring what only the backward pass has. Returns the groups of the largest dispatch.
  std::size_t run(Pass pass, const Batch& batch, PassArguments arguments = {}, compute::Dispatch buffers = {});

  /// Runs a kernel that includes parameters.hlsli, on `array` unless that is null. `buffers` brings the gradients'
  /// registers.
  void runOverParameters(compute::Pipeline& kernel, const float* array, ParameterArguments arguments,
                         compute::Dispatch buffers);

 private:
  struct Kernel {
    compute::Pipeline* pipeline = nullptr;
    std::size_t samplesPerGroup = 0;
  };

  Kernel kernelFor(Pass pass, const Batch& batch);

  Context& context_;
  ModelPlan plan_;
  SharedBuffer slots_;
  SharedBuffer packed_;
  SharedBuffer optimal_;
  std::vector<compute::MatrixConversion> conversions_;
  std::map<std::tuple<Pass, ArrayFormat, ArrayFormat>, Kernel> kernels_;
};

}  // namespace minidxnn::shader
