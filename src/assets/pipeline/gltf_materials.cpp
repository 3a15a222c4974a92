#include "assets/pipeline/gltf_materials.hpp"

#include "texture/names.hpp"
#include "texture/samples.hpp"

namespace minidxnn::pipeline {
namespace {

constexpr std::string_view kSlotEnding = "Texture";
constexpr std::size_t kMaxSlots = 64;
constexpr std::size_t kMaxMapsInTexture = kMaxTextureChannels / 4;

// OpenGL's numbers, which glTF uses.
constexpr int kNearest = 9728;
constexpr int kLinear = 9729;
constexpr int kRepeat = 10497;

/// What a slot of a material reads from its image.
struct Usage {
  std::optional<MapRole> role;  ///< Of red, green and blue; unset if it reads only alpha.
  std::array<Meaning, 4> meanings{};
  bool readsAlpha = false;
  float cutoff = 0;
};

/// The specification and its extensions name every sRGB slot but the emissive one with "Color", and every normal map
/// with "Normal". That serves extensions still to come, too.
Usage usageOf(const std::string& slot) {
  using enum Meaning;
  if (slot == "baseColor" || slot == "diffuse") return {MapRole::Color, {BaseColorR, BaseColorG, BaseColorB}};
  if (slot == "emissive") return {MapRole::Color, {EmissiveR, EmissiveG, EmissiveB}};
  if (slot == "metallicRoughness") return {MapRole::Data, {Data, Roughness, Metalness}};
  if (slot == "occlusion") return {MapRole::Data, {Occlusion}};
  if (slot == "specularColor") return {MapRole::Color, {SpecularR, SpecularG, SpecularB}};
  if (slot == "specularGlossiness") return {MapRole::Color, {SpecularR, SpecularG, SpecularB, Smoothness}, true};
  if (slot == "specular" || slot == "sheenRoughness" || slot == "diffuseTransmission") return {{}, {}, true};
  if (slot.ends_with("Color")) return {MapRole::Color, {Color, Color, Color}};
  if (slot == "normal" || slot.ends_with("Normal")) return {MapRole::Normal, {NormalX, NormalY, NormalZ}};
  return {MapRole::Data};
}

/// `owner` holds the base colour's slot and its factor.
void addOpacity(const Json& material, const Json& owner, const std::string& slot, Usage& usage) {
  const auto mode = fieldOr<std::string>(material, "alphaMode", "OPAQUE");
  if (mode != "MASK" && mode != "BLEND") return;
  usage.meanings[3] = Meaning::Opacity;
  usage.readsAlpha = true;
  if (mode == "BLEND") return;
  // The test is on the product of the factor and the texel. If all texels pass or none does, there is nothing to keep.
  const auto factor = fieldOr<std::vector<double>>(owner, (slot + "Factor").c_str(), {});
  const double cutoff = fieldOr(material, "alphaCutoff", 0.5) / (factor.size() == 4 ? factor[3] : 1);
  if (cutoff > 0 && cutoff <= 1) usage.cutoff = static_cast<float>(cutoff);
  if (cutoff <= 0) usage.meanings[3] = Meaning::Data;
}

/// Lets one map serve another slot too, as when occlusion lies beside roughness. False if they need different mips, or
/// give one channel two meanings.
bool absorb(Usage& usage, const Usage& other) {
  if (usage.role && other.role && usage.role != other.role) return false;
  if (usage.readsAlpha && other.readsAlpha && usage.meanings[3] != other.meanings[3]) return false;
  const auto agree = [](Meaning a, Meaning b) { return a == b || a == Meaning::Data || b == Meaning::Data; };
  if (!std::ranges::equal(usage.meanings, other.meanings, agree)) return false;
  if (!usage.role) usage.role = other.role;
  usage.readsAlpha |= other.readsAlpha;
  usage.cutoff = std::max(usage.cutoff, other.cutoff);
  for (std::size_t c = 0; c < usage.meanings.size(); ++c) {
    if (usage.meanings[c] == Meaning::Data) usage.meanings[c] = other.meanings[c];
  }
  return true;
}

struct Slot {
  std::string name;  ///< Without "Texture".
  Json::json_pointer place;
  Usage usage;
};

std::vector<Slot> slotsOf(const Json& material, const Json::json_pointer& place) {
  std::vector<Slot> slots;
  const auto addFrom = [&](const Json& owner, const Json::json_pointer& ownerPlace) {
    if (!owner.is_object()) return;
    for (const auto& [key, value] : owner.items()) {
      if (!key.ends_with(kSlotEnding) || !value.contains("index")) continue;
      const std::string name = key.substr(0, key.size() - kSlotEnding.size());
      slots.push_back({name, ownerPlace / key, usageOf(name)});
      if (slots.back().usage.meanings[0] == Meaning::BaseColorR) addOpacity(material, owner, name, slots.back().usage);
      require(slots.size() <= kMaxSlots, "a material has more than the limit of {} textures", kMaxSlots);
    }
  };
  addFrom(optionalMember(material, "pbrMetallicRoughness"), place / "pbrMetallicRoughness");
  addFrom(material, place);
  for (const auto& [name, extension] : optionalMember(material, "extensions").items()) {
    const bool known = name.starts_with("KHR_materials_") || name.starts_with("EXT_materials_");
    if (known) addFrom(extension, place / "extensions" / name);
  }
  return slots;
}

/// The slots whose transforms an animation drives.
std::set<std::string> animatedSlots(const GltfFile& scene) {
  std::set<std::string> slots;
  for (const Json& animation : scene.list("animations")) {
    for (const Json& channel : optionalMember(animation, "channels")) {
      const Json& extensions = optionalMember(optionalMember(channel, "target"), "extensions");
      const auto pointer = fieldOr<std::string>(optionalMember(extensions, "KHR_animation_pointer"), "pointer", "");
      const std::size_t end = pointer.find("/extensions/KHR_texture_transform");
      if (end != pointer.npos) slots.insert(pointer.substr(0, end));
    }
  }
  return slots;
}

/// Equal for slots that one lookup can serve.
Json samplingOf(const GltfFile& scene, const Json& slot, const Json& texture) {
  static const Json kNoSampler;
  const Json& transform = optionalMember(optionalMember(slot, "extensions"), "KHR_texture_transform");
  const Json& sampler =
      texture.contains("sampler") ? scene.list("samplers")[scene.indexIn("samplers", texture["sampler"])] : kNoSampler;
  const int minFilter = fieldOr(sampler, "minFilter", 0);
  return {{"coordinates", fieldOr(transform, "texCoord", fieldOr(slot, "texCoord", 0))},
          {"offset", fieldOr<std::vector<double>>(transform, "offset", {0, 0})},
          {"rotation", fieldOr(transform, "rotation", 0.0)},
          {"scale", fieldOr<std::vector<double>>(transform, "scale", {1, 1})},
          {"wrapS", fieldOr(sampler, "wrapS", kRepeat)},
          {"wrapT", fieldOr(sampler, "wrapT", kRepeat)},
          {"nearest", fieldOr(sampler, "magFilter", kLinear) == kNearest},
          {"mips", minFilter != kNearest && minFilter != kLinear}};
}

struct Group {
  Json sampling;
  std::vector<SceneMap> maps;
  std::vector<Usage> usages;

