#pragma once

// The tiled profiles one texel at a time, from what the writer is given. It shares no code with any decoder.

#include <algorithm>
#include <cmath>
#include <cstring>

#include "texture/tiled_data.hpp"

namespace minidxnn::test {

class TiledReference {
 public:
  TiledReference(const TiledData& data, int mip)
      : data_(data), mip_(mip), width_(std::max(data.width >> mip, 1)), height_(std::max(data.height >> mip, 1)) {}

  /// For each channel, the sample of an integer profile, or the value of a float one.
  std::vector<double> texel(int x, int y) const {
    std::vector<double> outputs;
    for (const TiledPart& part : data_.parts) {
      if (isCoded()) std::ranges::copy(outputsOf(part, x, y), std::back_inserter(outputs));
    }
    std::vector<double> result;
    for (const TextureMap& map : data_.maps) {
      const double top = map.type == SampleType::Uint8 ? 255 : map.type == SampleType::Uint16 ? 65535 : 1;
      const double perSample = data_.integer ? 1 : 1 / top;
      for (const TextureChannel& channel : map.channels) {
        double value =
            channel.output < 0 || isCoded() ? curved(channel, top, outputs) : plain(channel.output, x, y) * perSample;
        const auto place = static_cast<std::uint32_t>((y / 8 * tilesX() + x / 8) * 64 + result.size());
        for (const Patch& patch : isCoded() ? std::span(data_.patches[mip_]) : std::span<const Patch>()) {
          if (patch.place == place && (patch.mask >> (y % 8 * 8 + x % 8) & 1) != 0) value = patch.value * perSample;
        }
        result.push_back(value);
      }
    }
    return result;
  }

 private:
  bool isCoded() const { return mip_ < static_cast<int>(data_.patches.size()); }
  int tilesX() const { return (width_ + 7) / 8; }
  int tilesY() const { return (height_ + 7) / 8; }
  static double wrapped(double value) { return static_cast<std::int32_t>(static_cast<std::int64_t>(value)); }

  double curved(const TextureChannel& channel, double top, const std::vector<double>& outputs) const {
    if (data_.integer) {
      const double sample = channel.output < 0 ? std::round(channel.offset * top)
                                               : std::floor(outputs[channel.output] / (top == 255 ? 65536 : 256));
      return std::clamp(sample, std::round(channel.lowest * top), std::round(channel.highest * top));
    }
    const double y = channel.offset + (channel.output < 0 ? 0 : channel.scale * outputs[channel.output]);
    return std::clamp<double>(channel.knee > 0 ? channel.knee * std::sinh(y) : y, channel.lowest, channel.highest);
  }

  SampleType typeOf(int output) const {
    const auto owns = [&](const TextureMap& map) {
      return std::ranges::count(map.channels, output, &TextureChannel::output) > 0;
    };
    return std::ranges::find_if(data_.maps, owns)->type;
  }

  double plain(int output, int x, int y) const {
    const std::byte* at = data_.plain[mip_ - data_.patches.size()].data();
    for (int earlier = 0; earlier < output; ++earlier) at += width_ * height_ << static_cast<int>(typeOf(earlier));
    const int shift = static_cast<int>(typeOf(output));
    std::uint32_t bits = 0;
    std::memcpy(&bits, at + ((y * width_ + x) << shift), std::size_t{1} << shift);
    return shift == 2 ? double{std::bit_cast<float>(bits)} : bits;
  }

  int value(const TiledPart& part, int level, int feature, int x, int y) const {
    if (feature >= part.features[level]) return 0;
    const TiledLatents& latents = part.mips[mip_];
    if (level == 3) {
      const int across = (tilesX() + 1) / 2;
      const int cell = std::clamp(y, 0, (tilesY() + 1) / 2 - 1) * across + std::clamp(x, 0, across - 1);
      return 2 * latents.codes[3][cell * part.features[3] + feature] - ((1 << part.baseBits[feature]) - 1);
    }
    const int side = 8 >> level;
    x = std::clamp(x, 0, tilesX() * side - 1);
    y = std::clamp(y, 0, tilesY() * side - 1);
    const int tile = y / side * tilesX() + x / side;
    const int code =
        latents.codes[level][((tile * part.features[level] + feature) * side + y % side) * side + x % side];
    return 2 * code - ((1 << part.palette[latents.modes[tile]][level][feature]) - 1);
  }

  double plane(const TiledPart& part, int feature, int x, int y) const {
    double sum = 0;
    for (int level = 0; level < 4; ++level) {
      const double size = level == 3 ? 16 : 1 << level;
      const double u = (x + 0.5) / size - 0.5;
      const double v = (y + 0.5) / size - 0.5;
      for (int tap = 0; tap < 4; ++tap) {
        const int i = static_cast<int>(std::floor(u)) + tap % 2;
        const int j = static_cast<int>(std::floor(v)) + tap / 2;
        sum += (1 - std::abs(u - i)) * (1 - std::abs(v - j)) * value(part, level, feature, i, j) *
               part.mips[mip_].gains[level][feature];
      }
    }
    return data_.integer ? std::clamp(std::floor(wrapped(sum * 1024 + (1 << 19)) / (1 << 20)), -128.0, 127.0) : sum;
  }

  std::vector<double> run(const TiledLayer& layer, const std::vector<double>& inputs, bool hidden) const {
    std::vector<double> result;
    for (std::size_t row = 0; row < layer.addends.size(); ++row) {
      double sum = 0;
      for (std::size_t i = 0; i < inputs.size(); ++i) sum += layer.weights[row * inputs.size() + i] * inputs[i];
      const double z = sum * layer.multipliers[row] + layer.addends[row];
      if (data_.integer) {
        result.push_back(hidden ? std::clamp(std::floor(wrapped(z) / 65536), 0.0, 255.0) : wrapped(z));
      } else {
        result.push_back(hidden ? std::max(z, 0.0) : z);
      }
    }
    return result;
  }

  std::vector<double> outputsOf(const TiledPart& part, int x, int y) const {
    const auto tap = [&](int level, int feature, int i, int j) {
      return part.tapGains[level][feature] * value(part, level, feature, i, j);
    };
    const auto parity = [](int number) { return number % 2 == 1 ? 32 : -32; };
    const int extras[] = {tap(0, 0, x, y), tap(0, 1, x, y), tap(0, 2, x, y), tap(0, 3, x, y),
                          parity(x),       parity(y),       parity(x + y),   32 * std::min(mip_, 3)};
    const int around[8][2] = {{-1, -1}, {0, -1}, {1, -1}, {-1, 0}, {1, 0}, {-1, 1}, {0, 1}, {1, 1}};
    std::vector<double> live;
    for (int input = 0; input < 64; ++input) {
      if ((part.liveInputs >> input & 1) == 0) continue;
      const int n = input / 4 % 8;
      live.push_back(input < 16       ? plane(part, input, x, y)
                     : input < 32     ? tap(1, input % 4, ((x - 1) >> 1) + n % 2, ((y - 1) >> 1) + n % 4 / 2)
                     : input % 4 == 3 ? extras[n]
                                      : tap(0, input % 4, x + around[n][0], y + around[n][1]));
    }
    std::vector<double> last = run(part.layers[1], run(part.layers[0], live, true), true);
    last.insert(last.end(), live.begin(), live.end());
    return run(part.layers[2], last, false);
  }

  const TiledData& data_;
  int mip_;
  int width_;
  int height_;
};

}  // namespace minidxnn::test
