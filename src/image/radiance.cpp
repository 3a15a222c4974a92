// Radiance RGBE. It is read here because stb_image never returns from a truncated file.

#include <algorithm>
#include <array>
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

/// Whole texels, of which (1, 1, 1, n) repeats the one before. Several such in a row are the bytes of a longer count.
void readTexelsAndRepeats(ByteReader& reader, std::span<std::uint8_t> rgbe) {
  int shift = 0;
  for (std::size_t at = 0; at < rgbe.size();) {
    const FileBytes texel = reader.take(4);
    if (texel[0] != 1 || texel[1] != 1 || texel[2] != 1) {
      for (const std::uint8_t component : texel) rgbe[at++] = component;
      shift = 0;
      continue;
    }
    require(at > 0 && shift <= 8, "a run does not fit its row");
    const std::size_t end = at + (std::size_t{4} * texel[3] << shift);
    require(end <= rgbe.size(), "a run does not fit its row");
    for (; at < end; ++at) rgbe[at] = rgbe[at - 4];
    shift += 8;
  }
}

/// A row is either of whole texels, or marked and then run-length coded one component after another.
void readRgbeRow(ByteReader& reader, std::span<std::uint8_t> rgbe) {
  const std::size_t width = rgbe.size() / 4;
  const FileBytes start = reader.rest();
  if (width < 8 || start.size() < 4 || start[0] != 2 || start[1] != 2 || start[2] >= 128) {
    readTexelsAndRepeats(reader, rgbe);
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

struct RadianceHeader {
  int width = 0;
  int height = 0;
  unsigned orientation = 1;
};

RadianceHeader readRadianceHeader(ByteReader& reader) {
  for (std::string line = nextLine(reader); !line.empty(); line = nextLine(reader)) {
    require(!line.starts_with("FORMAT=") || line.find("rgbe") != std::string::npos,
            "colours other than RGB are unsupported; save it as RGBE or OpenEXR");
  }
  // As in "-Y 2 +X 8": the rows, and then the texels of each. The rows may be the picture's columns.
  std::array<char, 4> axes{};
  int width = 0;
  int height = 0;
  require(std::sscanf(nextLine(reader).c_str(), "%c%c %9d %c%c %9d", axes.data(), &axes[1], &height, &axes[2], &axes[3],
                      &width) == 6,
          "its size is missing");
  constexpr std::array<std::string_view, 8> kOrientations{"-Y+X", "-Y-X", "+Y-X", "+Y+X",
                                                          "+X-Y", "-X-Y", "-X+Y", "+X+Y"};
  const auto* orientation = std::find(kOrientations.begin(), kOrientations.end(), std::string_view(axes.data(), 4));
  require(orientation != kOrientations.end(), "its size is missing");
  return {width, height, static_cast<unsigned>(orientation - kOrientations.begin()) + 1};
}

}  // namespace

ImageSize sizeOfRadiance(FileBytes file) {
  ByteReader reader(file);
  const RadianceHeader header = readRadianceHeader(reader);
  return {header.width, header.height};
}

ImageFile decodeRadiance(FileBytes file) {
  ByteReader reader(file);
  const auto [width, height, orientation] = readRadianceHeader(reader);
  requireImageSize(width, height);

  std::vector<std::uint8_t> rgbe(4 * width);
  if (static_cast<std::size_t>(width) * height / kLongestRgbeRun * 8 > reader.rest().size()) {
    ByteReader trial = reader;  // Only repeats can make a file this small, so see that it is whole before allocating.
    for (int y = 0; y < height; ++y) readRgbeRow(trial, rgbe);
  }
  Image image(width, height, 3, SampleType::Float32);
  std::vector<float> values(3 * width);
  for (int y = 0; y < height; ++y) {
    readRgbeRow(reader, rgbe);
    for (int x = 0; x < width; ++x) {
      const std::uint8_t* texel = &rgbe[4 * x];
      const float unit = texel[3] == 0 ? 0 : std::ldexp(1.0F, texel[3] - 136);
      for (int channel = 0; channel < 3; ++channel) values[3 * x + channel] = unit * texel[channel];
    }
    image.setRow(y, values);
  }
  return {upright(std::move(image), orientation)};
}

}  // namespace minidxnn
