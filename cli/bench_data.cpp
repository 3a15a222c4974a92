#include "bench_data.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

namespace minidxnn::cli::bench {
namespace {

/// Knuth's 64-bit linear congruential generator: several times quicker than the standard library's distributions.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  /// Never exactly at either end, or in the middle.
  float between(float low, float high) {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    return low + (high - low) * (static_cast<float>(static_cast<std::int32_t>(state_ >> 41)) + 0.5F) * 0x1p-23F;
  }

 private:
  std::uint64_t state_;
};

/// Fills `array` with copies of `pattern`. Only the first comes from the host.
void fillWithPattern(const Device& device, const std::vector<float>& pattern, Array array) {
  if (array.type == DataType::Float32) {
    device.copy(pattern, array.slice(0, pattern.size()));
  } else {
    std::vector<std::uint16_t> halves(pattern.size());
    std::transform(pattern.begin(), pattern.end(), halves.begin(), toHalf);
    device.copy({halves.data(), halves.size(), DataType::Float16, Memory::Host}, array.slice(0, halves.size()));
  }
  for (std::size_t filled = pattern.size(); filled < array.size; filled *= 2) {
    const std::size_t count = std::min(filled, array.size - filled);
    device.copy(array.slice(0, count), array.slice(filled, count));
  }
}

}  // namespace

Model randomModel(const ModelConfig& config) {
  Model model(config, 1);
  Random random(2);
  for (int layer = 0; layer < model.layerCount(); ++layer) {
    for (float& bias : model.biases(layer)) bias = random.between(-0.1F, 0.1F);
  }
  for (float& feature : model.encodingParameters()) feature = random.between(-0.5F, 0.5F);
  return model;
}

Buffer randomBuffer(const Device& device, std::size_t size, DataType type, float low, float high) {
  constexpr std::size_t kPrimePeriod = (1 << 23) + 9;  // No sample's width divides it, so no sample is repeated.
  std::vector<float> pattern(std::min(size, kPrimePeriod));
  Random random(size);
  for (float& value : pattern) value = random.between(low, high);
  Buffer buffer(device, size, type);
  fillWithPattern(device, pattern, buffer);
  return buffer;
}

Buffer rasterBuffer(const Device& device, std::size_t texels) {
  const int side = static_cast<int>(std::lround(std::sqrt(texels)));
  std::vector<float> coordinates;
  coordinates.reserve(2 * texels);
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) {
      for (const int texel : {x, y})
        coordinates.push_back((static_cast<float>(texel) + 0.5F) / static_cast<float>(side));
    }
  }
  return {device, coordinates};
}

Buffer shuffledCopies(const Device& device, std::span<const float> samples, int width, std::size_t count,
                      DataType type) {
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), std::minstd_rand());
  std::vector<float> values;
  values.reserve(count * width);
  for (const std::size_t index : order) {
    const std::span sample = samples.subspan(index * width % samples.size(), width);
    values.insert(values.end(), sample.begin(), sample.end());
  }
  Buffer buffer(device, values.size(), type);
  fillWithPattern(device, values, buffer);
  return buffer;
}

void poison(const Device& device, Array array) {
  const std::vector pattern(std::min<std::size_t>(array.size, 1024), std::numeric_limits<float>::quiet_NaN());
  fillWithPattern(device, pattern, array);
}

void download(const Device& device, ConstArray array, std::vector<float>& values) {
  const std::size_t first = values.size();
  values.resize(first + array.size);
  if (array.type == DataType::Float32) return device.copy(array, std::span(values).subspan(first));
  std::vector<std::uint16_t> halves(array.size);
  device.copy(array, {halves.data(), halves.size(), DataType::Float16, Memory::Host});
  std::transform(halves.begin(), halves.end(), &values[first], fromHalf);
}

}  // namespace minidxnn::cli::bench
