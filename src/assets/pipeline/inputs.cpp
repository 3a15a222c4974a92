#include "assets/pipeline/inputs.hpp"

#include <queue>

#include "assets/file_kinds.hpp"
#include "assets/pipeline/gltf_file.hpp"
#include "assets/pipeline/output_folder.hpp"
#include "assets/sifting.hpp"
#include "support/files.hpp"

namespace minidxnn::pipeline {
namespace {

constexpr std::size_t kMaxFilesSearched = 2'000'000;
constexpr int kMaxFolderDepth = 64;

bool isManifest(const fs::path& path) { return lists(" .json .jsonc ", suffixOf(path)) && !isFolder(path); }

std::string joinedName(const std::string& folder, const std::string& name) {
  return folder.empty() ? name : folder + '/' + name;
}

/// Files of one folder that may be maps.
struct LooseFiles {
  fs::path folder;
  std::string name;  ///< The folder's, in the output.
  std::vector<fs::path> files;
};

class Search {
 public:
  Search(Manifest manifest, const fs::path& output, const BuildOptions& options)
      : findings_{std::move(manifest)}, note_(options.note) {
    findings_.exclusions = Exclusions(listed().exclude);
    if (!output.empty()) output_ = *seen_.insert(resolved(output)).first;
    if (!options.cache.empty()) seen_.insert(resolved(options.cache));
    for (const ListedMaterial& material : listed().materials) {
      materialNames_.take(material.name);
      for (const ListedMap& map : material.maps) {
        for (const fs::path& file : map.files) claimed_.insert(resolved(file));
      }
    }
    for (const ListedScene& scene : listed().scenes) {
      sceneNames_.take(scene.name);
      seen_.insert(resolved(scene.file));
    }
  }

  Findings run() {
    const std::vector<fs::path> inputs = std::exchange(listed().inputs, {});
    const bool severalFolders = std::ranges::count_if(inputs, isFolder) > 1;
    std::ranges::copy_if(inputs, std::back_inserter(listed().roots), isFolder);
    std::map<fs::path, std::vector<fs::path>> named;
    for (const fs::path& input : inputs) {
      if (isFolder(input)) {
        require(resolved(input) != output_, "{} is both an input and the output folder; name another output",
                displayName(input));
        walk(input, severalFolders ? portableName(textOf(resolved(input).filename())) : "", 0);
      } else if (const bool isImage = Image::recognizes(input); isSceneFile(input)) {
        addScene(input, "");
      } else if (isImage) {
        named[input.parent_path()].push_back(input);
      } else {
        throwFileError(input, "is not a folder, a .gltf or .glb scene, an image, or the build's one .json manifest");
      }
    }
    // Last, so that a link does not take the place of what it leads to.
    for (; !links_.empty(); links_.pop()) links_.front()();
    for (auto& [folder, files] : named) loose_.push_back({folder, "", std::move(files)});
    if (!loose_.empty()) claimScenesFiles();
    for (LooseFiles& each : loose_) addMaterials(each);
    return std::move(findings_);
  }

 private:
  Manifest& listed() { return findings_.manifest; }

  void walk(const fs::path& folder, const std::string& name, int depth, bool withScene = false) {
    require(depth <= kMaxFolderDepth, "{} lies deeper than the limit of {} folders", displayName(folder),
            kMaxFolderDepth);
    if (!seen_.insert(resolved(folder)).second) return;
    std::map<fs::path, bool> entries;  // And whether each is a folder.
    std::error_code error;
    for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
      std::error_code ignored;
      entries.emplace(entry->path(), entry->is_directory(ignored));
      require(++searched_ <= kMaxFilesSearched, "the inputs have more than the limit of {} files", kMaxFilesSearched);
    }
    if (error) {
      findings_.unreadable.push_back({name + '/', BuildAction::Failed,
                                      fmt::format("{}: cannot be read: {}", displayName(folder), error.message())});
    }

    passOverOutputs(folder, entries);

    // A folder that comes with a scene is somebody else's, as the scene is.
    withScene |= std::ranges::any_of(entries, [](const auto& entry) { return isSceneFile(entry.first); });
    const std::size_t here = loose_.size();
    loose_.push_back({folder, name});
    for (const auto& [path, isSubfolder] : entries) {
      const std::string own = textOf(path.filename());
      if (own.starts_with('.') || findings_.exclusions.apply(joinedName(name, own))) continue;
      if (withScene && leadsOutside(path)) {
        passOver(path, "it comes with a scene, and links to outside the inputs; --root admits that");
      } else if (!isSubfolder && !isSceneFile(path)) {
        loose_[here].files.push_back(path);
      } else if (!isSubfolder) {
        enter(path, [this, file = path, name] { addScene(file, name); });
      } else if (isAsideFolder(path)) {
        passOver(path, "its name says that it holds no maps");
      } else {
        enter(path,
              [=, this, below = path] { walk(below, joinedName(name, portableName(own)), depth + 1, withScene); });
      }
    }
  }

  void enter(const fs::path& path, const std::function<void()>& take) {
    std::error_code ignored;
    if (!fs::is_symlink(path, ignored)) return take();
    links_.emplace([this, path, take] {
      if (!seen_.contains(resolved(path))) return take();
      passOver(path, "it is a link to " + displayName(resolved(path)));
    });
  }

