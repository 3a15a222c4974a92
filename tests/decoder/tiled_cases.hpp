#pragma once

// Textures of the tiled profiles that between them reach every branch of a decoder.

#include "texture/random_tiled.hpp"

namespace minidxnn::test {

/// The largest weights, inputs and activations, and multipliers and gains that overflow.
inline TiledData extremeTiled() {
  TiledData data =
      RandomTiled{.width = 24, .height = 17, .mips = 1, .codedMips = 1, .features = {16, 16, 16, 16}, .maxBits = 7}
          .make();
  TiledPart& part = data.parts[0];
  std::mt19937 random(5);
  for (auto& gains : part.mips[0].gains) {
    for (float& gain : gains) gain = static_cast<float>(random() % 65536);
  }
  for (TiledLayer& layer : part.layers) {
    const std::size_t columns = layer.weights.size() / layer.addends.size();
    for (std::size_t i = 0; i < layer.weights.size(); ++i) {
      const std::size_t kind = i / columns % 3;
      layer.weights[i] = (kind == 2 ? random() % 2 : kind) == 0 ? -128 : 127;
    }
    for (std::size_t row = 0; row < layer.addends.size(); row += 4)
      layer.multipliers[row] = static_cast<std::int32_t>(random());
  }
  return data;
}

/// Maps of 8 and 16 bits, with shared outputs and narrow ranges; in a float profile, a curved map of floats too.
inline TiledData mixedTiled(bool integer) {
  TiledData data =
      RandomTiled{.width = 19, .height = 26, .mips = 5, .codedMips = 2, .integer = integer, .patches = 0}.make();
  data.maps[0].channels.push_back(data.maps[0].channels[1]);
  data.maps[0].channels[3].lowest = 0.45F;
  data.maps[0].channels[3].highest = 0.55F;
  data.maps[1].type = SampleType::Uint16;
  for (TextureChannel& channel : data.maps[1].channels) channel.scale = integer ? 1.0F / 65535 : channel.scale;
  if (!integer) {
    data.maps[2].type = SampleType::Float32;
    data.maps[2].channels[0] = {.output = 6, .scale = 0.02F, .offset = -1, .knee = 0.25F, .lowest = -1, .highest = 9};
  }
  // One place twice, and a constant channel.
  data.patches[0] = {{64 + 1, 0xFFFF, 255}, {64 + 1, 0xFF00FF, 0}, {64 + 5, 0x81, 40000}, {2 * 64 + 10, 0x0101, 7}};
  for (std::size_t mip = 0; mip < data.plain.size(); ++mip) {
    // Bytes below 0x40 make small finite floats.
    const std::size_t texels = data.plain[mip].size() / 9;
    data.plain[mip].resize(texels * (integer ? 12 : 21));
    for (std::size_t i = 0; i < data.plain[mip].size(); ++i)
      data.plain[mip][i] = static_cast<std::byte>((i * 7 + mip) % 0x40);
  }
  return data;
}

inline std::vector<TiledData> tiledCases() {
  std::vector<TiledData> cases{extremeTiled()};
  for (const bool integer : {true, false}) {
    cases.push_back(mixedTiled(integer));
    const SampleType widest = integer ? SampleType::Uint16 : SampleType::Float32;
    for (RandomTiled recipe : std::initializer_list<RandomTiled>{
             {},
             {.largestWeight = 66},
             {.largestWeight = 37},
             {.type = widest, .small = true, .features = {3, 1, 9, 2}, .palette = 256, .maxBits = 7},
             {.width = 150,
             .height = 17,
             .mips = 8,
             .codedMips = 8,
             .outputs = 3,
             .features = {9, 13, 0, 0},
             .hidden = {0, 0}},
             {.width = 1, .height = 1, .mips = 1, .codedMips = 1, .outputs = 1, .palette = 1, .hidden = {5, 0}},
             {.width = 9,
             .height = 33,
             .mips = 1,
             .codedMips = 1,
             .outputs = 64,
             .features = {0, 0, 5, 16},
             .palette = 1,
             .hidden = {41, 19}},
             {.width = 16,
             .height = 8,
             .mips = 2,
             .codedMips = 1,
             .outputs = 17,
             .features = {0, 0, 0, 0},
             .palette = 2,
             .hidden = {0, 3}},
             {.width = 13, .height = 10, .mips = 4, .codedMips = 0, .type = widest},
             {.width = 20, .height = 9, .mips = 3, .codedMips = 1, .outputs = 0, .patches = 0}}) {
      recipe.integer = integer;
      recipe.seed = static_cast<unsigned>(cases.size());
      cases.push_back(recipe.make());
    }
  }
  return cases;
}

}  // namespace minidxnn::test
