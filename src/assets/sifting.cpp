#include "assets/sifting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>

#include "assets/file_kinds.hpp"
#include "support/files.hpp"
#include "support/output.hpp"

namespace minidxnn {
namespace {

namespace fs = std::filesystem;

// Lists of words, each between spaces.
constexpr std::string_view kPreviewWords = " preview previews screenshot screenshots thumbnail thumbnails ";
/// These mean a preview too, but not in "thumbs_up" or "thumb_stick".
constexpr std::string_view kThumbWords = " thumb thumbs ";
/// What may follow a material's name in that of its preview.
constexpr std::string_view kPreviewShapes = "  ball cube cylinder flat icon plane popup render sample sphere ";

/// "wall" of "wall - Copy (2)", "wall (1)" and "wall_old"; empty for other names. Both are in lower case.
std::string originalOf(std::string name) {
  constexpr std::string_view kGaps = " _-.";
  const auto trim = [&](std::string_view characters) { name.resize(name.find_last_not_of(characters) + 1); };
  const bool bracketed = name.ends_with(')');
  trim("0123456789()");
  const bool spaced = name.ends_with(' ');
  trim(kGaps);
  const std::size_t gap = name.find_last_of(kGaps);
  if (gap == name.npos || !isBackupWord(name.substr(gap + 1))) return bracketed && spaced ? name : "";
  name.resize(gap);
  trim(kGaps);
  return name;
}

/// What `decompress` has left beside an original is neither a map nor its mip, unless it fills a gap in the user's own.
void passOverDecoded(std::vector<fs::path>& files, const OnPassedOver& tell) {
  std::map<std::string, std::multimap<int, fs::path>> chains;
  for (const fs::path& file : files) {
    const auto [name, mip] = splitMip(mapNameOf(file));
    chains[name].emplace(std::max(mip, 0), file);
  }
  for (const auto& [name, chain] : chains) {
    if (chain.size() < 2) continue;
    std::map<int, fs::path> originals;
    std::multimap<int, fs::path> decoded;
    for (const auto& [mip, file] : chain) {
      if (isDecodedImage(file)) {
        decoded.emplace(mip, file);
      } else if (!isUnsupported(file)) {
        originals.emplace(mip, file);
      }
    }
    for (const auto& [mip, file] : decoded) {
      if (!originals.contains(0) || (!originals.contains(mip) && mip < originals.rbegin()->first)) continue;
      std::erase(files, file);
      if (!tell) continue;
      tell({file,
            fmt::format("it was decoded from a texture, and {} is an original", displayName(originals[0].filename()))});
    }
  }
}

/// Says why a map is passed over, or nothing.
using Verdict = std::function<std::string(const NamedMap&)>;

void passOver(std::vector<NamedMap>& maps, const OnPassedOver& tell, const Verdict& reasonFor) {
  std::vector<NamedMap> kept;
  for (const NamedMap& map : maps) {
    const std::string reason = reasonFor(map);
    if (reason.empty()) kept.push_back(map);
    if (!reason.empty() && tell) tell({map.files.file, reason});
  }
  maps = std::move(kept);
}

void passOverBackups(std::vector<NamedMap>& maps, const OnPassedOver& tell) {
  std::set<std::string> names;
  for (const NamedMap& map : maps) {
    // "photo (1)" and "photo_old" may well be pictures of their own.
    if (map.name.wordIsLast) names.insert(lowerCase(map.files.name));
  }
  passOver(maps, tell, [&](const NamedMap& map) {
    return names.contains(originalOf(lowerCase(map.files.name))) ? "it is a backup" : "";
  });
}

void passOverPreviews(std::vector<NamedMap>& maps, const OnPassedOver& tell) {
  const std::set<std::string> colored = coloredMaterials(maps, &NamedMap::name);
  std::set<std::string> materials;
  for (const NamedMap& map : maps) {
    if (map.name.wordIsLast) materials.insert(comparableName(map.name.material));
  }
  passOver(maps, tell, [&](const NamedMap& map) {
    const std::string name = comparableName(map.name.material);
    if (map.name.wordIsLast) return "";
    const std::string letters = name.substr(0, name.find_last_not_of("0123456789_x") + 1);
    const auto isNamed = [&](const std::string& material) {
      return !material.empty() && (name.starts_with(material) || name.ends_with(material));
    };
    bool preview =
        hasWordOf(map.files.name, kPreviewWords) ||
        (hasWordOf(map.files.name, kThumbWords) &&
         (letters.ends_with("thumb") || letters.ends_with("thumbs") || std::ranges::any_of(materials, isNamed)));
    for (std::size_t length = 0; length <= name.size() && !map.name.word; ++length) {
      preview = preview || (lists(kPreviewShapes, name.substr(length)) && colored.contains(name.substr(0, length)));
    }
    // Otherwise it is the colour of the maps that are named after it.
    return preview && (colored.contains(name) || !materials.contains(name)) ? "it is a preview" : "";
  });
}

/// A level of detail that has a base colour of its own, as a billboard does, is a material of its own.
void separateLods(std::vector<NamedMap>& maps) {
  std::map<std::string, std::set<int>> colored;
  for (const NamedMap& map : maps) {
    if (map.name.isBaseColor()) colored[comparableName(map.name.material)].insert(map.name.lod);
  }
  for (NamedMap& map : maps) {
    const std::set<int>& lods = colored[comparableName(map.name.material)];
    if (!lods.contains(map.name.lod) || map.name.lod == *lods.begin()) continue;
    map.name.material += fmt::format("{}LOD{}", map.name.material.empty() ? "" : "_", map.name.lod);
  }
}

/// Maps with the same key are exports of one picture.
std::string keyOf(const NamedMap& map) {
  const MapName& name = map.name;
  if (!name.wordIsLast) return lowerCase(map.files.name);
  return fmt::format("{}/{}/{}/{}", signedName(name.material), name.spelling, name.variant, name.tile);
}

/// The lowest is kept. Heights and light gain from more than 8 bits; other maps would only cost more.
std::array<int, 6> rankOf(const NamedMap& map) {
  const MapName& name = map.name;
  const bool wantsDepth =
      !name.word || name.word->kind == MapKind::Emissive || name.word->channels == std::vector{Meaning::Height};
  return {name.lod,
          -name.resolution,
          name.normals == NormalConvention::OpenGl    ? 0
          : name.normals == NormalConvention::DirectX ? 1
                                                      : 2,
          isFloatFormat(map.files.file) != wantsDepth,
          wantsDepth ? -name.bits : name.bits,
          placeOfFormat(map.files.file)};
}

/// What the files hold comes before what their names say. Sizes count only if all are known, so that a damaged file is
/// not passed over for being small.
const NamedMap* bestOf(std::vector<const NamedMap*> exports) {
  const auto unsupported = [](const NamedMap* map) { return isUnsupported(map->files.file); };
  if (!std::ranges::all_of(exports, unsupported)) std::erase_if(exports, unsupported);
  if (exports.size() == 1) return exports.front();
  std::map<const NamedMap*, std::int64_t> texels;
  bool sized = true;
  for (const NamedMap* map : exports) {
    texels[map] = unsupported(map) ? 0 : texelsIn(map->files.file);
    sized = sized && texels[map] > 0;
  }
  // Between a PNG and a TGA of one colour, the opacity is often in only one.
  const auto mayHaveAlpha = [](const NamedMap* map) {
    return map->name.isBaseColor() && lists(" png tga tif tiff webp ", extensionOf(map->files.file));
  };
  std::set<std::string> formats;
  for (const NamedMap* map : exports) {
    if (mayHaveAlpha(map)) formats.insert(extensionOf(map->files.file));
  }
  return std::ranges::min(exports, {}, [&](const NamedMap* map) {
    const bool withAlpha = formats.size() > 1 && mayHaveAlpha(map) && hasAlpha(map->files.file);
    return std::tuple(isDecodedImage(map->files.file), map->name.lod, sized ? -texels[map] : 0, !withAlpha,
                      rankOf(*map));
  });
}

void passOverSecondExports(std::vector<NamedMap>& maps, const OnPassedOver& tell) {
  std::map<std::string, std::vector<const NamedMap*>> exports;
  for (const NamedMap& map : maps) exports[keyOf(map)].push_back(&map);
  std::map<std::string, const NamedMap*> best;
  for (const auto& [key, rivals] : exports) best[key] = bestOf(rivals);
  passOver(maps, tell, [&](const NamedMap& map) {
    const NamedMap& kept = *best[keyOf(map)];
    const bool equal = rankOf(kept) == rankOf(map) && isUnsupported(kept.files.file) == isUnsupported(map.files.file);
    return equal ? "" : displayName(kept.files.file.filename()) + " is the same map";
  });
}

}  // namespace

std::string PassedOver::text() const { return fmt::format("passing over {}: {}", displayName(file), reason); }

std::vector<NamedMap> siftMaps(std::vector<fs::path> files, const OnPassedOver& tell, Lods lods) {
  std::sort(files.begin(), files.end());
  std::erase_if(files, [&](const fs::path& file) {
    const std::optional<PassedOver> fault = faultOf(file);
    if (fault && tell) tell(*fault);
    return fault.has_value();
  });
  passOverDecoded(files, tell);
  std::vector<NamedMap> maps = nameMaps(files);
  passOverBackups(maps, tell);
  passOverPreviews(maps, tell);
  if (lods == Lods::Separate) separateLods(maps);
  passOverSecondExports(maps, tell);
  return maps;
}

bool isAsideFolder(const fs::path& folder) {
  const std::string name = lowerCase(displayName(folder.filename()));
  return isHidden(folder) || name == "__macosx" || lists(kPreviewWords, name) || lists(kThumbWords, name) ||
         isBackupWord(name);
}

}  // namespace minidxnn
