#include "assets/pipeline/gltf_extension.hpp"

#include "image/formats.hpp"
#include "minidxnn/build.hpp"
#include "support/files.hpp"

namespace minidxnn::pipeline {
namespace {

constexpr const char* kExtension = "MINIDXNN_texture";
constexpr const char* kMediaType = "image/x-minidxnn";
constexpr std::array kExtensionLists{"extensionsUsed", "extensionsRequired"};

const Json& extensionIn(const Json& element, const char* name = kExtension) {
  return optionalMember(optionalMember(element, "extensions"), name);
}

void eraseExtension(Json& element, const char* name) {
  if (extensionIn(element, name).is_null()) return;
  element["extensions"].erase(name);
  if (element["extensions"].empty()) element.erase("extensions");
}

void undeclare(Json& json, const char* name) {
  for (const char* list : kExtensionLists) {
    if (!json.contains(list)) continue;
    std::erase(json[list].get_ref<Json::array_t&>(), name);
    if (json[list].empty()) json.erase(list);
  }
}

/// Points slots, textures and images at maps. Each image and texture is changed in its place the first time, and gains
/// a copy at the end of its list for each further map that it becomes.
class Redirection {
 public:
  explicit Redirection(const GltfFile& scene) : scene_(scene), edit_(scene) {}

  void redirect(const SceneMap& map, const std::string& file) {
    const std::size_t image = claim("images", map.image, edit_.replaced);
    Json& entry = edit_.json["images"][image];
    entry.erase("bufferView");
    entry.update({{"uri", uriOf(file)}, {"mimeType", kMediaType}});
    entry["extensions"][kExtension] = {{"map", map.name}};

    std::map<std::size_t, std::size_t> copies;
    for (const Json::json_pointer& slot : map.slots) {
      Json& index = edit_.json.at(slot)["index"];
      const auto [copy, isNew] = copies.try_emplace(index.get<std::size_t>());
      if (isNew) point(copy->second = claim("textures", copy->first, textures_), image);
      index = copy->second;
    }
  }

  SceneEdit finish() {
    if (edit_.replaced.empty()) return std::move(edit_);
    // Textures that something other than a known slot uses.
    for (std::size_t texture = 0; texture < scene_.list("textures").size(); ++texture) {
      const std::optional<std::size_t> image = sourceOf(scene_, scene_.list("textures")[texture]);
      if (!textures_.contains(texture) && image && edit_.replaced.contains(*image)) point(texture, *image);
    }
    for (const char* name : kOtherSourceExtensions) {
      bool used = false;
      for (const Json& texture : edit_.json["textures"]) {
        const Json& source = optionalMember(extensionIn(texture, name), "source");
        if (!source.is_null()) alternatives_.erase(scene_.indexIn("images", source));
        used |= !source.is_null();
      }
      if (!used) undeclare(edit_.json, name);
    }
    for (const auto& [alternative, image] : alternatives_) {
      if (edit_.replaced.insert(alternative).second) edit_.json["images"][alternative] = edit_.json["images"][image];
    }
    for (const char* list : kExtensionLists) edit_.json[list].push_back(kExtension);
    return std::move(edit_);
  }

 private:
  std::size_t claim(const char* list, std::size_t original, std::set<std::size_t>& claimed) {
    if (claimed.insert(original).second) return original;
    edit_.json[list].push_back(scene_.list(list)[original]);
    return *claimed.insert(edit_.json[list].size() - 1).first;
  }

  void point(std::size_t texture, std::size_t image) {
    Json& entry = edit_.json["textures"][texture];
    entry.erase("source");
    for (const char* name : kOtherSourceExtensions) {
      const Json& source = optionalMember(extensionIn(entry, name), "source");
      if (!source.is_null()) alternatives_.emplace(scene_.indexIn("images", source), image);
      eraseExtension(entry, name);
    }
    entry["extensions"][kExtension] = {{"source", image}};
  }

