#include "texture/texture_file.hpp"

#include "decoder/description.hpp"
#include "support/require.hpp"
#include "support/text.hpp"
#include "texture/texture_data.hpp"

namespace minidxnn {
namespace {

template <typename Enum, std::size_t kCount>
const char* storedName(const char* const (&names)[kCount], Enum value) {
  requireRange("a map's role, type, convention or meaning", static_cast<int>(value), 0, static_cast<int>(kCount) - 1);
  return names[static_cast<int>(value)];
}

TensorFileContents contentsOf(const TextureDescription& description, std::vector<Tensor> tensors) {
  requireValidMaps(description.maps);
  const nlohmann::json config{{"profile", description.profile},
                              {"width", description.width},
                              {"height", description.height},
                              {"mips", description.mips},
                              {"edge", decoder::kEdgeNames[description.edge == Edge::Wrap ? 1 : 0]},
                              {"maps", mapsAsJson(description.maps, description.withOutputs)}};
  return {"texture", config.dump(), std::move(tensors), decoder::kTextureVersion};
}

}  // namespace

void requireValidMaps(std::span<const TextureMap> maps) {
  require(!maps.empty(), "a texture needs at least one map");
  std::size_t channels = 0;
  for (const TextureMap& map : maps) channels += map.channels.size();
  require(channels <= kMaxTextureChannels,
          "the maps have {} channels, but a texture holds at most {}; split them into several textures", channels,
          kMaxTextureChannels);
  for (std::size_t index = 0; index < maps.size(); ++index) {
    const TextureMap& map = maps[index];
    require(decoder::isPlainName(map.name) && isUtf8(map.name),
            "the name of map {} must be 1 to {} bytes of UTF-8 with no slash, backslash or control character",
            index + 1, decoder::kMaxNameBytes);
    requireRange("the number of channels in a map", map.channels.size(), 1, 4);
    requireEnum("a map's role", map.role, MapRole::Data);
    for (const TextureMap& earlier : maps.first(index)) {
      require(!decoder::sameButForCase(earlier.name, map.name), "two maps are named \"{}\"; rename one", map.name);
    }
  }
}

nlohmann::json mapsAsJson(std::span<const TextureMap> maps, bool withOutputs) {
  nlohmann::json list = nlohmann::json::array();
  for (const TextureMap& map : maps) {
    nlohmann::json entry{{"name", map.name},
                         {"role", storedName(decoder::kRoleNames, map.role)},
                         {"type", storedName(decoder::kSampleTypeNames, map.type)}};
    for (const TextureChannel& channel : map.channels) {
      entry["meanings"].push_back(storedName(decoder::kMeaningNames, channel.meaning));
      if (withOutputs) entry["outputs"].push_back(channel.output);
    }
    if (map.width > 0) entry["width"] = map.width;
    if (map.height > 0) entry["height"] = map.height;
    if (map.normals != NormalConvention::Unknown) entry["normals"] = storedName(decoder::kNormalsNames, map.normals);
    if (map.cutoff > 0) entry["cutoff"] = map.cutoff;
    if (map.premultiplied) entry["color"] = decoder::kColorNames[1];
    list.push_back(std::move(entry));
  }
  return list;
}

std::vector<float> curvesOf(std::span<const TextureMap> maps) {
  std::vector<float> curves;
  for (const TextureMap& map : maps) {
    for (const TextureChannel& channel : map.channels) {
      curves.insert(curves.end(), {channel.scale, channel.offset, channel.knee, channel.lowest, channel.highest});
    }
  }
  return curves;
}

Texture makeTexture(const TextureDescription& description, std::vector<Tensor> tensors) {
  return Texture::fromBytes(tensorFileBytes(contentsOf(description, std::move(tensors))));
}

std::uint64_t textureFileSize(const TextureDescription& description, std::vector<Tensor> tensors) {
  return tensorFileSize(contentsOf(description, std::move(tensors)));
}

}  // namespace minidxnn
