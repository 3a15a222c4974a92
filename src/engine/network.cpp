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

}  // namespace minidxnn