  const GltfFile& scene_;
  SceneEdit edit_;
  std::set<std::size_t> textures_;
  std::map<std::size_t, std::size_t> alternatives_;  ///< The same pictures in other formats, and what replaces them.
};

/// Decodes the images that are maps of one texture.
void restoreImages(const Device& device, const fs::path& file, std::span<const std::size_t> images,
                   const std::string& prefix, std::string_view software, SceneEdit& edit, UniqueNames& names) {
  const Texture texture = Texture::load(file);
  const std::vector<Image> decoded = TextureDecoder(device, texture).decode();
  for (const std::size_t index : images) {
    Json& entry = edit.json["images"][index];
    const auto name = field<std::string>(extensionIn(entry), "map");
    const auto map = std::ranges::find(texture.maps(), name, &TextureMap::name);
    if (map == texture.maps().end()) throwFileError(file, fmt::format("has no map \"{:.80}\"", name));
    const Image image = atOwnSize(decoded[map - texture.maps().begin()], *map);
    const bool isFloat = image.type() == SampleType::Float32;
    eraseExtension(entry, kExtension);
    entry.erase("uri");
    entry["mimeType"] = isFloat ? "image/x-exr" : "image/png";
    // Some loaders do not undo a URI's escapes, so the name needs none.
    std::string stem = portableName(textOf(file.stem()) + '_' + name);
    std::ranges::replace_if(
        stem,
        [](char c) {
          return uriOf({&c, 1}).size() > 1;
        },
        '_');
    stem = names.take(stem);
    edit.replaced.insert(index);
    edit.images[index] = {prefix + stem + (isFloat ? ".exr" : ".png"),
                          (isFloat ? encodeExr : encodePng)(image, software)};
  }
}

std::vector<NamedBytes> standardScene(const Device& device, const GltfFile& scene, const std::string& stem) {
  // The copy of a scene that has no texture is standard already, and is copied again.
  const bool isCopy = optionalMember(optionalMember(scene.json(), "asset"), "extras").contains("minidxnn");
  require(usesExtension(scene) || isCopy, "it does not use {}, so there is nothing to decompress", kExtension);
  std::map<fs::path, std::vector<std::size_t>> files;
  for (std::size_t image = 0; image < scene.list("images").size(); ++image) {
    if (extensionIn(scene.list("images")[image]).is_null()) continue;
    const std::optional<fs::path> file = scene.imageFile(image);
    if (!file) throw ArgumentError(fmt::format("image {} has {}, so its URI must name a file", image, kExtension));
    files[*file].push_back(image);
  }
  // An image that is a file of its own needs a stamp, or nothing would show that somebody has painted over it.
  const std::string_view software = scene.isGlb() ? "minidxnn" : kOutputStamp;
  SceneEdit edit(scene);
  UniqueNames names;
  for (const auto& [file, images] : files) restoreImages(device, file, images, stem + '/', software, edit, names);
  for (std::size_t index = 0; index < scene.list("textures").size(); ++index) {
    Json& texture = edit.json["textures"][index];
    if (extensionIn(texture).is_null()) continue;
    texture["source"] = scene.indexIn("images", member(extensionIn(texture), "source"));
    eraseExtension(texture, kExtension);
  }
  undeclare(edit.json, kExtension);
  return assemble(scene, std::move(edit), stem);
}

}  // namespace

bool usesExtension(const GltfFile& scene) {
  const Json& used = scene.list("extensionsUsed");
  return std::find(used.begin(), used.end(), kExtension) != used.end();
}

std::vector<NamedBytes> compressedScene(const GltfFile& scene, std::span<const PlacedTexture> textures,
                                        const std::string& stem) {
  Redirection redirection(scene);
  for (const PlacedTexture& texture : textures) {
    for (const SceneMap& map : texture.maps) redirection.redirect(map, texture.file);
  }
  return assemble(scene, redirection.finish(), stem);
}

}  // namespace minidxnn::pipeline

namespace minidxnn {

bool isSceneFile(const std::filesystem::path& path) {
  const std::string suffix = suffixOf(path);
  return suffix == ".gltf" || suffix == ".glb";
}

std::vector<std::filesystem::path> decompressScene(const Device& device, const std::filesystem::path& scene,
                                                   const std::filesystem::path& folder, bool force) {
  using namespace pipeline;
  OutputOptions output{{scene}, force};
  std::vector<NamedBytes> contents;
  readingScene(scene, [&] {
    const GltfFile file(scene, {});
    std::ranges::move(file.bufferFiles(), std::back_inserter(output.sources));
    contents = standardScene(device, file, portableName(textOf(scene.stem())));
  });
  std::vector<fs::path> paths;
  std::vector<OutputFile> files;
  for (const NamedBytes& content : contents) {
    files.push_back({paths.emplace_back(folder / pathOf(content.file)), content.bytes});
    makeFolder(paths.back().parent_path());
  }
  writeOutputs(files, OutputKind::Scene, output);
  return paths;
}

}  // namespace minidxnn
