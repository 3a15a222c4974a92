// Radiance RGBE. It is read here because stb_image never returns from a truncated file.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <string>

#include "image/formats.hpp"

namespace minidxnn {
namespace {

constexpr int kLongestRgbeRun = 127;

std::string nextLine(ByteReader& reader) {
  std::string line;
  for (std::uint8_t character = reader.next(); character != '\n'; character = reader.next()) {
    if (character != '\r') line += static_cast<char>(character);
  }
  return line;
}

/// A row is either plain, or marked and then run-length coded one component after another.
void readRgbeRow(ByteReader& reader, std::span<std::uint8_t> rgbe) {
  const std::size_t width = rgbe.size() / 4;
  const FileBytes start = reader.rest();
  if (width < 8 || start.size() < 4 || start[0] != 2 || start[1] != 2 || start[2] >= 128) {
    const FileBytes plain = reader.take(rgbe.size());
    std::copy(plain.begin(), plain.end(), rgbe.begin());
    return;
  }
  require(start[2] * 256U + start[3] == width, "a row has the wrong length");
  reader.take(4);
  for (int component = 0; component < 4; ++component) {
    for (std::size_t x = 0; x < width;) {
      const std::size_t packet = reader.next();
      const bool repeating = packet > 128;
      const std::size_t count = repeating ? packet - 128 : packet;
      require(count > 0 && count <= width - x, "a run does not fit its row");
      const FileBytes stored = reader.take(repeating ? 1 : count);
      for (std::size_t i = 0; i < count; ++i) rgbe[4 * x++ + component] = stored[repeating ? 0 : i];
    }
  }
}

}  // namespace

Image decodeRadiance(FileBytes file) {
  ByteReader reader(file);
  for (std::string line = nextLine(reader); !line.empty(); line = nextLine(reader)) {
    require(!line.starts_with("FORMAT=") || line.find("rgbe") != std::string::npos,
            "its colours are not RGB; save it as RGBE or OpenEXR");
  }
  char ySign = 0;
  char xSign = 0;
  int width = 0;
  int height = 0;
  require(std::sscanf(nextLine(reader).c_str(), "%cY %9d %cX %9d", &ySign, &height, &xSign, &width) == 4,
          "its size is missing, or it is stored in columns");
  requireImageSize(width, height);
  require(static_cast<std::size_t>(width) * height / kLongestRgbeRun * 8 <= reader.rest().size(), "it is truncated");

  Image image(width, height, 3, SampleType::Float32);
  std::vector<std::uint8_t> rgbe(4 * width);
  std::vector<float> values(3 * width);
  for (int y = 0; y < height; ++y) {
    readRgbeRow(reader, rgbe);
    for (int x = 0; x < width; ++x) {
      const std::uint8_t* texel = &rgbe[4 * (xSign == '-' ? width - 1 - x : x)];
      const float unit = texel[3] == 0 ? 0 : std::ldexp(1.0F, texel[3] - 136);
      for (int channel = 0; channel < 3; ++channel) values[3 * x + channel] = unit * texel[channel];
    }
    image.setRow(ySign == '+' ? height - 1 - y : y, values);
  }
  return image;
}

}  // namespace minidxnn
