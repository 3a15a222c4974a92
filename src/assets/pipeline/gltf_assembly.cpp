#include "assets/pipeline/gltf_assembly.hpp"

#include "image/formats.hpp"
#include "support/files.hpp"
#include "support/rounding.hpp"

namespace minidxnn::pipeline {
namespace {

/// The strictest that any extension asks of a view's offset.
constexpr std::uint64_t kViewAlignment = 8;

void collectViews(const Json& value, std::set<std::size_t>& views) {
  if (!value.is_structured()) return;
  if (const Json& view = optionalMember(value, "bufferView"); view.is_number_unsigned())
    views.insert(view.get<std::size_t>());
  for (const Json& child : value) collectViews(child, views);
}

/// A buffer view, or the like in one's extension, as meshopt's compression has.
struct Range {
  Json* holder = nullptr;
  std::uint64_t start = 0;
  std::uint64_t size = 0;
  bool unwanted = false;
};

std::vector<std::vector<Range>> rangesByBuffer(const GltfFile& scene, SceneEdit& edit) {
  std::set<std::size_t> unwanted;
  for (const std::size_t image : edit.replaced) {
    if (image < scene.list("images").size()) collectViews(scene.list("images")[image], unwanted);
  }
  std::set<std::size_t> used;
  collectViews(edit.json, used);

  std::vector<std::vector<Range>> ranges(scene.list("buffers").size());
  const auto add = [&](Json& holder, bool isUnwanted) {
    const std::size_t buffer = scene.indexIn("buffers", member(holder, "buffer"));
    const auto room = field<std::uint64_t>(scene.list("buffers")[buffer], "byteLength");
    const Range range{&holder, fieldOr<std::uint64_t>(holder, "byteOffset", 0),
                      field<std::uint64_t>(holder, "byteLength"), isUnwanted};
    require(range.start <= room && range.size <= room - range.start, "a buffer view lies outside its buffer");
    ranges[buffer].push_back(range);
  };
  for (std::size_t index = 0; index < scene.list("bufferViews").size(); ++index) {
    Json& view = edit.json["bufferViews"][index];
    add(view, unwanted.contains(index) && !used.contains(index));
    if (!view.contains("extensions")) continue;
    for (Json& extension : view["extensions"]) {
      if (extension.contains("buffer")) add(extension, false);
    }
  }
  return ranges;
}

/// Cuts each unwanted range down to a few bytes, unless another overlaps it.
void compact(Bytes& buffer, std::vector<Range>& ranges) {
  std::ranges::stable_sort(ranges, {}, &Range::start);
  std::uint64_t removed = 0;
  std::uint64_t reached = 0;
  std::uint64_t moved = 0;  // What lies before this is in its new place.
  const auto moveUpTo = [&](std::uint64_t end) {
    if (removed > 0) std::copy(buffer.begin() + moved, buffer.begin() + end, buffer.begin() + (moved - removed));
  };
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    const Range& range = ranges[i];
    const std::uint64_t end = range.start + range.size;
    if (removed > 0) (*range.holder)["byteOffset"] = range.start - removed;
    const bool alone = reached <= range.start && (i + 1 == ranges.size() || end <= ranges[i + 1].start);
    reached = std::max(reached, end);
    if (!range.unwanted || !alone || range.size == 0) continue;
    const std::uint64_t cut = (range.size - 1) / kViewAlignment * kViewAlignment;
    (*range.holder)["byteLength"] = range.size - cut;
    moveUpTo(range.start);
    moved = range.start + cut;
    removed += cut;
  }
  moveUpTo(buffer.size());
  buffer.resize(buffer.size() - removed);
}

/// The images that stay as they are, and are not in a buffer.
void copyImages(const GltfFile& scene, SceneEdit& edit, const std::string& stem, std::vector<NamedBytes>& files) {
  std::map<fs::path, std::string> copies;
  for (std::size_t image = 0; image < scene.list("images").size(); ++image) {
    const std::optional<fs::path> file = edit.replaced.contains(image) ? std::nullopt : scene.imageFile(image);
    if (!file) continue;
    const auto [copy, isNew] =
        copies.try_emplace(*file, stem + '/' + portableName(fmt::format("image-{}{}", image, suffixOf(*file))));
    edit.json["images"][image]["uri"] = uriOf(copy->second);
    if (!isNew) continue;
    Bytes bytes = scene.imageBytes(image);
    if (!isGpuImage(bytes)) imageSizeOf(bytes, *file);  // So that nothing but an image is copied.
    files.push_back({copy->second, std::move(bytes)});
  }
}

/// With the stamp near the start, where output.hpp looks for it.
std::string stampedText(Json json, int indent) {
  Json asset = std::move(json["asset"]);
  json.erase("asset");
  if (Json& extras = asset["extras"]; extras.is_null() || extras.is_object()) {
    extras["minidxnn"] = kOutputStamp;
  } else {
    asset["generator"] = fmt::format("{} {}", kOutputStamp, fieldOr<std::string>(asset, "generator", ""));
  }
  return "{\"asset\":" + printed(asset) + (json.empty() ? "}" : ',' + printed(json, indent).substr(1));
}

Bytes glbOf(std::string text, ByteView binary) {
  text.resize(roundUp(text.size(), 4), ' ');
  const std::uint64_t padded = roundUp(binary.size(), 4);
  const std::uint64_t size = 20 + text.size() + (binary.empty() ? 0 : 8 + padded);
  require(size <= UINT32_MAX, "it would take {} bytes, but a GLB holds less than 4 GiB", size);
  Bytes bytes;
  bytes.reserve(size);
  const auto addWords = [&](std::initializer_list<std::uint64_t> words) {
    for (const std::uint64_t word : words) {
      for (int shift = 0; shift < 32; shift += 8) bytes.push_back(static_cast<std::byte>(word >> shift));
    }
  };
  addWords({kGlbMagic, 2, size, text.size(), kGlbJsonChunk});
  append(bytes, bytesOf(text));
  if (!binary.empty()) addWords({padded, kGlbBinaryChunk});
  append(bytes, binary);
  bytes.resize(size);
  return bytes;
}

}  // namespace

