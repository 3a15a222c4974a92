#include "assets/pipeline/textures.hpp"

#include "assets/pipeline/encoders.hpp"
#include "assets/pipeline/gate.hpp"
#include "assets/pipeline/recipe.hpp"
#include "support/files.hpp"
#include "support/memory.hpp"
#include "texture/encoder/memory.hpp"

namespace minidxnn::pipeline {
namespace {

/// What a material of no texels would take to compress, as a number of texels.
constexpr double kFixedWeight = 128 * 128;
// What a job takes beside the encoder's arrays. A header's size is all that is known, so each map counts as 16-bit
// RGBA.
constexpr std::uint64_t kJobBytes = 16 << 20;
constexpr int kMapChannels = 4;
constexpr std::uint64_t kMapTexelBytes = 8;
/// Over all the textures of one scene. A small file could otherwise ask for years of work.
constexpr std::uint64_t kMaxSceneTexels = std::uint64_t{1} << 36;

/// The materials that have one recipe.
struct Work {
  Json recipe;
  std::vector<std::size_t> materials;
  double weight = 0;
  std::uint64_t memory = 0;
};

class TextureBuilder {
 public:
  TextureBuilder(const Plan& plan, OutputFolder& output, const Cache& cache, Crew& crew, const BuildOptions& options)
      : plan_(plan),
        output_(output),
        cache_(cache),
        crew_(crew),
        options_(options),
        cores_(coresFor(options)),
        memory_(options.memory > 0 ? options.memory : availableMemory() / 2),
        abouts_(plan.materials.size()),
        recipes_(plan.materials.size()),
        sceneTexels_(plan.scenes.size()) {
    for (const PlannedMaterial& material : plan.materials) {
      if (material.scene) sceneTexels_[*material.scene] += texelsOf(material);
    }
  }

  std::vector<Json> run() {
    const auto forEachPending = [&](const std::function<void(std::size_t)>& step) {
      crew_.forEach(recipes_.size(), cores_, [&](std::size_t index) {
        if (!recipes_[index].is_null()) attempt(index, [&] { step(index); });
      });
    };
    crew_.forEach(recipes_.size(), cores_, [&](std::size_t index) { attempt(index, [&] { writeRecipe(index); }); });

    // With no preset named, any machine takes what a GPU made, and need not start its devices to know that.
    forEachPending([&](std::size_t index) { keepIfCurrent(index, kGpuPreset); });
    forEachPending([&](std::size_t index) { copyIfCached(index, kGpuPreset); });
    if (std::ranges::all_of(recipes_, &Json::is_null)) return std::move(abouts_);

    encoders_ = Encoders::open(options_, [&](const std::string& line) { deviceNotes_.push_back(line); });
    const Preset preset = encoders_->preset();
    if (preset != kGpuPreset) {
      forEachPending([&](std::size_t index) { keepIfCurrent(index, preset); });
      forEachPending([&](std::size_t index) { copyIfCached(index, preset); });
    }
    forEachPending([&](std::size_t index) {
      recipes_[index] = withPreset(recipes_[index], preset);
      output_.requireReplaceable(plan_.materials[index].file(), originOf(index));
    });
    compressAll();
    return std::move(abouts_);
  }

 private:
  void attempt(std::size_t index, const std::function<void()>& step) {
    if (const std::optional<std::string> failure = failureOf(step)) settle(index, BuildAction::Failed, *failure, {});
  }

  void settle(std::size_t index, BuildAction action, std::string reason, Json about) {
    abouts_[index] = std::move(about);
    recipes_[index] = nullptr;
    crew_.finished({plan_.materials[index].file(), action, std::move(reason)});
  }

  void writeRecipe(std::size_t index) {
    const PlannedMaterial& material = plan_.materials[index];
    const std::uint64_t texels = material.scene ? sceneTexels_[*material.scene] : 0;
    require(texels <= kMaxSceneTexels, "its scene's textures have {} texels, but the limit is {}", texels,
            kMaxSceneTexels);
    recipes_[index] = recipeOf(material, plan_.images);
  }

  Origin originOf(std::size_t index) const {
    Origin origin;
    for (const PlannedMap& map : plan_.materials[index].maps) {
      origin.sources.push_back(plan_.images[map.images.front()].file);
      origin.mapNames.push_back(map.name);
    }
    return origin;
  }

  std::pair<int, int> sizeOf(const PlannedMaterial& material) const {
    std::int64_t width = 0;
    std::int64_t height = 0;
    for (const PlannedMap& map : material.maps) {
      width = std::max(width, plan_.images[map.images.front()].identity.width);
      height = std::max(height, plan_.images[map.images.front()].identity.height);
    }
    return {static_cast<int>(width), static_cast<int>(height)};
  }

