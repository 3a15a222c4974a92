// The stages of a build: search, plan, identify the images, make the textures, and write what refers to them.

#include "minidxnn/build.hpp"

#include "assets/pipeline/encoders.hpp"
#include "assets/pipeline/inputs.hpp"
#include "assets/pipeline/listings.hpp"
#include "assets/pipeline/shaders.hpp"
#include "assets/pipeline/textures.hpp"
#include "support/files.hpp"

namespace minidxnn::pipeline {
namespace {

/// How much a private cache keeps of what neither this build nor the last one used.
constexpr std::uint64_t kSpareCacheBytes = std::uint64_t{1} << 30;
constexpr const char* kReportFile = "report.html";

class Build {
 public:
  Build(const Findings& findings, const fs::path& folder, const BuildOptions& options)
      : options_(options),
        crew_(options),
        note_([this](const std::string& line) { crew_.note(line); }),
        output_(folder, options.dryRun, options.force),
        cache_(options.cache.empty() ? folder / kStateFolder / "cache" : options.cache),
        plan_(makePlan(findings, note_, [this] { crew_.deliver(); })) {
    for (const BuildItem& item : findings.unreadable) crew_.finished(item);
  }

  BuildResult run() {
    identifyImages();
    abouts_ = buildTextures(plan_, output_, cache_, crew_, options_);
    // Few at once, as nothing bounds their memory.
    crew_.forEach(options_.buffers ? abouts_.size() : 0, std::min(coresFor(options_), 4), [&](std::size_t index) {
      if (abouts_[index].is_null()) return;
      const PlannedMaterial& material = plan_.materials[index];
      attempt(bufferFiles(material).front(), [&] { writeBuffers(material, abouts_[index]); });
    });
    for (std::size_t index = 0; index < abouts_.size(); ++index) {
      if (!abouts_[index].is_null()) listMaterial(plan_.materials[index], abouts_[index]);
    }
    crew_.forEach(plan_.scenes.size(), 1, [&](std::size_t index) {
      attempt(plan_.scenes[index].file, [&] { writeScene(plan_.scenes[index]); });
    });
    if (!options_.dryRun) writeListings();
    // What failed may well be where an earlier output came from.
    if (failures().empty()) removeStale();
    output_.finish();
    crew_.deliver();

    BuildResult result{crew_.items()};
    std::ranges::stable_sort(result.items, {}, &BuildItem::file);
    return result;
  }

 private:
  void attempt(const std::string& file, const std::function<void()>& step) {
    if (const std::optional<std::string> failure = failureOf(step))
      crew_.finished({file, BuildAction::Failed, *failure});
  }

  std::vector<BuildItem> failures() {
    crew_.deliver();
    std::vector<BuildItem> failed;
    std::ranges::copy_if(crew_.items(), std::back_inserter(failed),
                         [](const BuildItem& item) { return item.action == BuildAction::Failed; });
    std::ranges::sort(failed, {}, &BuildItem::file);
    return failed;
  }

  void identifyImages() {
    std::vector<fs::path> inputs;
    for (const PlannedImage& image : plan_.images) inputs.push_back(image.file);
    for (const PlannedScene& scene : plan_.scenes) std::ranges::copy(scene.sources, std::back_inserter(inputs));
    output_.protect(std::move(inputs));
    crew_.forEach(plan_.images.size(), coresFor(options_), [&](std::size_t index) {
      PlannedImage& image = plan_.images[index];
      if (!image.embedded) image.error = failureOf([&] { image.identity = output_.identityOf(image); }).value_or("");
    });
  }

  std::vector<std::string> bufferFiles(const PlannedMaterial& material) const {
    std::vector<std::string> files = options_.buffers ? bufferEndings(material.settings) : std::vector<std::string>();
    for (std::string& file : files) file.insert(0, material.name);
    return files;
  }

  static Json aboutBuffersOf(const Json& texture) { return {{"of", digestOf(bytesOf(printed(texture)))}}; }

  void writeBuffers(const PlannedMaterial& material, const Json& texture) {
    const std::vector<std::string> files = bufferFiles(material);
    const Json about = aboutBuffersOf(texture);
    const bool current =
        std::ranges::all_of(files, [&](const auto& file) { return output_.currentAbout(file) == about; });
    if (current || options_.dryRun) {
      for (const std::string& file : files) report(file, !current, output_.lastAbout(file).is_null());
      return;
    }
    const std::vector<Bytes> buffers = buffersOf(Texture::load(output_ / material.file()));
    for (std::size_t index = 0; index < files.size(); ++index) {
      const bool isNew = output_.lastAbout(files[index]).is_null();
      report(files[index], output_.put(files[index], {OutputKind::Export}, buffers.at(index), about), isNew);
    }
  }

  void listMaterial(const PlannedMaterial& material, const Json& about) {
    const std::vector<std::string> buffers = bufferFiles(material);
    wanted_.insert(material.file());
    wanted_.insert(buffers.begin(), buffers.end());
    if (options_.dryRun) return;
    Json entry = about.at("summary");
    entry.update(
        {{"name", material.name}, {"file", material.file()}, {"bytes", about.at("bytes")}, {"key", about.at("key")}});
    const Json aboutBuffers = buffers.empty() ? Json() : aboutBuffersOf(about);
    for (const std::string& file : buffers) {
      if (output_.currentAbout(file) != aboutBuffers) continue;  // It could not be written.
      entry["buffers"].push_back(file);
      index_["digests"][file] = output_.currentDigest(file);
    }
    if (material.tile != 0) entry["tile"] = material.tile;
    if (material.scene) entry["scene"] = plan_.scenes[*material.scene].name;
    index_["materials"].push_back(std::move(entry));
  }

