#include <optional>

#include "texture/band_decoder.hpp"
#include "texture/texture_data.hpp"

namespace minidxnn::detail {
namespace {

std::vector<float> inputsOf(const Texture& texture, int mip, Region band) {
  const auto width = static_cast<float>(texture.width(mip));
  const auto height = static_cast<float>(texture.height(mip));
  const std::size_t stride = texture.mips() > 1 ? 3 : 2;
  std::vector<float> inputs(stride * band.width * band.height, static_cast<float>(mip));
  float* input = inputs.data();
  for (int y = band.y; y < band.y + band.height; ++y) {
    for (int x = band.x; x < band.x + band.width; ++x, input += stride) {
      input[0] = (static_cast<float>(x) + 0.5F) / width;
      input[1] = (static_cast<float>(y) + 0.5F) / height;
    }
  }
  return inputs;
}

void storeRow(const TextureMap& map, const float* outputs, int outputCount, Image& image, int y) {
  const std::size_t channels = map.channels.size();
  std::vector<float> values(channels * image.width());
  for (std::size_t index = 0; index < channels; ++index) {
    const TextureChannel channel = map.channels[index];
    for (int x = 0; x < image.width(); ++x)
      values[x * channels + index] = channelValue(channel, outputs + x * outputCount);
  }
  image.setRow(y, values);
}

class NetworkDecoder final : public BandDecoder {
 public:
  NetworkDecoder(const Device& device, const Texture& texture)
      : device_(device), texture_(texture), network_(device, unpackTexture(texture)) {}

  void select(int mip, Region band) override {
    band_ = band;
    const std::vector<float> inputs = inputsOf(texture_, mip, band);
    const std::size_t outputCount = rowOutputs() * band.height;
    if (!storage_ || storage_->array().size < inputs.size() + outputCount) {
      storage_.emplace(device_, inputs.size() + outputCount);
    }
    outputs_ = storage_->array().slice(0, outputCount);
    inputs_ = storage_->array().slice(outputCount, inputs.size());
    device_.copy(inputs, inputs_);
  }

  void run() override { network_.infer(inputs_, outputs_); }

  void read(std::span<Image> images, int firstRow) override {
    hostOutputs_.resize(outputs_.size);
    device_.copy(outputs_, hostOutputs_);
    for (int row = 0; row < band_.height; ++row) {
      for (std::size_t map = 0; map < images.size(); ++map) {
        storeRow(texture_.maps()[map], &hostOutputs_[rowOutputs() * row], network_.config().outputs, images[map],
                 firstRow + row);
      }
    }
  }

 private:
  std::size_t rowOutputs() const { return static_cast<std::size_t>(band_.width) * network_.config().outputs; }

  Device device_;
  Texture texture_;
  Network network_;
  Region band_;
  std::optional<Buffer> storage_;  ///< Holds the next two.
  Array inputs_;
  Array outputs_;
  std::vector<float> hostOutputs_;
};

}  // namespace

std::unique_ptr<BandDecoder> makeNetworkDecoder(const Device& device, const Texture& texture) {
  return std::make_unique<NetworkDecoder>(device, texture);
}

}  // namespace minidxnn::detail
