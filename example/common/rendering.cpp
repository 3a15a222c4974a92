#include "common/rendering.hpp"

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <system_error>

#include "common/shader_path.hpp"

namespace ex {
namespace {

void savePgm(const minidxnn::Image& image, const std::string& path) {
  std::ofstream file(path, std::ios::binary);
  file << "P5\n# minidxnn\n" << image.width() << ' ' << image.height() << "\n255\n";
  file.write(reinterpret_cast<const char*>(image.bytes().data()), std::ssize(image.bytes()));
  file.close();
  if (!file) throw minidxnn::FileError(path + ": cannot be written: " + std::generic_category().message(errno));
}

}  // namespace

minidxnn::Image renderOn(const std::optional<minidxnn::Device>& device, const Options& options,
                         const minidxnn::Model& model, int width, int height, int channels) {
  return device ? render(minidxnn::Network(*device, model), width, height, channels)
                : render(ShaderNetwork(options, model), width, height, channels);
}

void saveResults(const Options& options, const minidxnn::Model& model, const minidxnn::Image& image) {
  if (!options.saveModel.empty()) {
    model.save(options.saveModel);
    std::printf("Wrote %s\n", options.saveModel.c_str());
  }
  image.channels() == 1 ? savePgm(image, options.outputImage) : image.save(options.outputImage);
  std::printf("Wrote %s\n", options.outputImage.c_str());
}

}  // namespace ex
