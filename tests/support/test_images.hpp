#pragma once

#include <cmath>
#include <cstdlib>
#include <functional>
#include <random>
#include <string>

#include "minidxnn/image.hpp"

namespace minidxnn::test {

inline Image paint(int width, int height, int channels, SampleType type,
                   const std::function<double(int x, int y, int channel)>& value) {
  Image image(width, height, channels, type);
  std::vector<float> row(static_cast<std::size_t>(width) * channels);
  for (int y = 0; y < height; ++y) {
    for (int i = 0; i < width * channels; ++i) row[i] = static_cast<float>(value(i / channels, y, i % channels));
    image.setRow(y, row);
  }
  return image;
}

/// Smooth, from 0.1 to 0.9, and different for each channel and `variant`.
inline Image waves(int width, int height, int channels, SampleType type = SampleType::Uint8, int variant = 0) {
  return paint(width, height, channels, type, [&](int x, int y, int channel) {
    return 0.5 + 0.25 * std::sin(0.21 * x + channel + 0.7 * variant) +
           0.15 * std::cos(0.17 * y + 2 * channel + variant);
  });
}

inline Image noise(int width, int height, int channels, unsigned seed) {
  std::mt19937 random(seed);
  return paint(width, height, channels, SampleType::Uint8, [&](int, int, int) { return random() % 256 / 255.0; });
}

/// How many damaged files a fuzz test tries: MINIDXNN_FUZZ_ROUNDS, or else `usual`.
inline int fuzzRounds(int usual) {
  const char* rounds = std::getenv("MINIDXNN_FUZZ_ROUNDS");
  return rounds != nullptr ? std::stoi(rounds) : usual;
}

}  // namespace minidxnn::test