  std::uint64_t texelsOf(const PlannedMaterial& material) const {
    const auto [width, height] = sizeOf(material);
    return static_cast<std::uint64_t>(width) * height;
  }

  std::string reasonFor(std::size_t index, const Json& recipe) {
    const std::string file = plan_.materials[index].file();
    const Json last = output_.lastAbout(file);
    if (!last.contains("recipe")) return "it is new";
    if (last.at("recipe") == recipe && output_.currentAbout(file).is_null())
      return "its file is missing or was changed";
    return changeBetween(last.at("recipe"), recipe, originOf(index).mapNames);
  }

  void keepIfCurrent(std::size_t index, Preset preset) {
    const std::string file = plan_.materials[index].file();
    const std::string key = output_.currentKey(file);
    if (key.empty() || key != keyOf(withPreset(recipes_[index], preset))) return;
    Json about = output_.currentAbout(file);
    if (about.is_null() || mapNamesIn(about.at("summary")) != originOf(index).mapNames) return;
    if (!options_.dryRun && !cacheFailed_ && !cache_.has(key)) {
      const Gate::Pass pass(memory_, 4 * field<std::uint64_t>(about, "bytes"));
      Bytes texture = readFile(output_ / file, UINT64_MAX);
      store(key, renamed({{{"summary", about.at("summary")}}, {std::move(texture)}}, mapNamesIn(recipes_[index])));
    }
    settle(index, BuildAction::Unchanged, "", std::move(about));
  }

  void copyIfCached(std::size_t index, Preset preset) {
    const Json recipe = withPreset(recipes_[index], preset);
    const std::string key = keyOf(recipe);
    if (!cache_.has(key)) return;
    const Gate::Pass pass(memory_, 8 * texelsOf(plan_.materials[index]));
    if (const std::optional<Parcel> result = cache_.get(key))
      return publish(index, recipe, *result, BuildAction::Copied);
    crew_.note(fmt::format("{}: its entry in the cache is damaged, and is not used", plan_.materials[index].file()));
  }

  static Parcel renamed(Parcel result, const std::vector<std::string>& names) {
    Json& summary = result.header.at("summary");
    if (mapNamesIn(summary) == names) return result;
    for (std::size_t map = 0; map < names.size(); ++map) summary.at("maps").at(map)["name"] = names[map];
    result.contents.front() = renameMaps(std::move(result.contents.front()), names);
    return result;
  }

  void store(const std::string& key, Parcel result) {
    const std::optional<std::string> failure = failureOf([&] { cache_.put(key, std::move(result)); });
    if (failure && !cacheFailed_.exchange(true)) crew_.note("the cache is only read: " + *failure);
  }

  void publish(std::size_t index, const Json& recipe, const Parcel& result, BuildAction action) {
    const Origin origin = originOf(index);
    const Parcel own = renamed(result, origin.mapNames);
    const Bytes& texture = own.contents.front();
    Json about{
        {"key", keyOf(recipe)}, {"recipe", recipe}, {"summary", own.header.at("summary")}, {"bytes", texture.size()}};
    std::string reason = reasonFor(index, recipe);
    const bool written = output_.put(plan_.materials[index].file(), origin, texture, about);
    if (!written && action == BuildAction::Copied) return settle(index, BuildAction::Unchanged, "", std::move(about));
    settle(index, action, std::move(reason), std::move(about));
  }

  /// The largest first, so that none is left to run alone at the end. Sizes are classed, to keep a scene's together.
  std::vector<Work> pendingWork() const {
    std::vector<Work> works;
    std::map<std::string, std::size_t> places;
    for (std::size_t index = 0; index < recipes_.size(); ++index) {
      if (recipes_[index].is_null()) continue;
      const auto [place, isNew] = places.try_emplace(keyOf(recipes_[index]), works.size());
      if (isNew) works.push_back(workFor(index));
      works[place->second].materials.push_back(index);
    }
    std::ranges::stable_sort(works, std::greater(), [](const Work& work) { return std::ilogb(work.weight) / 2; });
    return works;
  }

  Work workFor(std::size_t index) const {
    const PlannedMaterial& material = plan_.materials[index];
    const std::uint64_t texels = texelsOf(material);
    Work work{recipes_[index], {}, kFixedWeight + static_cast<double>(texels)};
    if (!options_.cluster) {
      const auto [width, height] = sizeOf(material);
      const auto maps = static_cast<int>(material.maps.size());
      const bool mips = fieldOr(material.settings, "mips", true);
      work.memory =
          kJobBytes + compressMemory(width, height, kMapChannels * maps, mips) + kMapTexelBytes * texels * maps;
    }
    for (const PlannedMap& map : material.maps) {
      for (const std::size_t image : map.images) work.memory += 3 * plan_.images[image].identity.bytes;
    }
    return work;
  }