std::vector<NamedBytes> assemble(const GltfFile& scene, SceneEdit edit, const std::string& stem) {
  Json& json = edit.json;
  std::vector<NamedBytes> files;
  copyImages(scene, edit, stem, files);

  Bytes chunk;
  std::vector<std::vector<Range>> ranges = rangesByBuffer(scene, edit);
  for (std::size_t buffer = 0; buffer < ranges.size(); ++buffer) {
    if (!scene.hasBytes(buffer)) continue;
    Bytes bytes = scene.bufferBytes(buffer);
    compact(bytes, ranges[buffer]);
    json["buffers"][buffer]["byteLength"] = bytes.size();
    if (scene.isGlbChunk(buffer)) {
      chunk = std::move(bytes);
    } else {
      files.push_back({fmt::format("{}/buffer-{}.bin", stem, buffer), std::move(bytes)});
      json["buffers"][buffer]["uri"] = uriOf(files.back().file);
    }
  }

  for (auto& [index, image] : edit.images) {
    if (chunk.empty()) {
      json["images"][index]["uri"] = uriOf(image.file);
      files.push_back(std::move(image));
      continue;
    }
    chunk.resize(roundUp(chunk.size(), kViewAlignment));
    json["images"][index]["bufferView"] = json["bufferViews"].size();
    json["bufferViews"].push_back({{"buffer", 0}, {"byteOffset", chunk.size()}, {"byteLength", image.bytes.size()}});
    append(chunk, image.bytes);
    json["buffers"][0]["byteLength"] = chunk.size();
  }

  if (scene.isGlb()) {
    files.push_back({stem + ".glb", glbOf(stampedText(std::move(json), -1), chunk)});
  } else {
    files.push_back({stem + ".gltf"});
    append(files.back().bytes, bytesOf(stampedText(std::move(json), 1) + '\n'));
  }
  return files;
}

}  // namespace minidxnn::pipeline
