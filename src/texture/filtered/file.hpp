#pragma once

// A filtered texture's tensors. docs/texture-format.md specifies them, and src/decoder/filtered.cpp decodes them.

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "minidxnn/gpu_image.hpp"
#include "minidxnn/texture.hpp"
#include "texture/filtered/plan.hpp"

namespace minidxnn::filtered {

inline constexpr const char* kProfileName = "filtered";

/// All that decides the size of a file.
struct Outline {
  int width = 0;
  int height = 0;
  int mips = 1;
  std::span<const TextureMap> maps;
  Edge edge = Edge::Wrap;
  int outputs = 0;
  Shifts shifts{};
};

std::uint64_t fileSize(const Outline& outline);

/// `network` and `blocks` are as a Trainer gives them.
Texture packFiltered(const Outline& outline, std::span<const float> network, std::span<const std::uint64_t> blocks);

struct DenseLayer {
  LayerShape shape;
  std::vector<float> weights;  ///< Row by row.
  std::vector<float> biases;
};

/// What a texture of this profile holds beside its maps.
struct Parts {
  explicit Parts(const Texture& texture);

  Shifts shifts{};
  std::array<GpuImage, kTextures> latents;
  DenseLayer hidden;
  DenseLayer last;  ///< It reads the latents, and then the hidden units.
};

}  // namespace minidxnn::filtered
