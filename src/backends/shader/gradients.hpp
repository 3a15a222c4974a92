#pragma once

#include "backends/shader/device_model.hpp"

namespace minidxnn::shader {

/// A model's backward pass, with the buffers that it sums in.
class Gradients {
 public:
  /// `lossWeights` has a factor for each output.
  Gradients(Context& context, DeviceModel& model, const std::vector<float>& lossWeights);

  /// Two LossScale records.
  compute::Buffer& scales() const { return *scales_; }
  /// The registers of parameters.hlsli that are its to fill.
  compute::Dispatch registers() const { return {.writes = {nullptr, nullptr, sums_.get(), scales_.get()}}; }

  /// Starts loss scaling afresh, from a trial pass.
  void calibrate(const Batch& batch, PassArguments arguments);
  /// Leaves the batch's scaled gradients for a kernel to take, as one must before the next.
  void sum(const Batch& batch, const PassArguments& arguments);

 private:
  std::size_t runPass(const Batch& batch, const PassArguments& arguments);

  Context& context_;
  DeviceModel& model_;
  SharedBuffer lossWeights_;
  SharedBuffer scales_;
  SharedBuffer replicas_;
  SharedBuffer sums_;
  SharedBuffer matrixSums_;  ///< The same buffer, unless they are in an optimal layout.
  std::vector<compute::MatrixConversion> conversions_;
  compute::Pipeline& gather_;
};

}  // namespace minidxnn::shader
