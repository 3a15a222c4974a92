#pragma once

// Images that stand for the kinds of map that people have.

#include <array>

#include "minidxnn/materials.hpp"
#include "support/test_images.hpp"

namespace minidxnn::test {

/// The normals of a bumpy surface, with Y up the image. `blue` replaces Z, unless it is negative.
inline Image bumps(int side = 32, double ySign = 1, double blue = -1, SampleType type = SampleType::Uint8) {
  return paint(side, side, 3, type, [=](int x, int y, int c) {
    const double first = 0.5 * std::cos(0.9 * x + 0.6 * y);
    const double second = 0.4 * std::cos(0.4 * x - 0.8 * y);
    const std::array normal{-(0.9 * first + 0.4 * second), ySign * (0.6 * first - 0.8 * second), 1.0};
    return c == 2 && blue >= 0 ? blue : 0.5 + 0.5 * normal[c] / std::hypot(normal[0], normal[1], normal[2]);
  });
}

/// A brown surface in light and shade. `alpha` gives a fourth channel.
inline Image picture(const std::function<double(int x, int y)>& alpha = {}, int side = 32) {
  return paint(side, side, alpha ? 4 : 3, SampleType::Uint8, [&](int x, int y, int c) {
    return c == 3 ? alpha(x, y) : (0.7 - 0.2 * c) * (0.7 + 0.25 * std::sin(0.5 * x) * std::cos(0.4 * y));
  });
}

/// Occlusion, roughness and metalness.
inline Image packedData() {
  return paint(32, 32, 3, SampleType::Uint8, [](int x, int y, int c) {
    return std::array{0.85 + 0.1 * std::sin(0.7 * x), 0.5 + 0.3 * std::cos(0.5 * y), (x + y) / 8 % 2 * 1.0}[c];
  });
}

/// Blades of one or two texels, which cover about a fifth.
inline double blades(int x, int y) { return (x + y / 9) * 2654435761U % 97 < 20 ? 1 : 0; }

inline double heights(int x, int y) { return 0.5 + 0.3 * std::sin(0.3 * x) * std::cos(0.2 * y); }

/// The sample of an 8-bit image.
inline int levelAt(const Image& image, int x, int y, int channel) {
  return std::to_integer<int>(image.bytes()[(y * image.width() + x) * image.channels() + channel]);
}

}  // namespace minidxnn::test
