#include "assets/pipeline/job.hpp"

#include "assets/pipeline/gltf_materials.hpp"
#include "assets/pipeline/settings.hpp"
#include "image/formats.hpp"
#include "minidxnn/compression_device.hpp"
#include "texture/encoder_version.hpp"

namespace minidxnn::pipeline {
namespace {

fs::path labelAsPath(const Json& label) {
  const auto text = label.get<std::string>();
  return std::u8string(text.begin(), text.end());
}

std::vector<SourceMap> loadLooseMaps(const Parcel& job, const Note& note) {
  std::map<fs::path, const Bytes*> contents;
  std::vector<MapFile> files;
  std::size_t next = 0;
  for (const Json& map : job.header.at("recipe").at("maps")) {
    MapFile& file = files.emplace_back();
    file.name = map.at("name").get<std::string>();
    file.layer = fieldOr<std::string>(map.at("settings"), "layer", "");
    file.options = mapOptionsOf(map.at("settings"));
    for (std::size_t mip = 0; mip < map.at("images").size(); ++mip, ++next) {
      const fs::path label = labelAsPath(job.header.at("labels").at(next));
      contents[label] = &job.contents.at(next);
      (mip == 0 ? file.file : file.mips.emplace_back()) = label;
    }
  }
  return loadMaps(files, note, [&](const fs::path& label) { return *contents.at(label); });
}

/// glTF says what each image is, and that its colour profile is to be ignored. A mesh's coordinates refer to the rows
/// as they are stored, so Exif data is ignored too.
std::vector<SourceMap> loadSceneMaps(const Parcel& job, const Note& note) {
  std::vector<SourceMap> maps;
  for (const Json& entry : job.header.at("recipe").at("maps")) {
    const fs::path label = labelAsPath(job.header.at("labels").at(maps.size()));
    const auto layer = fieldOr<std::string>(entry.at("settings"), "layer", "");
    ImageFile file = decodeImage(job.contents.at(maps.size()), label, layer, Exif::Ignore);
    for (const std::string& line : file.notes) note(fmt::format("{}: {}", textOf(label), line));
    SourceMap map{entry.at("name").get<std::string>(), std::move(file.image)};
    makeFinite(map.image, map.name, note);
    applyUsage(entry.at("usage"), map);
    if (entry.at("settings").contains("alpha")) map.cutoff.reset();
    if (entry.at("settings").contains("cutoff")) map.alpha.reset();
    for (const auto& [option, value] : mapOptionsOf(entry.at("settings"))) setMapOption(map, option, value);
    maps.push_back(std::move(map));
  }
  return maps;
}

/// JSON has no infinity, so an exact result is null.
Json decibels(double psnr) { return std::isfinite(psnr) ? Json(std::round(psnr * 100) / 100) : Json(); }

Json summaryOf(const Texture& texture, std::span<const SourceMap> maps, std::span<const MipQuality> quality) {
  const std::vector<Interpretation> interpretations = interpret(maps);
  Json list;
  for (std::size_t index = 0; index < maps.size(); ++index) {
    const Interpretation& meaning = interpretations[index];
    const auto worst = std::ranges::min_element(quality, {}, [&](const MipQuality& mip) { return mip.mapPsnr[index]; });
    Json entry{{"name", maps[index].name},
               {"description", describe(meaning)},
               {"guessed", meaning.roleIsGuess || meaning.alphaIsGuess},
               {"psnr", decibels(quality.front().mapPsnr[index])},
               {"worst_psnr", decibels(worst->mapPsnr[index])},
               {"worst_mip", worst - quality.begin()}};
    for (const Meaning channel : meaning.meanings) entry["meanings"].push_back(nameOf(channel));
    list.push_back(std::move(entry));
  }
  return {{"profile", texture.profile()},
          {"width", texture.width()},
          {"height", texture.height()},
          {"mips", texture.mips()},
          {"maps", std::move(list)}};
}

}  // namespace

LoadedJob::LoadedJob(Parcel job) {
  const Parcel spent = std::move(job);  // So that the files' bytes are freed before the encoder starts.
  const Json& recipe = spent.header.at("recipe");
  require(recipe.at("encoder") == kEncoderVersion,
          "the job is for version {} of the encoder, but this machine has {}; install the same minidxnn on all",
          printed(recipe.at("encoder")), kEncoderVersion);
  settings_ = recipe.at("settings");
  const Note note = [this](const std::string& line) { notes_.push_back(line); };
  maps_ = recipe.at("maps").at(0).contains("usage") ? loadSceneMaps(spent, note) : loadLooseMaps(spent, note);
  if (settings_.contains("normals")) setMaterialOption(maps_, "normals", field<std::string>(settings_, "normals"));
}

Texture LoadedJob::compress(const Device& device, const ProgressCallback& progress) {
  CompressOptions options = compressOptionsOf(settings_);
  options.progress = progress;
  options.note = [&](const std::string& line) { notes_.push_back(line); };
  return minidxnn::compress(device, maps_, options);
}

Parcel LoadedJob::resultOf(const Device& device, const Texture& texture) const {
  Parcel result{
      {{"summary", summaryOf(texture, maps_, measureQuality(judgeFor(device), texture, maps_))}, {"notes", notes_}}};
  append(result.contents.emplace_back(), texture.bytes());
  return result;
}

}  // namespace minidxnn::pipeline

namespace minidxnn {

std::vector<std::byte> runBuildJob(const Device& device, std::span<const std::byte> job,
                                   const std::function<void(const CompressProgress&)>& progress) {
  std::optional<pipeline::Parcel> parcel = pipeline::unseal(job);
  if (!parcel) throw ArgumentError("the job is damaged");
  return pipeline::seal(pipeline::LoadedJob(std::move(*parcel)).run(device, progress));
}

}  // namespace minidxnn
