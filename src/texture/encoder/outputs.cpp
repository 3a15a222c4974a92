#include "texture/encoder/outputs.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "decoder/curve.hpp"
#include "texture/samples.hpp"

namespace minidxnn::encoder {
namespace {

using namespace tiled;

int bytesOf(SampleType type) { return type == SampleType::Uint8 ? 1 : type == SampleType::Uint16 ? 2 : 4; }

bool hasOutliers(const Material& material, std::size_t map, int channel) {
  const float constant = material.maps()[map].channels[channel].lowest;
  for (int mip = 0; mip < material.mips(); ++mip) {
    const Image& image = material.image(map, mip);
    if (!isConstant(image, channel) || valueAt(image, 0, 0, channel) != constant) return true;
  }
  return false;
}

}  // namespace

Outputs outputsOf(const Material& material) {
  Outputs outputs{material.maps(), std::vector<Output>(material.outputs())};
  for (std::size_t map = 0; map < outputs.maps.size(); ++map) {
    const SampleType type = outputs.maps[map].type;
    for (int index = 0; index < std::ssize(outputs.maps[map].channels); ++index) {
      TextureChannel& channel = outputs.maps[map].channels[index];
      if (channel.output < 0 && type == SampleType::Float32 && hasOutliers(material, map, index)) {
        channel.output = static_cast<int>(outputs.list.size());
        outputs.list.emplace_back();
      }
      if (channel.output < 0) {
        channel.knee = 0;
        channel.offset = channel.lowest;
        continue;
      }
      Output& output = outputs.list[channel.output];
      if (output.copies == 0) {
        const double low = decoder::onCurve<double>(channel.lowest, channel.knee);
        const double peak = material.peak(map, index) > 0 ? material.peak(map, index) : 1;
        output = {.map = map,
                  .channel = index,
                  .low = low,
                  .span = std::max(decoder::onCurve<double>(channel.highest, channel.knee) - low, 1e-6 * peak),
                  .peak = peak,
                  .type = type,
                  .isMask = material.isMask(map, index)};
      }
      ++output.copies;
      output.weight += material.weight(map, index);
      channel.scale = 1 / topOf(type);
    }
  }
  return outputs;
}

std::vector<std::byte> plainMip(const Material& material, std::span<const Output> outputs, int mip) {
  std::vector<std::byte> bytes;
  for (const Output& output : outputs) {
    const Image& image = material.image(output.map, mip);
    const std::size_t first = bytes.size();
    bytes.resize(first + texelsOf(image) * bytesOf(output.type));
    visitSamples(image, [&](const auto* samples) {
      for (std::size_t texel = 0; texel < texelsOf(image); ++texel)
        std::memcpy(&bytes[first + texel * sizeof *samples], samples + texel * image.channels() + output.channel,
                    sizeof *samples);
    });
  }
  return bytes;
}

std::uint64_t plainBytes(const Material& material, std::span<const Output> outputs, int firstMip) {
  std::uint64_t bytes = 0;
  for (int mip = firstMip; mip < material.mips(); ++mip) {
    for (const Output& output : outputs) bytes += texelsOf(material.image(output.map, mip)) * bytesOf(output.type);
  }
  return bytes;
}

}  // namespace minidxnn::encoder
