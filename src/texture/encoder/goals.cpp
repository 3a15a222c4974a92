#include "texture/encoder/goals.hpp"

#include <algorithm>
#include <cmath>

#include "texture/samples.hpp"

namespace minidxnn::encoder {
namespace {

/// Heights, and data that we know nothing of, are not just looked at.
bool isMeasurement(const TextureChannel& channel) {
  return channel.output >= 0 && (channel.meaning == Meaning::Height || channel.meaning == Meaning::Data);
}

/// The second difference along both axes. It is 0 on ramps and upright edges, and has the deviation of any white noise.
double rippleAt(const Image& image, TexelPosition texel, int channel) {
  double sum = 0;
  for (const int down : {-1, 0, 1}) {
    for (const int across : {-1, 0, 1}) {
      const float value = valueAt(image, std::clamp(texel.x + across, 0, image.width() - 1),
                                  std::clamp(texel.y + down, 0, image.height() - 1), channel);
      sum += (down == 0 ? -2 : 1) * (across == 0 ? -2 : 1) * static_cast<double>(value);
    }
  }
  return std::abs(sum) / 6;
}

/// Whether most of a map has a grain of its own, which hides steps of 8 bits as dithering would.
bool isGrainy(const Material& material, std::size_t map, std::span<const TexelPosition> texels) {
  constexpr double kGrain = 0.75 / 255;
  const Image& image = material.image(map, 0);
  const auto hasGrain = [&](TexelPosition texel) {
    for (int i = 0; i < image.channels(); ++i) {
      if (rippleAt(image, texel, i) > kGrain * material.peak(map, i)) return true;
    }
    return false;
  };
  return 2 * std::ranges::count_if(texels, hasGrain) > std::ssize(texels);
}

}  // namespace

double defaultRate(int outputs) { return std::max(outputs * 2.0 / 3, 1.5); }

double defaultBudget(const Material& material) {
  return 4096 + defaultRate(material.outputs()) * material.width() * material.height() / 8;
}

double budgetOf(double rate) {
  rate *= 1 + 1e-9;  // For reading the digits back.
  const double unit = std::pow(10.0, std::floor(std::log10(rate)) - 2);
  return std::ceil(rate / unit) * unit;
}

std::optional<double> precisionFloor(const Material& material, std::size_t index) {
  constexpr double kWideRangeFloor = 45;
  const TextureMap& map = material.maps()[index];
  if (map.type == SampleType::Uint8) return {};
  const Image& image = material.image(index, 0);
  const std::vector<TexelPosition> texels = spreadTexels(image, 1 << 16);
  double sum = 0;
  for (int i = 0; i < image.channels(); ++i) {
    const TextureChannel& channel = map.channels[i];
    if (channel.knee > 0) return map.role == MapRole::Color ? std::nullopt : std::optional(kWideRangeFloor);
    if (channel.output < 0) continue;
    const double low = map.type == SampleType::Float32 ? channel.lowest : 0;
    double squares = 0;
    double count = 0;
    for (const auto [x, y] : texels) {
      const float value = valueAt(image, x, y, i);
      if (value < channel.lowest || value > channel.highest) continue;
      const double level = (value - low) * 255 / material.peak(index, i);
      squares += std::pow((level - std::round(level)) / 255, 2);
      ++count;
    }
    sum += squares / std::max(count, 1.0);
  }
  if (std::ranges::none_of(map.channels, isMeasurement) && isGrainy(material, index, texels)) return {};
  const double psnr = -10 * std::log10(sum / image.channels());
  constexpr double kExact = 100;
  return psnr < kExact ? std::optional(std::min(psnr, 70.0) + 0.1) : std::nullopt;
}

}  // namespace minidxnn::encoder
