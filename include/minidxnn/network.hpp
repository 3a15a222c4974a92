#pragma once

#include <memory>

#include "minidxnn/device.hpp"
#include "minidxnn/model.hpp"

namespace minidxnn {

/// A model made ready to run on a device.
///
/// The size of the batch, 0 included, follows from the size of `inputs`; an array of a size that does not fit throws
/// ArgumentError. Arrays may be of either type and in either memory, and must not overlap. See Stream for when a call
/// returns.
class Network {
 public:
  Network(const Device& device, const Model& model);
  Network(Network&&) noexcept;
  Network& operator=(Network&&) noexcept;
  ~Network();

  const ModelConfig& config() const;

  /// Replaces the parameters, which are fp32 and ordered as in Model.
  void setParameters(ConstArray parameters, Stream stream = {});

  void infer(ConstArray inputs, Array outputs, Stream stream = {});

  /// Given dL/d(outputs) for a batch, overwrites `parameterGradients` (fp32, summed over the batch) and
  /// `inputGradients`. Pass an empty array for one that is not wanted. It runs the forward pass itself.
  void backward(ConstArray inputs, ConstArray outputGradients, Array parameterGradients, Array inputGradients,
                Stream stream = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace minidxnn
