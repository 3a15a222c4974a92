#pragma once

#include <optional>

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
  compute::Dispatch registers() const {
    return {.reads = {nullptr, slots_.get()}, .writes = {nullptr, nullptr, sums_.get(), scales_.get()}};
  }

  /// Starts loss scaling afresh, from a trial pass.
  void calibrate(const Batch& batch, PassArguments arguments);
  /// Leaves the batch's scaled gradients for a kernel to take, as one must before the next.
  void sum(const Batch& batch, const PassArguments& arguments);
  /// Waits. If that sum overflowed, leaves the next one more room and says so, until there is no more to give.
  bool backOffAfterOverflow();

 private:
  /// Has the kernel compiled, and the buffers made for the path that it takes.
  void prepare(const Batch& batch);
  /// On as many samples from `first` on as the replicas take. Returns its groups.
  std::size_t runPass(const Batch& batch, std::size_t first, const PassArguments& arguments);

  Context& context_;
  DeviceModel& model_;
  SharedBuffer lossWeights_;
  SharedBuffer scales_;
  SharedBuffer replicas_;  ///< As many as a batch has needed. They are all zeros between passes.
  std::size_t replicasBytes_ = 0;
  std::optional<compute::MatrixPath> path_;  ///< That the next two were made for.
  SharedBuffer sums_;
  SharedBuffer slots_;
  compute::Pipeline& gather_;
};

}  // namespace minidxnn::shader
