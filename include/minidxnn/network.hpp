#pragma once

#include <memory>

#include "minidxnn/device.hpp"
#include "minidxnn/model.hpp"

namespace minidxnn {

/// The arrays of Network::doubleBackward, for a loss L that depends on the results of a call of Network::backward.
/// All but the first two may be empty: a given array then counts as zeros, and a result is not computed.
struct DoubleBackward {
  ConstArray inputs;               ///< As that call had them.
  ConstArray outputGradients;      ///< Likewise.
  ConstArray inputDirections;      ///< dL/d(its input gradients).
  ConstArray parameterDirections;  ///< dL/d(its parameter gradients), in fp32. Not on cuda.
  ConstArray valueGradients;       ///< dL/d(outputs), if L depends on those too. It saves a call of backward.

  Array parameterGradients;  ///< dL/d(parameters), in fp32 and summed over the batch.
  Array inputGradients;      ///< dL/d(inputs).
  Array outputDirections;    ///< dL/d(outputGradients): the outputs' derivatives along the directions.
};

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

  /// The same in two pieces: the layers' parameters, and the encoding's. The cpu device reads the encoding's where they
  /// lie, so that the cost does not follow a table's size. Keep them alive for every call until they are replaced.
  void borrowParameters(ConstArray ofLayers, ConstArray ofEncoding, Stream stream = {});

  void infer(ConstArray inputs, Array outputs, Stream stream = {});

  /// Given dL/d(outputs) for a batch, overwrites `parameterGradients` (fp32, summed over the batch) and
  /// `inputGradients`. Pass an empty array for one that is not wanted. It runs the forward pass itself.
  void backward(ConstArray inputs, ConstArray outputGradients, Array parameterGradients, Array inputGradients,
                Stream stream = {});

  /// The backward pass of `backward`: second derivatives through the encoding and the layers, as an eikonal loss needs.
  /// It overwrites the results, and runs the earlier passes itself. A device that runs shaders throws DeviceError.
  void doubleBackward(const DoubleBackward& arrays, Stream stream = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace minidxnn