  void put(const std::string& file, const Origin& origin, ByteView bytes) {
    wanted_.insert(file);
    const bool isNew = output_.lastAbout(file).is_null();
    report(file, output_.put(file, origin, bytes), isNew);
  }

  void report(const std::string& file, bool written, bool isNew) {
    if (!written) return crew_.finished({file});
    crew_.finished({file, BuildAction::Written, isNew ? "it is new" : "it changed"});
  }

  void writeScene(const PlannedScene& scene) {
    if (!scene.error.empty()) throw FileError(scene.error);
    for (const std::size_t material : scene.materials) {
      require(!abouts_[material].is_null(), "it needs {}, which failed", plan_.materials[material].file());
    }
    const std::string folder = scene.name.substr(0, scene.name.rfind('/') + 1);
    std::vector<NamedBytes> files;
    readingScene(scene.sources.front(),
                 [&] { files = compressedScene(*scene.open(), scene.textures, scene.name.substr(folder.size())); });
    const Origin origin{OutputKind::Scene, scene.sources};
    output_.requireReplaceable(scene.file, origin);
    for (const NamedBytes& each : files) {
      const std::string file = folder + each.file;
      put(file, origin, each.bytes);
      if (file != scene.file) index_["digests"][file] = output_.currentDigest(file);
    }
    index_["scenes"].push_back({{"name", scene.name}, {"file", scene.file}});
  }

  void writeListings() {
    std::ranges::sort(index_["materials"].get_ref<Json::array_t&>(), {}, [](const Json& entry) -> const std::string& {
      return entry.at("name").get_ref<const std::string&>();
    });
    // The texture with the most channels has the shader that reads them all.
    std::map<std::string, std::pair<std::size_t, std::string>> widest;
    for (const Json& material : index_["materials"]) {
      std::size_t channels = 0;
      for (const Json& map : material.at("maps")) channels += map.at("meanings").size();
      auto& kept = widest[field<std::string>(material, "profile")];
      if (channels > kept.first) kept = {channels, field<std::string>(material, "file")};
    }
    for (const auto& profile : widest) {
      attempt(std::string(kShaderFolder) + profile.first, [&] {
        const NamedBytes shader = shaderFor(Texture::load(output_ / profile.second.second));
        put(shader.file, {OutputKind::Export}, shader.bytes);
        index_["shaders"][profile.first] = shader.file;
      });
    }
    const std::vector<BuildItem> failed = failures();
    for (const BuildItem& item : failed) index_["failed"].push_back(item.file);
    attempt(kIndexFile, [&] { put(kIndexFile, {OutputKind::Manifest}, bytesOf(indexText(index_))); });
    attempt(kReportFile, [&] { put(kReportFile, {OutputKind::Report}, bytesOf(reportText(index_, failed))); });
  }

  void removeStale() {
    const auto isWanted = [&](const std::string& file) {
      // A dry run cannot know which profiles will be used.
      const bool isShader = file.starts_with(kShaderFolder) && file.ends_with(".hlsl");
      return wanted_.contains(file) || file == kIndexFile || file == kReportFile || (options_.dryRun && isShader);
    };
    for (std::string& file : output_.removeAllBut(isWanted, note_)) {
      crew_.finished({std::move(file), BuildAction::Removed, "no input gives it any more"});
    }
    if (options_.dryRun || !options_.cache.empty()) return;
    std::set<std::string> keys;
    for (const Json& about : abouts_) keys.insert(field<std::string>(about, "key"));
    const std::size_t used = keys.size();
    for (const auto& about : output_.earlierAbouts()) {
      if (about->contains("key")) keys.insert(field<std::string>(*about, "key"));
    }
    if (keys.size() > used) cache_.trim(keys, kSpareCacheBytes);
  }

  const BuildOptions& options_;
  Crew crew_;
  Note note_;
  OutputFolder output_;
  Cache cache_;
  Plan plan_;
  std::vector<Json> abouts_;
  std::set<std::string> wanted_;
  Json index_{{"materials", Json::array()},
              {"scenes", Json::array()},
              {"failed", Json::array()},
              {"shaders", Json::object()},
              {"digests", Json::object()}};
};

}  // namespace
}  // namespace minidxnn::pipeline

namespace minidxnn {

std::size_t BuildResult::count(BuildAction action) const {
  return std::ranges::count(items, action, &BuildItem::action);
}

BuildResult build(std::span<const std::filesystem::path> inputs, const std::filesystem::path& folder,
                  const BuildOptions& options) {
  require(!folder.empty(), "the output folder's name is empty");
  return pipeline::Build(pipeline::searchInputs(inputs, folder, options), folder, options).run();
}

void writeManifest(std::span<const std::filesystem::path> inputs, const std::filesystem::path& path,
                   const BuildOptions& options) {
  require(suffixOf(path) == ".json", "{}: a manifest's name must end in .json", displayName(path));
  const pipeline::Findings findings = pipeline::searchInputs(inputs, {}, options);
  if (!findings.unreadable.empty()) throw FileError(findings.unreadable.front().reason);
  const std::string text = findings.manifest.text(path.parent_path());
  const OutputOptions output{{inputs.begin(), inputs.end()}, options.force};
  if (!options.dryRun) writeOutput(path, OutputKind::Manifest, bytesOf(text), output);
}

}  // namespace minidxnn
