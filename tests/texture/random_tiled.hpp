#pragma once

// Valid textures of the tiled profiles with random contents, whose outputs seldom saturate.

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>

#include "support/rounding.hpp"
#include "texture/tiled_data.hpp"

namespace minidxnn {

struct RandomTiled {
  int width = 45;
  int height = 30;
  int mips = 6;
  int codedMips = 2;
  int outputs = 9;  ///< In maps of three, and then a constant map.
  SampleType type = SampleType::Uint8;
  bool small = false;
  bool integer = true;
  std::array<int, tiled::kLevels> features{4, 6, 8, 9};
  int palette = 37;
  int maxBits = 3;
  int patches = 5;  ///< In each coded mip.
  unsigned seed = 1;
  std::array<int, 2> hidden{64, 32};  ///< Or as many as the profile allows.
  int largestWeight = 127;

  TiledData make() const {
    std::mt19937 random(seed);
    TiledData data{.small = small, .integer = integer, .width = width, .height = height};
    for (int output = 0; output < outputs; ++output) {
      if (output % 3 == 0) data.maps.push_back({"map" + std::to_string(output / 3), MapRole::Data, type});
      data.maps.back().channels.push_back({.output = output, .scale = 1.0F / (integer ? top() : 255), .highest = 1});
    }
    if (outputs < kMaxTextureChannels) {
      data.maps.push_back({"flat", MapRole::Data, type, {{.offset = 0.2F, .lowest = 0.2F, .highest = 0.2F}}});
    }
    for (int first = 0; first < outputs && codedMips > 0; first += tiled::kPlanes) {
      data.parts.push_back(part(std::min(outputs - first, tiled::kPlanes), random));
    }
    for (int mip = 0; mip < mips; ++mip) {
      mip < codedMips ? data.patches.push_back(patchesOf(mip, random)) : data.plain.push_back(plainOf(mip, random));
    }
    return data;
  }

 private:
  static int between(int low, int high, std::mt19937& random) {
    return low + static_cast<int>(random() % (high - low + 1));
  }
  int top() const { return type == SampleType::Uint16 ? 65535 : 255; }
  int cellsOf(int mip, int side) const {
    return divideUp(std::max(width >> mip, 1), side) * divideUp(std::max(height >> mip, 1), side);
  }

  TiledLayer layer(int rows, int columns, int centre, std::mt19937& random) const {
    TiledLayer result;
    for (int i = 0; i < rows * columns; ++i)
      result.weights.push_back(static_cast<float>(between(-largestWeight, largestWeight, random)));
    const double unit = std::exp2(-tiled::kRescaleShift);
    for (int row = 0; row < rows; ++row) {
      const double multiplier = between(400, 800, random) / std::sqrt(std::max(columns, 1));
      result.multipliers.push_back(integer ? std::round(multiplier) : multiplier * unit);
      result.addends.push_back(between((centre - 20) << 16, (centre + 20) << 16, random) * (integer ? 1 : unit));
    }
    return result;
  }

  TiledPart part(int rows, std::mt19937& random) const {
    using namespace tiled;
    const Shape shape = small ? kSmallShape : kDefaultShape;
    TiledPart result{.features = features, .liveInputs = shape.inputs & ~(std::uint64_t{1} << between(0, 63, random))};
    for (auto& gains : result.tapGains) {
      for (std::uint8_t& gain : gains) gain = between(1, 127 / ((1 << maxBits) - 1), random);
    }
    for (int feature = 0; feature < features[kBase]; ++feature) result.baseBits[feature] = between(0, 8, random);
    result.palette.resize(palette);
    for (TileWidths& widths : result.palette) {
      for (int level = 0; level < kBase; ++level) {
        for (int feature = 0; feature < features[level]; ++feature)
          widths[level][feature] = between(0, maxBits, random);
      }
    }
    const int inputs = std::popcount(result.liveInputs);
    const int first = std::min(hidden[0], shape.hidden[0]);
    const int second = std::min(hidden[1], shape.hidden[1]);
    result.layers = {layer(first, inputs, 30, random), layer(second, first, 30, random),
                     layer(rows, second + inputs, 128, random)};
    for (int mip = 0; mip < codedMips; ++mip) result.mips.push_back(latents(result, mip, random));
    return result;
  }

  TiledLatents latents(const TiledPart& owner, int mip, std::mt19937& random) const {
    using namespace tiled;
    TiledLatents result;
    for (int level = 0; level < kLevels; ++level) {
      const int most = level == kBase ? 400 : (60 << kGainShift) >> maxBits;
      const float unit = integer ? 1 : 1.0F / (1 << kGainShift);
      for (float& gain : result.gains[level]) gain = static_cast<float>(between(most / 4, most, random)) * unit;
    }
    for (int tile = 0; tile < cellsOf(mip, kSide); ++tile) {
      result.modes.push_back(between(0, palette - 1, random));
      for (int level = 0; level < kBase; ++level) {
        for (int feature = 0; feature < features[level]; ++feature) {
          const int top = (1 << owner.palette[result.modes.back()][level][feature]) - 1;
          for (int cell = 0; cell < kTexels >> 2 * level; ++cell)
            result.codes[level].push_back(between(0, top, random));
        }
      }
    }
    for (int i = 0; i < cellsOf(mip, 1 << cellShift(kBase)) * features[kBase]; ++i) {
      result.codes[kBase].push_back(between(0, (1 << owner.baseBits[i % features[kBase]]) - 1, random));
    }
    return result;
  }

  std::vector<Patch> patchesOf(int mip, std::mt19937& random) const {
    std::vector<Patch> result;
    for (int i = 0; i < patches; ++i) {
      const int place = between(0, cellsOf(mip, tiled::kSide) - 1, random) * 64 + between(0, outputs - 1, random);
      const std::uint64_t low = random();
      result.push_back({static_cast<std::uint32_t>(place), low | std::uint64_t{random()} << 32,
                        static_cast<float>(between(0, top(), random)) / (type == SampleType::Float32 ? 255 : 1)});
    }
    std::ranges::stable_sort(result, {}, &Patch::place);
    return result;
  }

  std::vector<std::byte> plainOf(int mip, std::mt19937& random) const {
    if (outputs == 0) return {};
    Image samples(std::max(width >> mip, 1), std::max(height >> mip, 1) * outputs, 1, type);
    std::vector<float> row(samples.width());
    for (int y = 0; y < samples.height(); ++y) {
      for (float& value : row) value = static_cast<float>(between(0, 1000, random)) / 1000;
      samples.setRow(y, row);
    }
    return {samples.bytes().begin(), samples.bytes().end()};
  }
};

}  // namespace minidxnn
