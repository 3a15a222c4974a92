#include "assets/pipeline/manifest.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "support/files.hpp"
#include "support/text.hpp"
#include "texture/names.hpp"

namespace minidxnn::pipeline {
namespace {

constexpr std::uint64_t kMaxManifestBytes = 1 << 28;
constexpr std::size_t kMaxPatterns = 10'000;
constexpr std::string_view kSpaces = " \t\r\n";

/// Appends the string that `text` starts with, and returns its length. A backslash that a path would have is escaped:
/// left alone, "maps\normal.png" would hold a line break.
std::size_t copyString(std::string_view text, std::string& json) {
  json += '"';
  for (std::size_t at = 1; at < text.size(); ++at) {
    json += text[at];
    if (text[at] == '"' || text[at] == '\n') return at + 1;
    if (text[at] != '\\') continue;
    const std::string_view rest = text.substr(at + 1);
    const bool isCode =
        rest.starts_with('u') && rest.substr(1, 4).find_first_not_of("0123456789abcdefABCDEF") == rest.npos;
    const std::size_t next = rest.find_first_not_of(kSpaces, 1);
    const bool isQuote =
        rest.starts_with('"') && next != rest.npos && std::string_view(",]}").find(rest[next]) == rest.npos;
    json += isCode || isQuote || rest.starts_with('\\') || rest.starts_with('/') ? text[++at] : '\\';
  }
  return text.size();
}

/// JSON as people edit it: with Windows paths, comments, and a comma after the last item. Every line keeps its number.
std::string strictJson(std::string_view text) {
  std::string json;
  std::size_t comma = 0;  // Where one stands with nothing after it so far, or 0.
  while (!text.empty()) {
    std::size_t length = 1;
    if (text.starts_with('#') || text.starts_with("//")) {
      length = text.find('\n');
    } else if (text.starts_with("/*")) {
      length = text.find("*/", 2);
      require(length != text.npos, "a comment that starts with /* does not end");
      json.append(std::ranges::count(text.substr(0, length += 2), '\n'), '\n');
    } else if (text.starts_with('"')) {
      length = copyString(text, json);
      comma = 0;
    } else {
      const char c = text.front();
      if (text.starts_with("\xE2\x80\x9C") || text.starts_with("\xE2\x80\x9D")) {
        throw ArgumentError(
            fmt::format("line {} has a curly quote; use straight ones", std::ranges::count(json, '\n') + 1));
      }
      if (comma > 0 && (c == ']' || c == '}')) json[comma] = ' ';
      if (kSpaces.find(c) == kSpaces.npos) comma = c == ',' ? json.size() : 0;
      json += c;
    }
    text.remove_prefix(std::min(length, text.size()));
  }
  return json;
}

/// An object whose keys are taken one by one, in any case and with "-" or nothing for "_".
class Entry {
 public:
  explicit Entry(const Json& written) {
    require(written.is_object(), "{:.40} must be an object in braces", printed(written));
    for (const auto& [key, value] : written.items()) {
      std::string plain = comparableName(key);
      if (plain == "comment" || key == "//" || key == "$schema") continue;
      if (plain == "bitspertexel") plain = "bits_per_texel";
      require(!rest_.contains(plain), "\"{:.40}\" is given twice, in different spellings", key);
      rest_[plain] = value;
    }
  }

  Json take(const char* key) {
    Json value = optionalMember(rest_, key);
    rest_.erase(key);
    return value;
  }
  std::string takeText(const char* key) {
    const Json value = take(key);
    return value.is_null() ? "" : valueAs<std::string>(value, key);
  }
  /// One item needs no brackets.
  Json takeList(const char* key) {
    Json value = take(key);
    return value.is_array() ? value : value.is_null() ? Json::array() : Json::array({value});
  }
  const Json& rest() const { return rest_; }
  void requireNoOther(std::string_view keys) const {
    if (!rest_.empty()) throw ArgumentError(fmt::format("\"{:.40}\" is not one of {}", rest_.begin().key(), keys));
  }

 private:
  Json rest_ = Json::object();
};

class ManifestReader {
 public:
  explicit ManifestReader(fs::path folder) : folder_(std::move(folder)) {}

