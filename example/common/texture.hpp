#pragma once

#include <array>
#include <functional>
#include <string_view>

#include "minidxnn/image.hpp"

namespace ex {

/// What a network learns.
struct Texture {
  int width = 0;
  int height = 0;
  std::function<std::array<float, 3>(int x, int y)> colourAt;
};

/// A grey "gradient", "checkerboard", "stripes", "circle" or "perlin".
Texture patternTexture(std::string_view pattern, int width, int height);

/// Grey is copied to all three colours, and alpha dropped.
Texture imageTexture(const minidxnn::Image& image);

}  // namespace ex
