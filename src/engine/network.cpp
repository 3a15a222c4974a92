#include "minidxnn/network.hpp"

#include <algorithm>
#include <vector>

#include "engine/access.hpp"
#include "engine/staging.hpp"
#include "support/require.hpp"

namespace minidxnn {
namespace {

/// Inference stages at most this many numbers of an array at a time, so that a batch need not fit on the device.
constexpr std::size_t kStagedNumbers = std::size_t{1} << 24;

void requireParameterArray(ConstArray array, std::string_view what, const ModelLayout& layout) {
  requireUsable(array, what);
  require(array.type == DataType::Float32, "{} must be fp32", what);
  require(array.size == layout.parameterCount(), "{} have {} numbers, but the model has {} parameters", what,
          array.size, layout.parameterCount());
}

}  // namespace

struct Network::State {
  State(const Device& device, const ModelConfig& config)
      : backend(detail::Access::backend(device)), layout(config), network(backend->makeNetwork(layout)) {}

  std::shared_ptr<detail::Backend> backend;
  ModelLayout layout;
  std::unique_ptr<detail::BackendNetwork> network;
  Staging inputs{*backend};
  Staging outputs{*backend};     // Also their gradients.
  Staging parameters{*backend};  // Also their gradients.
  Staging inputGradients{*backend};
  Staging inputDirections{*backend};
  Staging parameterDirections{*backend};
  Staging valueGradients{*backend};
  Staging outputDirections{*backend};
};

Network::Network(const Device& device, const Model& model) : state_(std::make_unique<State>(device, model.config())) {
  // Staged apart, so that the network does not keep a second copy of large tables.
  Staging staging(*state_->backend);
  const ConstArray parameters = staging.input(model.parameters(), {});
  state_->network->setParameters(static_cast<const float*>(parameters.data), {});
  device.synchronize();  // So that any stream may use it.
}

Network::Network(Network&&) noexcept = default;
Network& Network::operator=(Network&&) noexcept = default;
Network::~Network() = default;

const ModelConfig& Network::config() const { return state_->layout.config; }

void Network::setParameters(ConstArray parameters, Stream stream) {
  requireParameterArray(parameters, "the parameters", state_->layout);
  state_->network->setParameters(static_cast<const float*>(state_->parameters.input(parameters, stream).data), stream);
}

void Network::borrowParameters(ConstArray ofLayers, ConstArray ofEncoding, Stream stream) {
  const ModelLayout& layout = state_->layout;
  for (const ConstArray piece : {ofLayers, ofEncoding}) {
    requireUsable(piece, "the parameters");
    require(piece.type == DataType::Float32, "the parameters must be fp32");
  }
  require(ofLayers.size == layout.layerParameterCount && ofEncoding.size == layout.encoding.parameterCount,
          "{} and {} parameters were given, but the layers have {} and the encoding {}", ofLayers.size, ofEncoding.size,
          layout.layerParameterCount, layout.encoding.parameterCount);
  const auto* layers = static_cast<const float*>(ofLayers.data);
  if (state_->network->borrowParameters(layers, static_cast<const float*>(ofEncoding.data))) return;

  if (ofEncoding.size == 0 || (ofEncoding.data == layers + ofLayers.size && ofEncoding.memory == ofLayers.memory)) {
    setParameters({layers, layout.parameterCount(), DataType::Float32, ofLayers.memory}, stream);
    return;
  }
  const Array joined = state_->parameters.reserve(layout.parameterCount(), DataType::Float32);
  state_->backend->copy(ofLayers, joined.slice(0, ofLayers.size), stream);
  state_->backend->copy(ofEncoding, joined.slice(ofLayers.size, ofEncoding.size), stream);
  state_->network->setParameters(static_cast<const float*>(joined.data), stream);
}

void Network::infer(ConstArray inputs, Array outputs, Stream stream) {
  const auto inputWidth = static_cast<std::size_t>(config().inputs);
  const auto outputWidth = static_cast<std::size_t>(config().outputs);
  const std::size_t batch = batchOf(inputs, config().inputs);
  requireBatch(outputs, "the outputs", batch, config().outputs);

  const bool staged = state_->inputs.needed(inputs) || state_->outputs.needed(outputs);
  const std::size_t chunk = staged ? kStagedNumbers / std::max(inputWidth, outputWidth) : batch;
  for (std::size_t first = 0; first < batch; first += chunk) {
    const std::size_t count = std::min(chunk, batch - first);
    const Array result = outputs.slice(first * outputWidth, count * outputWidth);
    state_->network->infer(state_->inputs.input(inputs.slice(first * inputWidth, count * inputWidth), stream),
                           state_->outputs.output(result), count, stream);
    state_->outputs.deliver(result, stream);
  }
}

void Network::backward(ConstArray inputs, ConstArray outputGradients, Array parameterGradients, Array inputGradients,
                       Stream stream) {
  const std::size_t batch = batchOf(inputs, config().inputs);
  requireBatch(outputGradients, "the output gradients", batch, config().outputs);
  if (parameterGradients.size > 0) requireParameterArray(parameterGradients, "the parameter gradients", state_->layout);
  if (inputGradients.size > 0) requireBatch(inputGradients, "the input gradients", batch, config().inputs);
  if (parameterGradients.size == 0 && inputGradients.size == 0) return;

  if (batch == 0) {
    state_->backend->copy(std::vector<float>(parameterGradients.size), parameterGradients, stream);
    return;
  }
  state_->network->backward(state_->inputs.input(inputs, stream), state_->outputs.input(outputGradients, stream),
                            static_cast<float*>(state_->parameters.output(parameterGradients).data),
                            state_->inputGradients.output(inputGradients), batch, stream);
  state_->parameters.deliver(parameterGradients, stream);
  state_->inputGradients.deliver(inputGradients, stream);
}

void Network::doubleBackward(const DoubleBackward& arrays, Stream stream) {
  State& state = *state_;
  const std::size_t batch = batchOf(arrays.inputs, config().inputs);
  requireBatch(arrays.outputGradients, "the output gradients", batch, config().outputs);
  const auto allowBatch = [&](ConstArray array, std::string_view what, int width) {
    if (array.size > 0) requireBatch(array, what, batch, width);
  };
  const auto allowParameters = [&](ConstArray array, std::string_view what) {
    if (array.size > 0) requireParameterArray(array, what, state.layout);
  };
  allowBatch(arrays.inputDirections, "the input directions", config().inputs);
  allowParameters(arrays.parameterDirections, "the parameter directions");
  allowBatch(arrays.valueGradients, "the value gradients", config().outputs);
  allowParameters(arrays.parameterGradients, "the parameter gradients");
  allowBatch(arrays.inputGradients, "the input gradients", config().inputs);
  allowBatch(arrays.outputDirections, "the output directions", config().outputs);
  if (arrays.parameterGradients.size + arrays.inputGradients.size + arrays.outputDirections.size == 0) return;

  if (batch == 0) {
    state.backend->copy(std::vector<float>(arrays.parameterGradients.size), arrays.parameterGradients, stream);
    return;
  }
  const auto given = [&](Staging& staging, ConstArray array) {
    return array.size > 0 ? staging.input(array, stream) : ConstArray{};
  };
  const std::vector<float> zeros(arrays.inputDirections.size > 0 ? 0 : arrays.inputs.size);
  state.network->doubleBackward(
      {.inputs = given(state.inputs, arrays.inputs),
       .outputGradients = given(state.outputs, arrays.outputGradients),
       .inputDirections = given(state.inputDirections, zeros.empty() ? arrays.inputDirections : ConstArray(zeros)),
       .parameterDirections = given(state.parameterDirections, arrays.parameterDirections),
       .valueGradients = given(state.valueGradients, arrays.valueGradients),
       .parameterGradients = state.parameters.output(arrays.parameterGradients),
       .inputGradients = state.inputGradients.output(arrays.inputGradients),
       .outputDirections = state.outputDirections.output(arrays.outputDirections)},
      batch, stream);
  state.parameters.deliver(arrays.parameterGradients, stream);
  state.inputGradients.deliver(arrays.inputGradients, stream);
  state.outputDirections.deliver(arrays.outputDirections, stream);
}

}  // namespace minidxnn
