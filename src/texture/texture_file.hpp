#pragma once

// Making a texture's file. docs/texture-format.md specifies it, and src/decoder reads it.

#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <vector>

#include "minidxnn/texture.hpp"
#include "model/tensor_file.hpp"

namespace minidxnn {

/// What a file of the current version says of any texture.
struct TextureDescription {
  std::string profile;
  int width = 0;
  int height = 0;
  int mips = 1;
  std::span<const TextureMap> maps;
  /// Whether the maps list their channels' outputs, for a profile whose tensors do not.
  bool withOutputs = false;
  Edge edge = Edge::Wrap;
};

/// Throws ArgumentError if the maps break a rule, and FileError if the tensors are not what the profile needs.
Texture makeTexture(const TextureDescription& description, std::vector<Tensor> tensors);

/// The size of the file that makeTexture would give. The tensors' bytes are not needed.
std::uint64_t textureFileSize(const TextureDescription& description, std::vector<Tensor> tensors);

/// The configuration's "maps".
nlohmann::json mapsAsJson(std::span<const TextureMap> maps, bool withOutputs);

inline constexpr std::size_t kCurveFields = 5;

/// The scale, offset, knee, lowest and highest value of each channel, map after map.
std::vector<float> curvesOf(std::span<const TextureMap> maps);

}  // namespace minidxnn
