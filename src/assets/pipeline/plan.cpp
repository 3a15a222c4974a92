#include "assets/pipeline/plan.hpp"

#include "assets/pipeline/system.hpp"
#include "image/formats.hpp"
#include "support/files.hpp"

namespace minidxnn::pipeline {
namespace {

/// Keeps the scene that was opened last. All of a project's would not fit in memory, but they are used in order.
class SceneOpener {
 public:
  explicit SceneOpener(std::vector<fs::path> roots) : roots_(std::move(roots)) {}

  std::shared_ptr<const GltfFile> open(const fs::path& file, const std::string& signature) {
    const std::lock_guard lock(mutex_);
    if (signatureOf(file).text != signature) throwFileError(file, "changed during the build; build again");
    if (!last_ || last_->path() != file) {
      last_.reset();
      last_ = std::make_shared<const GltfFile>(file, roots_);
    }
    return last_;
  }

 private:
  std::vector<fs::path> roots_;
  std::mutex mutex_;
  std::shared_ptr<const GltfFile> last_;
};

class Planner {
 public:
  Planner(const Findings& findings, const Note& note)
      : manifest_(findings.manifest),
        exclusions_(findings.exclusions),
        note_(note),
        opener_(std::make_shared<SceneOpener>(manifest_.roots)),
        matched_(manifest_.overrides.size()) {}

  void addMaterial(const ListedMaterial& listed) {
    PlannedMaterial material{names_.take(listed.name), listed.tile};
    if (exclusions_.apply(material.name)) return;
    material.settings = settingsFor(material.name, {}, listed.settings);
    for (const ListedMap& map : listed.maps) {
      if (excludesFile(material.name, map.files.front())) continue;
      std::vector<std::size_t> images;
      for (const fs::path& file : map.files) images.push_back(imageIn(file));
      material.maps.push_back(mapOf(material.name, map.name, std::move(images), map.settings));
    }
    if (!material.maps.empty()) plan_.materials.push_back(std::move(material));
  }

  void addScene(const ListedScene& listed) {
    if (exclusions_.apply(listed.name)) return;
    PlannedScene& scene = plan_.scenes.emplace_back();
    scene.name = listed.name;
    scene.file = listed.name + suffixOf(listed.file);
    scene.sources = {listed.file};
    scene.open = [opener = opener_, file = listed.file, signature = signatureOf(listed.file).text] {
      return opener->open(file, signature);
    };
    try {
      readingScene(listed.file, [&] { addTextures(*scene.open(), scene); });
    } catch (const FileError& error) {
      scene.error = error.what();
    }
  }

  Plan finish() {
    for (std::size_t index = 0; index < matched_.size(); ++index) {
      const Override& unused = manifest_.overrides[index];
      if (matched_[index]) continue;
      note_(fmt::format("override {}, for \"{}\"{}, matches nothing", index + 1, unused.match,
                        unused.map.empty() ? "" : fmt::format(" and the map \"{}\"", unused.map)));
    }
    for (const std::string& pattern : exclusions_.unused()) {
      // One with no slash, such as "*.psd", may well be there just in case.
      if (pattern.find_first_of("/\\") == pattern.npos) continue;
      note_(
          fmt::format("the exclusion \"{}\" matches nothing; its path starts where the materials' names do", pattern));
    }
    return std::move(plan_);
  }

 private:
  /// A search would have found the file beside the material's name, or in a folder of that name.
  bool excludesFile(const std::string& material, const fs::path& file) {
    const fs::path name = pathOf(material);
    const bool inOwnFolder = file.parent_path().filename() == name.filename();
    return exclusions_.apply(textOf((inOwnFolder ? name : name.parent_path()) / file.filename()));
  }

