#include "texture/samples.hpp"

#include <future>

#include "backends/cpu/processor.hpp"

namespace minidxnn {

float valueAt(const Image& image, int x, int y, int channel) {
  const std::size_t index = (static_cast<std::size_t>(y) * image.width() + x) * image.channels() + channel;
  return visitSamples(image, [&](auto* samples) { return static_cast<float>(samples[index]); }) / topOf(image.type());
}

void readChannel(const Image& image, int y, int channel, float* values) {
  const std::size_t width = image.width();
  const std::size_t stride = image.channels();
  visitSamples(image, [&](auto* samples) {
    samples += y * width * stride + channel;
    for (std::size_t x = 0; x < width; ++x) values[x] = samples[x * stride];
  });
  const float top = topOf(image.type());
  for (std::size_t x = 0; x < width; ++x) values[x] /= top;
}

void writeChannel(Image& image, int y, int channel, const float* values) {
  const std::size_t width = image.width();
  const std::size_t stride = image.channels();
  const float top = topOf(image.type());
  visitSamples(image, [=]<typename Sample>(Sample* samples) {
    samples += y * width * stride + channel;
    for (std::size_t x = 0; x < width; ++x) {
      if constexpr (std::is_integral_v<Sample>) {
        samples[x * stride] = static_cast<Sample>(std::min(top, std::max(0.0F, values[x] * top + 0.5F)));
      } else {
        // A mean of values near the largest float can overflow.
        constexpr float kLargest = std::numeric_limits<float>::max();
        samples[x * stride] = std::min(kLargest, std::max(-kLargest, values[x]));
      }
    }
  });
}

bool isConstant(const Image& image, int channel) {
  const std::size_t stride = image.channels();
  const std::size_t count = texelsOf(image) * stride;
  return visitSamples(image, [=](auto* samples) {
    for (std::size_t i = channel; i < count; i += stride) {
      if (samples[i] != samples[channel]) return false;
    }
    return true;
  });
}

bool channelsAreEqual(const Image& image, int first, int second) {
  const std::size_t stride = image.channels();
  const std::size_t count = texelsOf(image) * stride;
  return visitSamples(image, [=](auto* samples) {
    for (std::size_t i = 0; i < count; i += stride) {
      if (samples[i + first] != samples[i + second]) return false;
    }
    return true;
  });
}

std::vector<TexelPosition> spreadTexels(const Image& image, std::size_t count) {
  const std::uint64_t texels = texelsOf(image);
  std::vector<TexelPosition> positions(std::min<std::uint64_t>(count, texels));
  for (std::uint64_t i = 0; i < positions.size(); ++i) {
    // One texel of each stretch, placed in it by a hash.
    const std::uint64_t first = i * texels / positions.size();
    const std::uint64_t length = (i + 1) * texels / positions.size() - first;
    const std::uint64_t index = first + ((i * i * 0x9E3779B97F4A7C15U >> 32) * length >> 32);
    positions[i] = {static_cast<int>(index % image.width()), static_cast<int>(index / image.width())};
  }
  return positions;
}

void forEachBand(int rows, int width, int threads, const std::function<void(int first, int end)>& work) {
  constexpr int kTexelsWorthAThread = 1 << 15;
  int bands = std::min(rows, rows * width / kTexelsWorthAThread);
  if (bands > 1) bands = std::min(bands, threads > 0 ? threads : cpu::usableCores());
  if (bands <= 1) return work(0, rows);
  std::vector<std::future<void>> others;
  for (int band = 1; band < bands; ++band) {
    others.push_back(std::async(std::launch::async, work, rows * band / bands, rows * (band + 1) / bands));
  }
  work(0, rows / bands);
  for (std::future<void>& other : others) other.get();
}

}  // namespace minidxnn
