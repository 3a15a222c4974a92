// Renders a texture from a trained network: (u, v) in, a grey level out.

#include "common/rendering.hpp"
#include "common/shader_path.hpp"

using namespace minidxnn;

int main(int argc, char** argv) {
  return ex::run(ex::Example::Inference, argc, argv, [](const ex::Options& options) {
    // A model is a plain value: its shape, and fp32 parameters. This reads .bin and .mdxn files alike.
    const Model model = Model::load(options.model);
    if (model.config().inputs != 2) throw FileError(options.model + ": the model must have two inputs, u and v");

    // A Network is a model made ready for one device.
    const std::optional<Device> device = ex::openDevice(options, model);
    const Image image = device ? ex::render(Network(*device, model), options.width, options.height, 1)
                               : ex::render(ex::ShaderNetwork(options, model), options.width, options.height, 1);
    ex::saveResults(options, model, image);
  });
}
