#include "assets/sifting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>

#include "image/formats.hpp"
#include "minidxnn/image_file.hpp"
#include "support/files.hpp"
#include "support/output.hpp"
#include "texture/surface.hpp"

namespace minidxnn {
namespace {

namespace fs = std::filesystem;

// Lists of words, each between spaces. The first two are in the order in which they are preferred.
constexpr std::string_view kIntegerFormats = " png tif tiff tga bmp webp jpg jpeg ";
constexpr std::string_view kFloatFormats = " exr hdr ";
/// Leaving one of these out would lose a map, so it is taken for one, and fails to load.
constexpr std::string_view kOtherFormats =
    " astc avif basis dds gif heic heif jp2 jxl ktx ktx2 pbm pfm pgm pnm ppm qoi r16 r32 ";
/// These hold the work in progress, unless they are named as a map.
constexpr std::string_view kDocumentFormats = " afphoto kra psb psd xcf ";
constexpr std::string_view kBackupWords = " autosave backup bak bkp copy old orig temp tmp ";
constexpr std::string_view kPreviewWords =
    " preview previews screenshot screenshots thumb thumbnail thumbnails thumbs ";
/// What may follow a material's name in that of its preview.
constexpr std::string_view kPreviewShapes = "  ball cube cylinder flat icon plane popup render sample sphere ";

std::string extensionOf(const fs::path& file) {
  const std::string extension = lowerCase(displayName(file.extension()));
  return extension.empty() ? extension : extension.substr(1);
}

bool isReadableFormat(const std::string& extension) {
  return lists(kIntegerFormats, extension) || lists(kFloatFormats, extension);
}

bool isHidden(const fs::path& file) { return displayName(file.filename()).starts_with('.'); }

std::vector<std::byte> startOf(const fs::path& path, std::uint64_t count) {
  InputFile file(path);
  std::vector<std::byte> start(std::min(file.size(), count));
  file.read(start);
  return start;
}

/// 0 if its header cannot be read.
std::int64_t texelsIn(const fs::path& file) {
  // A TIFF may keep its size at its end.
  for (const int bits : {16, 34}) {
    try {
      const ImageSize size = imageSizeOf(startOf(file, std::uint64_t{1} << bits), file);
      return size.width * size.height;
    } catch (const FileError&) {
      continue;
    }
  }
  return 0;
}

bool hasAlpha(const fs::path& file) {
  try {
    return Image::load(file).channels() % 2 == 0;
  } catch (const FileError&) {
    return false;  // If it is taken, loading it says what is wrong.
  }
}

bool isUnsupported(const fs::path& file) {
  return lists(kOtherFormats, extensionOf(file)) || lists(kDocumentFormats, extensionOf(file));
}

/// Why a file is no map, whatever lies beside it; empty if it may be one.
std::string faultOf(const fs::path& file) {
  std::error_code ignored;
  if (isHidden(file)) return "it is hidden";
  if (fs::is_directory(file, ignored)) return "it is a folder";
  const std::string extension = extensionOf(file);
  if (lists(kOtherFormats, extension) && isDecodedImage(file)) return "it was decoded from a texture";
  // A damaged map must be an error, not a missing channel.
  if (isReadableFormat(extension) || lists(kOtherFormats, extension)) return {};
  if (lists(kDocumentFormats, extension) && readMapName(mapNameOf(file)).wordIsLast) return {};
  const auto isImage = [&] {
    try {
      return fs::is_regular_file(file, ignored) && Image::recognizes(file);
    } catch (const FileError&) {
      return false;  // Such as a document that its program has locked.
    }
  };
  if (!isImage()) return fmt::format("it is not a {} image", kImageFormatNames);
  const bool isBackup = lists(kBackupWords, extension) || extension.ends_with('~') ||
                        isReadableFormat(extensionOf(file.stem())) ||
                        isReadableFormat(extension.substr(0, extension.find_first_of("0123456789")));
  return isBackup ? "it is a backup" : "";
}

/// "wall" of "wall - Copy (2)", "wall (1)" and "wall_old"; empty for other names. Both are in lower case.
std::string originalOf(std::string name) {
  constexpr std::string_view kGaps = " _-.";
  const auto trim = [&](std::string_view characters) { name.resize(name.find_last_not_of(characters) + 1); };
  const bool bracketed = name.ends_with(')');
  trim("0123456789()");
  const bool spaced = name.ends_with(' ');
  trim(kGaps);
  const std::size_t gap = name.find_last_of(kGaps);
  if (gap == name.npos || !lists(kBackupWords, name.substr(gap + 1))) return bracketed && spaced ? name : "";
  name.resize(gap);
  trim(kGaps);
  return name;
}

/// "wall" and 2 of "wall_mip2", or the whole name and -1.
std::pair<std::string, int> splitMip(const std::string& name) {
  const std::size_t digits = name.find_last_not_of("0123456789") + 1;
  if (digits < 5 || digits == name.size() || name.size() - digits > 2 ||
      !lists(" _mip -mip .mip ", lowerCase(name.substr(digits - 4, 4)))) {
    return {name, -1};
  }
  return {name.substr(0, digits - 4), std::stoi(name.substr(digits))};
}

/// What `decompress` has left beside an original is neither a map nor its mip, unless it fills a gap in the user's own.
void passOverDecoded(std::vector<fs::path>& files, const Note& note) {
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
      if (!note) continue;
      note(fmt::format("passing over {}: it was decoded from a texture, and {} is an original", displayName(file),
                       displayName(originals[0].filename())));
    }
  }
}

