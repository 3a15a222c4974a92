// Reads the files of a material's maps.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <future>

#include "minidxnn/image_file.hpp"
#include "minidxnn/materials.hpp"
#include "support/files.hpp"

namespace minidxnn {
namespace {

/// A map's file, and then those of its mips.
using Chain = std::vector<ImageFile>;

Chain readChain(const MapFile& map, const FileReader& read) {
  Chain chain;
  const auto add = [&](const std::filesystem::path& file) {
    chain.push_back(read ? ImageFile::decode(read(file), file, map.layer) : ImageFile::load(file, map.layer));
  };
  add(map.file);
  std::for_each(map.mips.begin(), map.mips.end(), add);
  return chain;
}

Image& imageOf(SourceMap& map, std::size_t mip) { return mip == 0 ? map.image : map.mips[mip - 1]; }

/// Editors attach a profile to normals and data too, whose numbers must stay as they are.
void applyProfiles(std::span<SourceMap> maps, std::span<Chain> chains) {
  std::vector<Interpretation> meanings;
  for (std::size_t index = 0; index < maps.size(); ++index) {
    for (std::size_t mip = 0; mip < chains[index].size(); ++mip) {
      ImageFile& file = chains[index][mip];
      if (file.profile.empty()) continue;
      if (meanings.empty()) meanings = interpret(maps);
      if (meanings[index].role != MapRole::Color) continue;
      file.image = std::move(imageOf(maps[index], mip));
      file.convertToSrgb();
      imageOf(maps[index], mip) = std::move(file.image);
    }
  }
}

}  // namespace

void makeFinite(Image& image, std::string_view name, const Note& note) {
  if (image.type() != SampleType::Float32) return;
  const std::span samples(reinterpret_cast<float*>(image.bytes().data()), image.bytes().size() / sizeof(float));
  const auto count = std::count_if(samples.begin(), samples.end(), [](float value) { return !std::isfinite(value); });
  if (count == 0) return;
  float largest = 0;
  for (const float value : samples) largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  // Areas of NaN in a grey map are where it has no data, as in a survey's heights.
  const auto gaps = std::count_if(samples.begin(), samples.end(), [](float value) { return std::isnan(value); });
  const bool marks =
      image.channels() == 1 && largest > 0 && gaps > std::max<std::ptrdiff_t>(std::ssize(samples) / 256, 64);
  const float standIn = !marks ? 0 : largest < 3000 ? -9999 : -3.4e38F;
  for (float& value : samples) value = std::isnan(value) ? standIn : std::clamp(value, -largest, largest);
  if (!note) return;
  note(fmt::format("{}: {} values are not finite; infinity is taken as its largest value, and NaN as {:g}", name, count,
                   standIn));
}

std::vector<SourceMap> loadMaps(std::span<const MapFile> files, const Note& note, const FileReader& read) {
  std::vector<std::future<Chain>> reading;
  reading.reserve(files.size());
  for (const MapFile& file : files) {
    reading.push_back(std::async(reading.empty() ? std::launch::deferred : std::launch::async, readChain,
                                 std::cref(file), std::cref(read)));
  }
  const auto nameAt = [&](std::size_t index, std::size_t mip) {
    return displayName(mip == 0 ? files[index].file : files[index].mips[mip - 1]);
  };

  std::vector<Chain> chains;
  std::vector<SourceMap> maps;
  for (std::size_t index = 0; index < files.size(); ++index) {
    Chain& chain = chains.emplace_back(reading[index].get());
    for (std::size_t mip = 0; mip < chain.size(); ++mip) makeFinite(chain[mip].image, nameAt(index, mip), note);
    maps.push_back({files[index].name, std::move(chain.front().image)});
    for (ImageFile& mip : std::span(chain).subspan(1)) maps.back().mips.push_back(std::move(mip.image));
    for (const auto& [option, value] : files[index].options) setMapOption(maps.back(), option, value);
  }
  applyProfiles(maps, chains);
  for (std::size_t index = 0; index < files.size() && note; ++index) {
    for (std::size_t mip = 0; mip < chains[index].size(); ++mip) {
      for (const std::string& text : chains[index][mip].notes) note(fmt::format("{}: {}", nameAt(index, mip), text));
    }
  }
  return maps;
}

std::vector<SourceMap> loadMaterial(const std::filesystem::path& input, const Note& note) {
  return loadMaps(findMaps({&input, 1}, note), note);
}

}  // namespace minidxnn