  void addTextures(const GltfFile& file, PlannedScene& scene) {
    require(!usesExtension(file), "it is the output of a build; name the original");
    scene.file = scene.name + (file.isGlb() ? ".glb" : ".gltf");
    std::ranges::move(file.bufferFiles(), std::back_inserter(scene.sources));
    std::map<std::size_t, std::optional<std::size_t>> images;
    const auto isWanted = [&](std::size_t image) {
      const auto [entry, isNew] = images.try_emplace(image);
      if (isNew) entry->second = sceneImage(file, image, scene);
      return entry->second.has_value();
    };

    const std::size_t folderLength = scene.name.rfind('/') + 1;
    for (SceneTexture& texture : texturesOf(file, isWanted)) {
      PlannedMaterial material{names_.take(scene.name + '/' + portableName(texture.name)), 0, plan_.scenes.size() - 1};
      if (exclusions_.apply(material.name)) continue;
      material.settings = settingsFor(material.name, texture.settings, {});
      for (const SceneMap& map : texture.maps) {
        material.maps.push_back(mapOf(material.name, map.name, {images[map.image].value_or(0)}, {}));
        material.maps.back().usage = map.usage;
      }
      scene.materials.push_back(plan_.materials.size());
      scene.textures.push_back({material.file().substr(folderLength), std::move(texture.maps)});
      plan_.materials.push_back(std::move(material));
    }
    const auto kept = std::ranges::count_if(images, [](const auto& entry) { return !entry.second; });
    if (kept > 0) note_(fmt::format("{}: {} images are KTX, DDS or AVIF, and stay so", displayName(file.path()), kept));
  }

  /// Nothing if it is to stay as it is. One that cannot be read fails the materials that use it, and no others.
  std::optional<std::size_t> sceneImage(const GltfFile& file, std::size_t index, const PlannedScene& scene) {
    PlannedImage image{file.imageLabel(index), file.path(), /*embedded=*/true};
    try {
      if (const std::optional<fs::path> own = file.imageFile(index)) {
        return isGpuImage(startOfFile(*own, 16)) ? std::nullopt : std::optional(imageIn(*own));
      }
      const Bytes bytes = file.imageBytes(index);
      if (isGpuImage(bytes)) return {};
      image.identity = identify(bytes, image.label);
      image.read = [open = scene.open, index] { return open()->imageBytes(index); };
    } catch (const ArgumentError& error) {
      image.error = fmt::format("{}: {}", image.label, error.what());
    } catch (const FileError& error) {
      image.error = error.what();
    }
    plan_.images.push_back(std::move(image));
    return plan_.images.size() - 1;
  }

  std::size_t imageIn(const fs::path& file) {
    const auto [entry, isNew] = files_.try_emplace(file, plan_.images.size());
    if (isNew)
      plan_.images.push_back({textOf(file), file, false, [file] { return readFile(file, kMaxImageFileBytes); }});
    return entry->second;
  }

  Json settingsFor(const std::string& name, const Json& fromScene, const Json& own) {
    Json settings;
    overlay(settings, manifest_.defaults);
    if (!fromScene.is_null()) settings.erase("normals");  // glTF has one convention.
    overlay(settings, fromScene);
    for (std::size_t index = 0; index < matched_.size(); ++index) {
      const Override& each = manifest_.overrides[index];
      if (!each.map.empty() || !matches(each.match, name)) continue;
      overlay(settings, each.settings);
      matched_[index] = true;
    }
    overlay(settings, own);
    return settings;
  }

  PlannedMap mapOf(const std::string& material, const std::string& name, std::vector<std::size_t> images,
                   const Json& own) {
    const PlannedImage& image = plan_.images[images.front()];
    PlannedMap map{name, std::move(images)};
    for (std::size_t index = 0; index < matched_.size(); ++index) {
      const Override& each = manifest_.overrides[index];
      if (each.map.empty() || !matches(each.match, material)) continue;
      if (!matches(each.map, name) && (image.embedded || !matches(each.map, textOf(image.file.filename())))) continue;
      overlay(map.settings, each.settings);
      matched_[index] = true;
    }
    overlay(map.settings, own);
    return map;
  }

  const Manifest& manifest_;
  Exclusions exclusions_;
  const Note& note_;
  std::shared_ptr<SceneOpener> opener_;
  std::vector<bool> matched_;
  Plan plan_;
  UniqueNames names_;
  std::map<fs::path, std::size_t> files_;
};

}  // namespace

ImageIdentity identify(ByteView bytes, const std::string& label) {
  const ImageSize size = imageSizeOf(bytes, pathOf(label));
  return {digestOf(bytes), bytes.size(), size.width, size.height};
}

Plan makePlan(const Findings& findings, const Note& note, const std::function<void()>& betweenScenes) {
  Planner planner(findings, note);
  for (const ListedMaterial& material : findings.manifest.materials) planner.addMaterial(material);
  for (const ListedScene& scene : findings.manifest.scenes) {
    planner.addScene(scene);
    betweenScenes();
  }
  return planner.finish();
}

}  // namespace minidxnn::pipeline