  Manifest read(const Json& document) {
    Entry top(document);
    Manifest manifest;
    each(top, "inputs", [&](const Json& item) { manifest.inputs.push_back(file(item)); });
    each(top, "roots", [&](const Json& item) { manifest.roots.push_back(file(item)); });
    each(top, "exclude", [&](const Json& item) { manifest.exclude.push_back(valueAs<std::string>(item, "exclude")); });
    each(top, "defaults", [&](const Json& item) { manifest.defaults.update(materialSettings(Entry(item).rest())); });
    each(top, "overrides", [&](const Json& item) { manifest.overrides.push_back(overrideIn(Entry(item))); });
    each(top, "materials", [&](const Json& item) { manifest.materials.push_back(material(Entry(item))); });
    each(top, "scenes", [&](const Json& item) { manifest.scenes.push_back(scene(item)); });
    top.requireNoOther("inputs, roots, exclude, defaults, overrides, materials and scenes");
    require(manifest.exclude.size() + manifest.overrides.size() <= kMaxPatterns,
            "it has more than the limit of {} patterns", kMaxPatterns);
    return manifest;
  }

 private:
  static void each(Entry& entry, const char* key, const std::function<void(const Json&)>& readItem) {
    const Json items = entry.takeList(key);
    for (std::size_t index = 0; index < items.size(); ++index) {
      try {
        readItem(items[index]);
      } catch (const ArgumentError& error) {
        const std::string place = items.size() == 1 ? "" : fmt::format(", item {}", index + 1);
        throw ArgumentError(fmt::format("in \"{}\"{}: {}", key, place, error.what()));
      }
    }
  }

  fs::path file(const Json& written) {
    require(written.is_string() && !written.get_ref<const std::string&>().empty(), "a path is missing, or is not text");
    return finder_.find(folder_ / pathOf(written.get<std::string>()));
  }

  static std::string outputName(const std::string& written, UniqueNames& names) {
    std::string name = portablePath(pathOf(written));
    require(staysInside(pathOf(written)) && !name.empty(),
            "the name \"{:.80}\" must be a path within the output folder", written);
    require(names.take(name) == name, "the name \"{}\" is given twice", name);
    return name;
  }

  static Override overrideIn(Entry entry) {
    Override result{entry.takeText("match"), entry.takeText("map")};
    require(!result.match.empty() || !result.map.empty(), "it needs a pattern, as \"match\" or \"map\"");
    if (result.match.empty()) result.match = "*";
    result.settings = result.map.empty() ? materialSettings(entry.rest()) : mapSettings(entry.rest());
    return result;
  }

  ListedMap map(const Json& item) {
    Entry entry(item.is_string() ? Json{{"file", item}} : item);
    ListedMap result{entry.takeText("name"), {file(entry.take("file"))}};
    if (result.name.empty()) result.name = mapNameOf(result.files.front());
    each(entry, "mips", [&](const Json& mip) { result.files.push_back(file(mip)); });
    result.settings = mapSettings(entry.rest());
    return result;
  }

  ListedMaterial material(Entry entry) {
    ListedMaterial result{outputName(entry.takeText("name"), materialNames_)};
    if (const Json tile = entry.take("tile"); !tile.is_null()) result.tile = valueAs<int>(tile, "tile");
    each(entry, "maps", [&](const Json& item) { result.maps.push_back(map(item)); });
    require(!result.maps.empty(), "\"{}\" has no \"maps\"", result.name);
    result.settings = materialSettings(entry.rest());
    return result;
  }

  ListedScene scene(const Json& item) {
    Entry entry(item.is_string() ? Json{{"file", item}} : item);
    const fs::path path = file(entry.take("file"));
    const std::string name = entry.takeText("name");
    entry.requireNoOther("name and file");
    return {outputName(name.empty() ? textOf(path.stem()) : name, sceneNames_), path};
  }