  void compressAll() {
    const std::vector<Work> works = pendingWork();
    if (works.empty()) return;
    for (const std::string& line : deviceNotes_) crew_.note(line);
    double total = 0;
    for (const Work& work : works) total += work.weight;
    if (options_.dryRun) {
      for (const Work& work : works) {
        for (const std::size_t index : work.materials) {
          settle(index, actionFor(work, index), reasonFor(index, work.recipe), Json::object());
        }
      }
      return crew_.deliver();
    }
    crew_.expect(works.size(), total);
    crew_.forEach(works.size(), options_.jobs > 0 ? options_.jobs : encoders_->jobs(),
                  [&](std::size_t index) { compress(works[index], total); });
  }

  static BuildAction actionFor(const Work& work, std::size_t index) {
    return index == work.materials.front() ? BuildAction::Compressed : BuildAction::Copied;
  }

  Parcel jobFor(const Work& work) const {
    Parcel job{{{"recipe", work.recipe}, {"labels", Json::array()}}};
    for (const PlannedMap& map : plan_.materials[work.materials.front()].maps) {
      for (const std::size_t index : map.images) {
        const PlannedImage& image = plan_.images[index];
        job.header["labels"].push_back(image.label);
        // Otherwise the cache would hold the new picture under the old one's key.
        const bool same = digestOf(job.contents.emplace_back(image.read())) == image.identity.digest;
        if (!same) throwFileError(image.file, "changed during the build; build again");
      }
    }
    return job;
  }

  /// A job's message, with the names that the user knows.
  std::string inOwnNames(std::string text, const Work& work, std::size_t index) const {
    const std::vector<std::string> neutral = mapNamesIn(work.recipe);
    for (std::size_t map = 0; map < neutral.size(); ++map) {
      const std::string& own = plan_.materials[index].maps[map].name;
      for (std::size_t at = text.find(neutral[map]); at != text.npos; at = text.find(neutral[map], at + own.size())) {
        text.replace(at, neutral[map].size(), own);
      }
    }
    return text;
  }

  void compress(const Work& work, double totalWeight) {
    const std::string file = plan_.materials[work.materials.front()].file();
    const std::string key = keyOf(work.recipe);
    if (work.memory > memory_.capacity()) {
      crew_.note(fmt::format("{}: needs about {} MB, more than the bound on memory, so it is compressed alone", file,
                             work.memory >> 20));
    }
    const Gate::Pass pass(memory_, work.memory);
    crew_.checkStopped();

    double done = 0;
    const ProgressCallback progress = [&](const CompressProgress& now) {
      crew_.checkStopped();
      // Nobody knows how many attempts a search will take, so each counts for half of what is left.
      const bool searches = work.recipe.at("settings").contains("psnr");
      const double fraction = searches ? 1 - std::ldexp(2 - now.fraction, -now.attempt) : now.fraction;
      if (fraction > done) crew_.advance(work.weight * (fraction - std::exchange(done, fraction)));
    };
    std::optional<Parcel> result = cache_.get(key);  // A teammate may have made it by now.
    const bool cached = result.has_value();
    const std::optional<std::string> failure = cached ? std::nullopt : failureOf([&] {
      const double ofMemory = static_cast<double>(work.memory) / static_cast<double>(memory_.capacity());
      result = encoders_->run(jobFor(work), {work.weight / totalWeight, ofMemory}, progress);
      store(key, *result);
      for (const Json& line : result->header.at("notes")) {
        crew_.note(file + ": " + inOwnNames(line.get<std::string>(), work, work.materials.front()));
      }
    });
    for (const std::size_t index : work.materials) {
      attempt(index, [&] {
        if (failure || !result) throw Error(inOwnNames(failure.value_or(""), work, index));
        publish(index, work.recipe, *result, cached ? BuildAction::Copied : actionFor(work, index));
      });
    }
    crew_.advance(work.weight * (1 - done), 1);
  }

  const Plan& plan_;
  OutputFolder& output_;
  const Cache& cache_;
  Crew& crew_;
  const BuildOptions& options_;
  int cores_;
  Gate memory_;
  std::vector<Json> abouts_;
  std::vector<Json> recipes_;  ///< Null once a material is settled.
  std::vector<std::uint64_t> sceneTexels_;
  std::unique_ptr<Encoders> encoders_;
  std::vector<std::string> deviceNotes_;  ///< They matter only if something is compressed.
  std::atomic<bool> cacheFailed_ = false;
};

}  // namespace

std::vector<Json> buildTextures(const Plan& plan, OutputFolder& output, const Cache& cache, Crew& crew,
                                const BuildOptions& options) {
  return TextureBuilder(plan, output, cache, crew, options).run();
}

}  // namespace minidxnn::pipeline