void attachMips(std::vector<NamedMap>& maps) {
  std::set<std::string> names;
  for (const NamedMap& map : maps) names.insert(map.files.name);
  for (NamedMap& map : maps) {
    const auto [name, mip] = splitMip(map.files.name);
    if (mip == 0 && names.insert(name).second) map.files.name = name;
  }
  std::map<std::string, std::multimap<int, fs::path>> mips;
  std::erase_if(maps, [&](const NamedMap& map) {
    const auto [name, mip] = splitMip(map.files.name);
    if (mip <= 0 || !names.contains(name)) return false;
    mips[name].emplace(mip, map.files.file);
    return true;
  });
  for (NamedMap& map : maps) {
    // Of a mip in two formats, the one in the map's own.
    std::map<int, fs::path> chosen;
    for (const auto& [mip, file] : mips[map.files.name]) {
      if (!chosen.contains(mip) || file.extension() == map.files.file.extension()) chosen[mip] = file;
    }
    for (const auto& [mip, file] : chosen) map.files.mips.push_back(file);
  }
}

/// Pictures of one size that differ in a number such as 1024 are not two exports, and it is a part of their names.
void keepNumbersThatAreNoSizes(std::vector<NamedMap>& maps) {
  const auto isBare = [](const NamedMap& map) {
    return map.name.resolution != 0 && readMapName(map.files.name, false).resolution == 0;
  };
  std::map<std::pair<std::string, std::string>, std::vector<const NamedMap*>> rivals;
  for (const NamedMap& map : maps) {
    if (isBare(map)) rivals[{comparableName(map.name.material), map.name.spelling}].push_back(&map);
  }
  std::set<std::string> numbered;
  for (const auto& [key, each] : rivals) {
    std::map<std::int64_t, std::string> names;
    for (const NamedMap* map : each) {
      const std::int64_t texels = each.size() > 1 ? texelsIn(map->files.file) : 0;
      const std::string whole = comparableName(readMapName(map->files.name, false).material);
      if (texels > 0 && names.emplace(texels, whole).first->second != whole) numbered.insert(key.first);
    }
  }
  for (NamedMap& map : maps) {
    if (numbered.contains(comparableName(map.name.material))) map.name = readMapName(map.files.name, false);
  }
}

/// Settles what a name alone leaves open.
void readInCompany(std::vector<NamedMap>& maps) {
  std::multiset<std::string> materials;
  std::set<std::string> colored;
  std::set<std::string> tiled;
  bool uvFromZero = false;
  for (const NamedMap& map : maps) {
    if (map.name.isBaseColor()) colored.insert(comparableName(map.name.material));
  }
  for (NamedMap& map : maps) {
    readPackedWords(map.name, colored);
    const int offset = map.name.tile - kFirstTile;
    if (map.name.wordIsLast) materials.insert(comparableName(map.name.material));
    if (offset > 0) tiled.insert(comparableName(map.name.material));
    uvFromZero = uvFromZero || (map.name.tileIsUv && (offset % 10 == 0 || offset < 10));
  }
  for (NamedMap& map : maps) {
    MapName& name = map.name;
    if (name.tileIsUv && !uvFromZero) name.tile -= 11;
    if (name.tile == 0 && name.resolution == 1024 && tiled.contains(comparableName(name.material))) name.tile = 1024;
    if (!name.word) continue;
    // "rusty_metal" beside "rusty_metal_normal", and "gas_mask" if it is all the colour that "gas_mask_normal" has.
    const std::string whole = wholeNameOf(map.files.name);
    const bool lone = name.word->kind == MapKind::Data && name.word->channels.size() == 1 &&
                      materials.count(comparableName(name.material)) == 1 && !colored.contains(comparableName(whole));
    if ((name.word->ambiguous || !name.wordIsLast || lone) && materials.contains(comparableName(whole))) {
      name = {.material = whole, .tile = name.tile};
    }
  }
}

/// Says why a map is passed over, or nothing.
using Verdict = std::function<std::string(const NamedMap&)>;

