// Trains a network on a colour image. An encoding of the coordinates gives it the detail that (u, v) alone cannot.

#include "common/rendering.hpp"
#include "common/shader_path.hpp"
#include "common/training.hpp"

using namespace minidxnn;

namespace {

Encoding chosenEncoding(const ex::Options& options) {
  // Trained features at the vertices of a grid: most of the picture ends up in them.
  if (options.encoding == "grid") return DenseGridEncoding{options.gridResolution, options.gridFeatures};
  // Sines and cosines of doubling frequency, with nothing to train.
  if (options.encoding == "positional") return PositionalEncoding{options.frequencies};
  return NoEncoding{};
}

/// Multiplies the loss, which keeps small gradients clear of fp16's underflow, and has the optimizer undo that. Adam
/// and Lion are blind to the gradient's scale but for their epsilon.
TrainingConfig withScaledLoss(Optimizer optimizer, float scale, int outputs) {
  optimizer.epsilon *= scale;
  if (optimizer.kind == OptimizerKind::Sgd) optimizer.learningRate /= scale;
  return {.loss = {.weights = std::vector<float>(outputs, scale)}, .optimizer = optimizer};
}

}  // namespace

int main(int argc, char** argv) {
  return ex::run(ex::Example::Compression, argc, argv, [](const ex::Options& options) {
    // The outputs are red, green, blue and a filler.
    Model model({.inputs = 2,
                 .encoding = chosenEncoding(options),
                 .hidden = std::vector<int>(options.hiddenLayers, options.hiddenWidth),
                 .outputs = 4,
                 .hiddenActivation = options.activation,
                 .outputActivation = Activation::Sigmoid,
                 .bias = options.bias});
    const ex::Texture texture = options.inputImage.empty()
                                    ? ex::patternTexture(options.pattern, options.width, options.height)
                                    : ex::imageTexture(Image::load(options.inputImage));
    const ex::Samples samples = ex::prepare(model, texture, options);

    // The grid's features are parameters like any other, so the same step trains them.
    const TrainingConfig config = withScaledLoss(options.optimizer, options.lossScale, model.config().outputs);
    const std::optional<Device> device = ex::openDevice(options, model);
    model = device ? ex::train(Trainer(*device, model, config), samples, options)
                   : ex::train(ex::ShaderTrainer(options, model, config), samples, options);

    ex::saveResults(options, model, ex::renderOn(device, options, model, texture.width, texture.height, 3));
  });
}