  fs::path folder_;
  FileFinder finder_;
  UniqueNames materialNames_;
  UniqueNames sceneNames_;
};

/// An object on one line, with the keys that say what it is before its settings.
std::string lineOf(std::initializer_list<std::pair<const char*, Json>> first, const Json& settings) {
  std::vector<std::string> members;
  for (const auto& [key, value] : first) {
    if (!value.is_null()) members.push_back(fmt::format("\"{}\": {}", key, printed(value)));
  }
  for (const auto& [key, value] : settings.items()) members.push_back(fmt::format("\"{}\": {}", key, printed(value)));
  return fmt::format("{{{}}}", fmt::join(members, ", "));
}

std::string listOf(const std::vector<std::string>& items, const std::string& indent) {
  if (items.empty()) return "[]";
  return fmt::format("[\n{0}  {1}\n{0}]", indent, fmt::join(items, ",\n  " + indent));
}

}  // namespace

Manifest Manifest::read(const fs::path& path) {
  const Bytes bytes = readFile(path, kMaxManifestBytes);
  try {
    const Json document = parseDocument(strictJson(decodeText(charactersOf(bytes))), /*refuseRepeatedKeys=*/true);
    return ManifestReader(path.parent_path()).read(document);
  } catch (const ArgumentError& error) {
    throwFileError(path, error.what());
  }
}

std::string Manifest::text(const fs::path& folder) const {
  const fs::path base = resolved(folder);
  const auto spelled = [&](const fs::path& path) {
    // A link keeps its own name, which is the map's.
    const fs::path place = (resolved(path.parent_path()) / path.filename()).lexically_normal();
    return Json(textOf(place.lexically_proximate(base)));
  };
  const auto unless = [](bool absent, const Json& value) { return absent ? Json() : value; };

  std::vector<std::string> rootLines;
  std::vector<std::string> overrideLines;
  std::vector<std::string> sceneLines;
  std::vector<std::string> materialLines;
  for (const fs::path& root : roots) rootLines.push_back(printed(spelled(root)));
  for (const Override& each : overrides) {
    overrideLines.push_back(
        lineOf({{"match", each.match}, {"map", unless(each.map.empty(), each.map)}}, each.settings));
  }
  for (const ListedScene& scene : scenes) {
    sceneLines.push_back(lineOf({{"name", scene.name}, {"file", spelled(scene.file)}}, {}));
  }
  for (const ListedMaterial& material : materials) {
    std::vector<std::string> maps;
    for (const ListedMap& map : material.maps) {
      Json mips;
      for (const fs::path& mip : std::span(map.files).subspan(1)) mips.push_back(spelled(mip));
      const Json name = unless(map.name == mapNameOf(map.files.front()), map.name);
      maps.push_back(lineOf({{"file", spelled(map.files.front())}, {"name", name}, {"mips", mips}}, map.settings));
    }
    std::string line =
        lineOf({{"name", material.name}, {"tile", unless(material.tile == 0, material.tile)}}, material.settings);
    materialLines.push_back(line.insert(line.size() - 1, ", \"maps\": " + listOf(maps, "    ")));
  }
  return fmt::format(
      "{{\n  \"comment\": \"For `minidxnn build`. {}\",\n  \"defaults\": {},\n  \"overrides\": {},\n  \"exclude\": "
      "{},\n"
      "  \"roots\": {},\n  \"scenes\": {},\n  \"materials\": {}\n}}\n",
      kOutputStamp, lineOf({}, defaults), listOf(overrideLines, "  "), printed(exclude), listOf(rootLines, "  "),
      listOf(sceneLines, "  "), listOf(materialLines, "  "));
}

Exclusions::Exclusions(std::span<const std::string> patterns) {
  for (const std::string& pattern : patterns) patterns_.emplace_back(pattern, false);
}

bool Exclusions::apply(std::string_view name) {
  bool excluded = false;
  for (auto& [pattern, used] : patterns_) {
    if (matches(pattern, name)) excluded = used = true;
  }
  return excluded;
}

std::vector<std::string> Exclusions::unused() const {
  std::vector<std::string> found;
  for (const auto& [pattern, used] : patterns_) {
    if (!used) found.push_back(pattern);
  }
  return found;
}

}  // namespace minidxnn::pipeline