void passOver(std::vector<NamedMap>& maps, const Note& note, const Verdict& reasonFor) {
  std::vector<NamedMap> kept;
  for (const NamedMap& map : maps) {
    const std::string reason = reasonFor(map);
    if (reason.empty()) kept.push_back(map);
    if (!reason.empty() && note) note(fmt::format("passing over {}: {}", displayName(map.files.file), reason));
  }
  maps = std::move(kept);
}

void passOverBackups(std::vector<NamedMap>& maps, const Note& note) {
  std::set<std::string> names;
  for (const NamedMap& map : maps) {
    // "photo (1)" and "photo_old" may well be pictures of their own.
    if (map.name.wordIsLast) names.insert(lowerCase(map.files.name));
  }
  passOver(maps, note, [&](const NamedMap& map) {
    return names.contains(originalOf(lowerCase(map.files.name))) ? "it is a backup" : "";
  });
}

void passOverPreviews(std::vector<NamedMap>& maps, const Note& note) {
  std::set<std::string> colored;
  std::set<std::string> materials;
  for (const NamedMap& map : maps) {
    if (map.name.isBaseColor()) colored.insert(comparableName(map.name.material));
    if (map.name.wordIsLast) materials.insert(comparableName(map.name.material));
  }
  passOver(maps, note, [&](const NamedMap& map) {
    const std::string name = comparableName(map.name.material);
    if (map.name.wordIsLast) return "";
    bool preview = hasWordOf(map.files.name, kPreviewWords);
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
  const std::string extension = extensionOf(map.files.file);
  const bool wantsDepth =
      !name.word || name.word->kind == MapKind::Emissive || name.word->channels == std::vector{Meaning::Height};
  const bool isFloat = lists(kFloatFormats, extension);
  const std::size_t place = (isFloat ? kFloatFormats : kIntegerFormats).find(' ' + extension + ' ');
  return {name.lod,
          -name.resolution,
          name.normals == NormalConvention::OpenGl    ? 0
          : name.normals == NormalConvention::DirectX ? 1
                                                      : 2,
          isFloat != wantsDepth,
          wantsDepth ? -name.bits : name.bits,
          static_cast<int>(std::min(place, kIntegerFormats.size()))};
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

void passOverSecondExports(std::vector<NamedMap>& maps, const Note& note) {
  std::map<std::string, std::vector<const NamedMap*>> exports;
  for (const NamedMap& map : maps) exports[keyOf(map)].push_back(&map);
  std::map<std::string, const NamedMap*> best;
  for (const auto& [key, rivals] : exports) best[key] = bestOf(rivals);
  passOver(maps, note, [&](const NamedMap& map) {
    const NamedMap& kept = *best[keyOf(map)];
    const bool equal = rankOf(kept) == rankOf(map) && isUnsupported(kept.files.file) == isUnsupported(map.files.file);
    return equal ? "" : displayName(kept.files.file.filename()) + " is the same map";
  });
}

}  // namespace

std::vector<NamedMap> nameMaps(std::span<const fs::path> files) {
  std::vector<NamedMap> maps;
  for (const fs::path& file : files) maps.push_back({{mapNameOf(file), file}});
  attachMips(maps);
  for (NamedMap& map : maps) map.name = readMapName(map.files.name);
  keepNumbersThatAreNoSizes(maps);
  readInCompany(maps);
  return maps;
}

std::vector<NamedMap> siftMaps(std::vector<fs::path> files, const Note& note, Lods lods) {
  std::sort(files.begin(), files.end());
  std::erase_if(files, [&](const fs::path& file) {
    const std::string fault = faultOf(file);
    if (!fault.empty() && note) note(fmt::format("passing over {}: {}", displayName(file), fault));
    return !fault.empty();
  });
  passOverDecoded(files, note);
  std::vector<NamedMap> maps = nameMaps(files);
  passOverBackups(maps, note);
  passOverPreviews(maps, note);
  if (lods == Lods::Separate) separateLods(maps);
  passOverSecondExports(maps, note);
  return maps;
}

void putLayersLast(std::vector<NamedMap>& maps) {
  std::vector<MapMeanings> named;
  for (const auto& [files, name] : maps) {
    const bool isHeight = name.wordIsLast && name.word->channels == std::vector{Meaning::Height};
    named.push_back({files.name,
                     {name.isBaseColor() ? Meaning::BaseColorR
                      : isHeight         ? Meaning::Height
                                         : Meaning::Mask}});
  }
  keepSurfaceMeanings(named);
  std::set<std::string> layers;
  for (const MapMeanings& map : named) {
    if (map.meanings[0] == Meaning::Data) layers.emplace(map.name);
  }
  std::stable_partition(maps.begin(), maps.end(),
                        [&](const NamedMap& map) { return !layers.contains(map.files.name); });
}

bool isAsideFolder(const fs::path& folder) {
  const std::string name = lowerCase(displayName(folder.filename()));
  return isHidden(folder) || name == "__macosx" || lists(kPreviewWords, name) || lists(kBackupWords, name);
}

}  // namespace minidxnn
