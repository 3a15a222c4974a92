#include "common/rendering.hpp"

#include <cstdio>
#include <string>

#include "common/shader_path.hpp"

namespace ex {
namespace {

void savePgm(const minidxnn::Image& image, const std::string& path, const minidxnn::OutputOptions& output) {
  std::string file = "P5\n# " + std::string(minidxnn::kOutputStamp) + '\n' + std::to_string(image.width()) + ' ' +
                     std::to_string(image.height()) + "\n255\n";
  file.append(reinterpret_cast<const char*>(image.bytes().data()), image.bytes().size());
  minidxnn::writeOutput(path, minidxnn::OutputKind::Image, std::as_bytes(std::span(file)), output);
}

}  // namespace

minidxnn::Image renderOn(const std::optional<minidxnn::Device>& device, const Options& options,
                         const minidxnn::Model& model, int width, int height, int channels) {
  return device ? render(minidxnn::Network(*device, model), width, height, channels)
                : render(ShaderNetwork(options, model), width, height, channels);
}

void saveResults(const Options& options, const minidxnn::Model& model, const minidxnn::Image& image) {
  if (!options.saveModel.empty()) {
    model.save(options.saveModel, options.output);
    std::printf("Wrote %s\n", options.saveModel.c_str());
  }
  const bool asPgm = image.channels() == 1 && extensionOf(options.outputImage) != ".png";
  asPgm ? savePgm(image, options.outputImage, options.output) : image.save(options.outputImage, options.output);
  std::printf("Wrote %s\n", options.outputImage.c_str());
}

}  // namespace ex