  bool add(const Slot& slot, std::size_t image) {
    for (std::size_t i = 0; i < maps.size(); ++i) {
      if (maps[i].image != image || !absorb(usages[i], slot.usage)) continue;
      maps[i].name += '_' + slot.name;
      maps[i].slots.push_back(slot.place);
      return true;
    }
    if (maps.size() == kMaxMapsInTexture) return false;
    maps.push_back({slot.name, image, {}, {slot.place}});
    usages.push_back(slot.usage);
    return true;
  }

  SceneTexture finish(std::string name) {
    UniqueNames names;
    for (std::size_t i = 0; i < maps.size(); ++i) {
      const Usage& usage = usages[i];
      maps[i].name = names.take(portableName(maps[i].name));
      maps[i].usage = {
          {"role", usage.role.value_or(MapRole::Data)}, {"meanings", usage.meanings}, {"cutoff", usage.cutoff}};
    }
    const bool wraps = sampling["wrapS"] == kRepeat && sampling["wrapT"] == kRepeat;
    Json settings{{"edge", wraps ? "wrap" : "clamp"}};
    if (sampling["mips"] == false) settings["mips"] = false;
    return {std::move(name), std::move(settings), std::move(maps)};
  }
};

/// What stands for red, green and blue in a grey image.
Meaning greyMeaning(const std::array<Meaning, 4>& meanings) {
  using enum Meaning;
  switch (meanings[0]) {
    case BaseColorR: return BaseColorGrey;
    case EmissiveR: return EmissiveGrey;
    case SpecularR: return SpecularGrey;
    case NormalX: return Data;
    default: return meanings[0];
  }
}

/// Equal channels cost one, so this costs nothing.
Image withThreeColors(const Image& grey) {
  const int channels = grey.channels() + 2;
  Image image(grey.width(), grey.height(), channels, grey.type());
  std::vector<float> row(grey.width());
  for (int y = 0; y < grey.height(); ++y) {
    for (int c = 0; c < channels; ++c) {
      readChannel(grey, y, c / 3, row.data());
      writeChannel(image, y, c, row.data());
    }
  }
  return image;
}

}  // namespace

std::optional<std::size_t> sourceOf(const GltfFile& scene, const Json& texture) {
  const Json& webp = optionalMember(optionalMember(texture, "extensions"), "EXT_texture_webp");
  for (const Json* holder : {&texture, &webp}) {
    if (holder->contains("source")) return scene.indexIn("images", holder->at("source"));
  }
  return {};
}

std::vector<SceneTexture> texturesOf(const GltfFile& scene, const std::function<bool(std::size_t)>& isWanted) {
  const std::set<std::string> animated = animatedSlots(scene);
  std::vector<SceneTexture> textures;
  std::map<std::string, std::size_t> known;
  for (std::size_t index = 0; index < scene.list("materials").size(); ++index) {
    const Json& material = scene.list("materials")[index];
    std::vector<Group> groups;
    for (const Slot& slot : slotsOf(material, Json::json_pointer("/materials") / index)) {
      const Json& reference = scene.json().at(slot.place);
      const Json& texture = scene.list("textures")[scene.indexIn("textures", reference["index"])];
      const std::optional<std::size_t> image = sourceOf(scene, texture);
      if (!image || !isWanted(*image)) continue;
      Json sampling = samplingOf(scene, reference, texture);
      if (animated.contains(slot.place.to_string())) sampling["animated"] = slot.name;
      const auto takes = [&](Group& group) { return group.sampling == sampling && group.add(slot, *image); };
      if (std::none_of(groups.begin(), groups.end(), takes)) groups.emplace_back(Group{sampling}).add(slot, *image);
    }

    auto name = fieldOr<std::string>(material, "name", "");
    if (name.empty()) name = fmt::format("material-{}", index);
    for (Group& group : groups) {
      SceneTexture texture = group.finish(&group == groups.data() ? name : name + '.' + group.maps.front().name);
      std::string identity = printed(texture.settings);
      for (const SceneMap& map : texture.maps) identity += printed({map.name, map.image, map.usage});
      const auto [earlier, isNew] = known.try_emplace(identity, textures.size());
      for (std::size_t i = 0; i < texture.maps.size() && !isNew; ++i) {
        std::ranges::move(texture.maps[i].slots, std::back_inserter(textures[earlier->second].maps[i].slots));
      }
      if (isNew) textures.push_back(std::move(texture));
    }
  }
  return textures;
}

void applyUsage(const Json& usage, SourceMap& map) {
  const auto meanings = usage.at("meanings").get<std::array<Meaning, 4>>();
  // One grey is both roughness and metalness.
  if (map.image.channels() < 3 && meanings[2] == Meaning::Metalness) map.image = withThreeColors(map.image);
  const bool grey = map.image.channels() < 3;
  const bool hasAlpha = map.image.channels() % 2 == 0;
  map.role = usage.at("role").get<MapRole>();
  if (grey && map.role == MapRole::Normal) map.role = MapRole::Data;
  if (map.role == MapRole::Normal) map.normals = NormalConvention::OpenGl;
  map.meanings = grey ? std::vector{greyMeaning(meanings)} : std::vector(meanings.begin(), meanings.begin() + 3);
  if (!hasAlpha) return;
  map.meanings.push_back(meanings[3]);
  if (meanings[3] != Meaning::Opacity) return;
  const auto cutoff = usage.at("cutoff").get<float>();
  map.alpha = cutoff > 0 ? AlphaMode::Cutout : AlphaMode::Blend;
  if (cutoff > 0) map.cutoff = cutoff;
}

}  // namespace minidxnn::pipeline
