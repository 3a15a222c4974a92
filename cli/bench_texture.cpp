#include "bench_texture.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bench_warm_up.hpp"

namespace minidxnn::cli::bench {
namespace {

/// A value where its errors are even, from 0 to 1 over the map's range.
double evenly(const TextureMap& map, const TextureChannel& channel, double value) {
  if (map.type != SampleType::Float32 || channel.lowest == channel.highest) return value;
  const auto curve = [&](double x) { return channel.knee > 0 ? std::asinh(x / channel.knee) : x; };
  return (curve(value) - curve(channel.lowest)) / (curve(channel.highest) - curve(channel.lowest));
}

/// Compares a spread of texels with Texture::texel, which uses no device.
void check(const Texture& texture, TextureDecoder& decoder, Measurement& measurement) {
  constexpr int kRows = 32;
  double difference = 0;
  double norm = 0;
  double largest = 0;
  for (int row = 0; row < kRows; ++row) {
    const int y = (texture.height() - 1) * row / (kRows - 1);
    const std::vector<Image> images = decoder.decode(0, {0, y, texture.width(), 1});
    for (int x = 0; x < texture.width(); x += texture.width() / kRows | 1) {
      const std::vector<float> exact = texture.texel(x, y);
      auto next = exact.begin();
      for (std::size_t index = 0; index < images.size(); ++index) {
        const TextureMap& map = texture.maps()[index];
        const std::vector<float> decoded = images[index].row(0);
        for (std::size_t c = 0; c < map.channels.size(); ++c) {
          const double expected = evenly(map, map.channels[c], *next++);
          const double error = evenly(map, map.channels[c], decoded[x * map.channels.size() + c]) - expected;
          difference += error * error;
          norm += expected * expected;
          largest = std::max(largest, 255 * std::abs(error));
        }
      }
    }
  }
  measurement.relativeError = difference == 0 ? 0 : std::sqrt(difference / norm);
  // Rounding to a sample adds half a level, unless the profile gives the samples themselves.
  const double allowed = mdxn_describe(texture.handle())->exact != 0 ? 1e-4 : 1.5;
  if (!(largest <= allowed && std::isfinite(difference))) {
    measurement.fault = fmt::format("a value is {:.2f} 8-bit levels from the exact one", largest);
  }
}

}  // namespace

Measurement measureDecoding(const Device& device, const Texture& texture, const Ceilings& ceilings) {
  TextureDecoder decoder(device, texture);
  warmUp(device, [&] { return decoder.measureSeconds(); });
  const double flops = 2.0 * mdxn_describe(texture.handle())->multiply_adds * texture.width() * texture.height();
  Measurement measurement{
      .workload = "decode", .seconds = decoder.measureSeconds(), .floorSeconds = flops / ceilings.flopsPerSecond};
  check(texture, decoder, measurement);
  return measurement;
}

}  // namespace minidxnn::cli::bench
