#include "common/texture.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <string>

namespace ex {
namespace {

/// What the pattern "perlin" really is.
float hashNoise(float x, float y) {
  const auto k = static_cast<std::uint32_t>(57 * (0.05F * x) + 131 * (0.05F * y) + 160485);
  const std::uint32_t m = k << 13 ^ k;
  return 1 - static_cast<float>((m * (15731 * m * m + 789221) + 1376312589) & 0x7FFFFFFF) * 0x1p-31F;
}

float patternAt(std::string_view pattern, float x, float y, float halfWidth, float halfHeight) {
  constexpr float kPi = std::numbers::pi_v<float>;
  if (pattern == "checkerboard") return std::fmod(std::floor(x / 300) + std::floor(y / 300), 2.0F);
  if (pattern == "stripes") return 0.5F + 0.5F * std::sin(2 * kPi * y / 160);
  if (pattern == "perlin") return hashNoise(x, y);
  const float distance = std::hypot(x - halfWidth, y - halfHeight) / std::hypot(halfWidth, halfHeight);
  return pattern == "gradient" ? 1 - std::min(distance, 1.0F) : 0.5F + 0.5F * std::sin(5 * kPi * distance);
}

}  // namespace

Texture patternTexture(std::string_view pattern, int width, int height) {
  return {width, height, [name = std::string(pattern), width, height](int x, int y) {
            const float grey = patternAt(name, static_cast<float>(x), static_cast<float>(y),
                                         static_cast<float>(width) / 2, static_cast<float>(height) / 2);
            return std::array{grey, grey, grey};
          }};
}

Texture imageTexture(const minidxnn::Image& image) {
  std::vector<std::vector<float>> rows(image.height());
  for (int y = 0; y < image.height(); ++y) rows[y] = image.row(y);
  return {image.width(), image.height(), [rows = std::move(rows), channels = image.channels()](int x, int y) {
            const float* texel = &rows[y][x * channels];
            return channels < 3 ? std::array{texel[0], texel[0], texel[0]} : std::array{texel[0], texel[1], texel[2]};
          }};
}

}  // namespace ex
