// Draws a lit material straight from its compressed data, by running the shader in lit.hlsli as C++.

#include <cstdio>
#include <cstdlib>
#include <string>

#include "minidxnn/cpp/hlsl_compat.hpp"
#include "minidxnn/texture.hpp"

// After hlsl_compat.hpp.
#include "lit.hlsli"

namespace {

float srgbFromLinear(float light) {
  return light <= 0.0031308F ? 12.92F * light : 1.055F * std::pow(light, 1 / 2.4F) - 0.055F;
}

minidxnn::Image draw(ByteAddressBuffer material, int width, bool stochastic) {
  minidxnn::Image image(width, width * 9 / 16, 3, minidxnn::SampleType::Uint8);
  for (int y = 0; y < image.height(); ++y) {
    std::vector<float> row;
    for (int x = 0; x < width; ++x) {
      const float3 light = lit::shade(uint2(x, y), float2(width, image.height()), material, stochastic);
      for (const float channel : light.data) row.push_back(srgbFromLinear(channel));
    }
    image.setRow(y, row);
  }
  return image;
}

int usage(std::FILE* stream, int status) {
  std::fputs("usage: 04-lit-material [OUTPUT.png] [--stochastic] [--width 16..4096] [--force]\n", stream);
  return status;
}

}  // namespace

int main(int argc, char** argv) try {
  std::string output = "lit-material.png";
  bool stochastic = false;
  bool force = false;
  int width = 640;
  for (int i = 1; i < argc; ++i) {
    const std::string argument = argv[i];
    if (argument == "--help") return usage(stdout, 0);
    if (argument == "--stochastic") {
      stochastic = true;
    } else if (argument == "--force") {
      force = true;
    } else if (argument == "--width" && i + 1 < argc) {
      width = std::atoi(argv[++i]);
    } else if (argument.starts_with('-')) {
      return usage(stderr, 2);
    } else {
      output = argument;
    }
  }
  if (width < 16 || width > 4096) return usage(stderr, 2);

  // These are the bytes of the exported material.texture, which is what an engine uploads.
  const std::vector<std::byte> material = minidxnn::pack(minidxnn::Texture::load(MATERIAL_FILE));
  draw(material, width, stochastic).save(output, {.force = force});
  std::printf("%s: from %zu bytes of material\n", output.c_str(), material.size());
} catch (const std::exception& error) {
  std::fprintf(stderr, "04-lit-material: %s\n", error.what());
  return 1;
}