  /// What another build wrote is no input, but originals may lie among it.
  void passOverOutputs(const fs::path& folder, std::map<fs::path, bool>& entries) {
    if (isFolder(folder / kStateFolder)) {
      for (const std::string& file : OutputFolder(folder, /*dryRun=*/true, /*force=*/false).files())
        built_.insert(folder / pathOf(file));
    }
    std::erase_if(entries, [&](const auto& entry) { return built_.contains(entry.first); });
  }

  bool leadsOutside(const fs::path& path) {
    std::error_code ignored;
    return fs::is_symlink(path, ignored) && std::ranges::none_of(listed().roots, [&](const fs::path& root) {
             return staysInside(resolved(path).lexically_relative(resolved(root)));
           });
  }

  void addScene(const fs::path& file, const std::string& folderName) {
    if (!seen_.insert(resolved(file)).second) return;
    listed().scenes.push_back(
        {unique(sceneNames_, joinedName(folderName, portableName(textOf(file.stem()))), file), file});
  }

  void claimScenesFiles() {
    for (const ListedScene& each : listed().scenes) {
      std::set<fs::path>& files = findings_.exclusions.apply(each.name) ? claimed_ : inScenes_;
      try {
        const GltfFile scene(each.file, listed().roots);
        for (const fs::path& file : scene.bufferFiles()) files.insert(resolved(file));
        for (std::size_t image = 0; image < scene.list("images").size(); ++image) {
          if (const std::optional<fs::path> file = scene.imageFile(image)) files.insert(resolved(*file));
        }
      } catch (const Error&) {
        continue;  // Building the scene says what is wrong with it.
      }
    }
  }

  void addMaterials(LooseFiles& loose) {
    if (!claimed_.empty())
      std::erase_if(loose.files, [&](const fs::path& file) { return claimed_.contains(resolved(file)); });
    const auto isInScene = [&](const fs::path& file) {
      return !inScenes_.empty() && inScenes_.contains(resolved(file));
    };
    if (std::ranges::all_of(loose.files, isInScene)) return;
    // A project's tree is full of files that are not images.
    const OnPassedOver aboutImages = [&](const PassedOver& passed) {
      if (!passed.noImage && !isInScene(passed.file)) tell(passed.text());
    };
    for (const MaterialFiles& found : groupMaterials(loose.files, aboutImages)) {
      // If scenes use only some of its maps, the others alone would be no material.
      if (std::ranges::all_of(found.maps, isInScene, &MapFile::file)) continue;
      std::string name = joinedName(loose.name, portableName(found.name));
      if (found.name.empty())
        name = loose.name.empty() ? portableName(textOf(resolved(loose.folder).filename())) : loose.name;
      if (found.tile != 0) name += fmt::format(".{}", found.tile);
      if (findings_.exclusions.apply(name)) continue;
      ListedMaterial material{unique(materialNames_, name, found.maps.front().file), found.tile};
      for (const MapFile& map : found.maps) {
        material.maps.push_back({map.name, {map.file}});
        std::ranges::copy(map.mips, std::back_inserter(material.maps.back().files));
      }
      listed().materials.push_back(std::move(material));
    }
  }

  std::string unique(UniqueNames& names, const std::string& wanted, const fs::path& source) const {
    std::string name = names.take(wanted);
    if (name != wanted)
      tell(fmt::format("{}: the name {} is taken, so it becomes {}", displayName(source), wanted, name));
    return name;
  }

  void passOver(const fs::path& path, const std::string& reason) const { tell(PassedOver{path, reason}.text()); }

  void tell(const std::string& line) const {
    if (note_) note_(line);
  }

  Findings findings_;
  const Note& note_;
  fs::path output_;
  std::set<fs::path> seen_;  ///< Folders and scenes, so that a link or a repeated input adds nothing.
  std::queue<std::function<void()>> links_;
  std::set<fs::path> claimed_;  ///< By the manifest's materials, and by excluded scenes.
  std::set<fs::path> inScenes_;
  std::set<fs::path> built_;
  std::vector<LooseFiles> loose_;
  std::size_t searched_ = 0;
  UniqueNames materialNames_;
  UniqueNames sceneNames_;
};

}  // namespace

Findings searchInputs(std::span<const fs::path> inputs, const fs::path& output, const BuildOptions& options) {
  const auto file = std::ranges::find_if(inputs, isManifest);
  Manifest manifest = file == inputs.end() ? Manifest() : Manifest::read(*file);
  for (auto input = inputs.begin(); input != inputs.end(); ++input) {
    if (input != file) manifest.inputs.push_back(*input);
  }
  std::ranges::copy(options.roots, std::back_inserter(manifest.roots));
  overlay(manifest.defaults, settingsOf(options));

  Findings findings = Search(std::move(manifest), output, options).run();
  // Otherwise a drive that is not mounted would empty the output folder.
  require(!findings.manifest.materials.empty() || !findings.manifest.scenes.empty() || !findings.unreadable.empty(),
          "the inputs hold no scene and no image");
  return findings;
}

}  // namespace minidxnn::pipeline
