// Trains a network to reproduce a grey pattern from its coordinates, then renders it.

#include "common/rendering.hpp"
#include "common/shader_path.hpp"
#include "common/training.hpp"

using namespace minidxnn;

int main(int argc, char** argv) {
  return ex::run(ex::Example::Training, argc, argv, [](const ex::Options& options) {
    // Output 0 is the grey level. Output 1 is a filler, which the .bin format requires.
    Model model({.inputs = 2,
                 .hidden = std::vector<int>(options.hiddenLayers, options.hiddenWidth),
                 .outputs = 2,
                 .hiddenActivation = options.activation,
                 .outputActivation = Activation::Sigmoid,
                 .bias = options.bias});
    const ex::Texture texture = ex::patternTexture(options.pattern, options.width, options.height);
    const ex::Samples samples = ex::prepare(model, texture, options);

    // A Trainer keeps the parameters and the optimizer's state on its device. The loss is L2 by default.
    const TrainingConfig config{.optimizer = options.optimizer};
    const std::optional<Device> device = ex::openDevice(options, model);
    model = device ? ex::train(Trainer(*device, model, config), samples, options)
                   : ex::train(ex::ShaderTrainer(options, model, config), samples, options);

    ex::saveResults(options, model, ex::renderOn(device, options, model, texture.width, texture.height, 1));
  });
}
