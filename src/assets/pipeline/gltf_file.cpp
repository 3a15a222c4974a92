#include "assets/pipeline/gltf_file.hpp"

#include <charconv>
#include <cstring>
#include <fstream>

#include "support/files.hpp"
#include "support/text.hpp"
#include "texture/names.hpp"

namespace minidxnn::pipeline {
namespace {

constexpr std::uint64_t kMaxJsonBytes = std::uint64_t{1} << 30;
constexpr std::uint64_t kMaxBufferBytes = std::uint64_t{1} << 34;
constexpr std::size_t kMaxElements = 100'000;
constexpr std::size_t kMaxUriBytes = 4096;

/// A scene may reach this many levels up, into a folder with one of these names or with "texture" in its name.
constexpr int kMaxLevelsUp = 2;
constexpr std::string_view kAssetFolders = " buffers images maps materials tex ";

bool isDataUri(std::string_view uri) { return lowerCase(std::string(uri.substr(0, 5))) == "data:"; }

std::string percentDecoded(std::string_view uri) {
  std::string text;
  for (std::size_t i = 0; i < uri.size(); ++i) {
    unsigned code = 0;
    const char* digits = uri.data() + i + 1;
    const bool coded =
        uri[i] == '%' && i + 2 < uri.size() && std::from_chars(digits, digits + 2, code, 16).ptr == digits + 2;
    text += coded ? static_cast<char>(code) : uri[i];
    if (coded) i += 2;
  }
  return text;
}

Bytes bytesInDataUri(std::string_view uri) {
  constexpr std::string_view kMark = ";base64,";
  static constexpr auto kValues = [] {
    constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::array<signed char, 256> values{};
    values.fill(-1);
    for (std::size_t i = 0; i < kDigits.size(); ++i) values[kDigits[i]] = static_cast<signed char>(i);
    return values;
  }();
  const std::size_t mark = uri.find(kMark);
  require(mark != uri.npos, "a data URI is not in base64");
  Bytes bytes;
  bytes.reserve(uri.size() / 4 * 3);
  unsigned bits = 0;
  int count = 0;
  for (const unsigned char c : uri.substr(mark + kMark.size())) {
    if (kValues[c] < 0) {
      require(c == '=' || c <= ' ', "a data URI's base64 is damaged");
      continue;
    }
    bits = bits << 6 | kValues[c];
    if ((count += 6) >= 8) bytes.push_back(static_cast<std::byte>(bits >> (count -= 8)));
  }
  return bytes;
}

bool isVisible(const fs::path& relative) {
  return std::none_of(relative.begin(), relative.end(),
                      [](const fs::path& part) { return textOf(part).starts_with('.'); });
}

const std::string* uriIn(const Json& element) {
  const Json& uri = optionalMember(element, "uri");
  require(uri.is_null() || uri.is_string(), "\"uri\" must be text");
  return uri.get_ptr<const std::string*>();
}

}  // namespace

GltfFile::GltfFile(fs::path path, const std::vector<fs::path>& roots) : path_(std::move(path)) {
  roots_.push_back(resolved(path_).parent_path());
  for (const fs::path& root : roots) roots_.push_back(resolved(root));
  Buffer chunk;
  json_ = parseDocument(readContainer(chunk));
  const auto version = fieldOr<std::string>(optionalMember(json_, "asset"), "version", "");
  require(version.starts_with("2."), "it is not glTF 2: its asset.version is \"{:.20}\"", version);
  for (const char* name : {"buffers", "images", "materials", "textures"}) {
    require(list(name).size() <= kMaxElements, "it has {} {}, but the limit is {}", list(name).size(), name,
            kMaxElements);
  }
  openBuffers(chunk);
  checkImageViews();
}

/// Returns the JSON, and says where a GLB's binary chunk is.
std::string GltfFile::readContainer(Buffer& chunk) {
  InputFile file(path_);
  std::array<std::uint32_t, 5> header{};  // Magic, version, length; and the first chunk's length and type.
  if (file.size() >= sizeof header) file.read(std::as_writable_bytes(std::span(header)));
  glb_ = header[0] == kGlbMagic;
  const std::uint64_t size = glb_ ? header[3] : file.size();
  if (glb_) {
    require(header[1] == 2, "it is a GLB of version {}, not 2", header[1]);
    require(header[4] == kGlbJsonChunk, "its first chunk is not JSON");
    require(header[2] <= file.size() && sizeof header + size <= file.size(), "it is truncated");
  }
  require(size <= kMaxJsonBytes, "its JSON has {} bytes, but the limit is {}", size, kMaxJsonBytes);

  const Buffer whole{path_, 0, file.size()};
  std::array<std::uint32_t, 2> second{};
  if (const std::uint64_t at = sizeof header + size; glb_ && at + sizeof second <= file.size()) {
    std::memcpy(second.data(), read(whole, at, sizeof second).data(), sizeof second);
    if (second[1] == kGlbBinaryChunk) chunk = {path_, at + sizeof second, second[0]};
    require(chunk.offset + chunk.size <= file.size(), "it is truncated");
  }
  return decodeText(charactersOf(read(whole, glb_ ? sizeof header : 0, size)));
}

void GltfFile::openBuffers(const Buffer& chunk) {
  std::uint64_t total = 0;
  for (const Json& entry : list("buffers")) {
    const auto size = field<std::uint64_t>(entry, "byteLength");
    require(size <= kMaxBufferBytes && (total += size) <= kMaxBufferBytes,
            "its buffers have more than the limit of {} bytes", kMaxBufferBytes);
    const std::string* uri = uriIn(entry);
    Buffer buffer;
    if (uri == nullptr) {
      if (buffers_.empty()) buffer = chunk;
    } else if (isDataUri(*uri)) {
      buffer.file = path_;
      buffer.decoded = bytesInDataUri(*uri);
      buffer.size = buffer.decoded.size();
    } else {
      // Any file would pass for a buffer, and buffers are copied. So the scene must show that this one is its own.
      buffer.file = locate(*uri);
      require(lists(" .bin .glbin .glbuf ", suffixOf(resolved(buffer.file))),
              "its buffer \"{:.200}\" is not a .bin, .glbin or .glbuf file, so it is not copied", *uri);
      buffer.size = InputFile(buffer.file).size();
      require(buffer.size < size + 4 || lowerCase(textOf(buffer.file.stem())) == lowerCase(textOf(path_.stem())),
              "its buffer \"{:.200}\" has {} bytes, not {}, and another name than the scene, so it is not copied", *uri,
              buffer.size, size);
    }
    require(buffer.file.empty() || buffer.size >= size, "buffer {} is truncated: it has {} bytes of {}",
            buffers_.size(), buffer.size, size);
    buffer.size = size;
    buffers_.push_back(std::move(buffer));
  }
  if (buffers_.empty()) return;
  for (Json& entry : json_["buffers"]) entry.erase("uri");
}

/// Views may overlap, so that a small file could otherwise ask for any amount of reading.
void GltfFile::checkImageViews() const {
  std::uint64_t room = 0;
  for (const Buffer& buffer : buffers_) room += buffer.file.empty() ? 0 : 16 * buffer.size;
  for (const Json& image : list("images")) {
    if (!image.contains("bufferView")) continue;
    const Json& view = list("bufferViews")[indexIn("bufferViews", image["bufferView"])];
    const auto size = field<std::uint64_t>(view, "byteLength");
    require(size <= room, "its images take more bytes than its buffers have");
    room -= size;
  }
}

const Json& GltfFile::list(const char* name) const {
  static const Json kEmpty = Json::array();
  const Json& found = optionalMember(json_, name);
  require(found.is_null() || found.is_array(), "\"{}\" must be a list", name);
  return found.is_null() ? kEmpty : found;
}

std::size_t GltfFile::indexIn(const char* name, const Json& index) const {
  const Json& elements = list(name);
  require(index.is_number_unsigned() && index.get<std::size_t>() < elements.size(),
          "it refers to element {:.40} of \"{}\", which has {}", printed(index), name, elements.size());
  require(elements[index.get<std::size_t>()].is_object(), "the elements of \"{}\" must be objects", name);
  return index.get<std::size_t>();
}

std::optional<fs::path> GltfFile::imageFile(std::size_t image) const {
  const std::string* uri = uriIn(list("images")[image]);
  if (uri == nullptr || isDataUri(*uri)) return {};
  return locate(*uri);
}

Bytes GltfFile::imageBytes(std::size_t image) const {
  if (const std::optional<fs::path> file = imageFile(image)) return readFile(*file, kMaxBufferBytes);
  const Json& entry = list("images")[image];
  if (const std::string* uri = uriIn(entry)) return bytesInDataUri(*uri);
  const Json& view = list("bufferViews")[indexIn("bufferViews", member(entry, "bufferView"))];
  return read(buffers_[indexIn("buffers", member(view, "buffer"))], fieldOr<std::uint64_t>(view, "byteOffset", 0),
              field<std::uint64_t>(view, "byteLength"));
}

std::string GltfFile::imageLabel(std::size_t image) const {
  return fmt::format("{}, image {}", displayName(path_), image);
}

std::vector<fs::path> GltfFile::bufferFiles() const {
  std::vector<fs::path> files;
  for (const Buffer& buffer : buffers_) {
    if (!buffer.file.empty() && buffer.file != path_) files.push_back(buffer.file);
  }
  return files;
}

Bytes GltfFile::read(const Buffer& buffer, std::uint64_t offset, std::uint64_t size) {
  require(!buffer.file.empty() && offset <= buffer.size && size <= buffer.size - offset,
          "a buffer view lies outside its buffer");
  Bytes bytes;
  if (!buffer.decoded.empty()) {
    append(bytes, ByteView(buffer.decoded).subspan(offset, size));
    return bytes;
  }
  bytes.resize(size);
  std::ifstream file(buffer.file, std::ios::binary);
  file.seekg(static_cast<std::streamoff>(buffer.offset + offset));
  if (!file.read(reinterpret_cast<char*>(bytes.data()), static_cast<std::streamsize>(size))) {
    throwFileError(buffer.file, "cannot be read to its end");
  }
  return bytes;
}

bool GltfFile::permits(const fs::path& file) const {
  for (const fs::path& root : roots_) {
    const fs::path relative = file.lexically_relative(root);
    if (staysInside(relative) && isVisible(relative)) return true;
  }
  fs::path ancestor = roots_.front();
  for (int level = 0; level < kMaxLevelsUp; ++level) {
    ancestor = ancestor.parent_path();
    const fs::path relative = file.lexically_relative(ancestor);
    if (!staysInside(relative) || !isVisible(relative) || !relative.has_parent_path()) continue;
    const std::string folder = lowerCase(textOf(*relative.begin()));
    if (lists(kAssetFolders, folder) || folder.find("texture") != folder.npos) return true;
  }
  return false;
}

fs::path GltfFile::locate(const std::string& uri) const {
  require(!uri.empty() && uri.size() <= kMaxUriBytes, "a URI has {} bytes, but must have 1 to {}", uri.size(),
          kMaxUriBytes);
  const std::lock_guard lock(finding_);
  fs::path first;
  // Some exporters do not escape a name, even one with a percent sign.
  for (const std::string& spelling : {percentDecoded(uri), uri}) {
    const std::string text = textOf(pathOf(nameAsUtf8(spelling)));
    require(spelling.find('\0') == spelling.npos && text.find(':') >= text.find('/') && !text.starts_with('/'),
            "it refers to \"{:.200}\", but only relative paths and data URIs are read", uri);
    const auto requirePermitted = [&](const fs::path& file) {
      require(permits(file),
              "it refers to \"{:.200}\", which is hidden or lies outside its folder; if that file belongs to it, name "
              "the file's folder with --root",
              uri);
    };
    // First without touching the disk, where a mere look could mount a network share. Then for links.
    const fs::path named = (roots_.front() / pathOf(text)).lexically_normal();
    requirePermitted(named);
    fs::path file = finder_.find(named);
    requirePermitted(resolved(file));
    if (std::error_code ignored; fs::exists(file, ignored)) return file;
    if (first.empty()) first = file;
  }
  return first;
}

void readingScene(const fs::path& scene, const std::function<void()>& call) {
  try {
    call();
  } catch (const ArgumentError& error) {
    throwFileError(scene, error.what());
  } catch (const Json::exception& error) {
    throwFileError(scene, fmt::format("is not valid glTF: {:.200}", error.what()));
  }
}

bool isGpuImage(ByteView start) {
  const std::string_view text = charactersOf(start);
  return text.starts_with("\xABKTX ") || text.starts_with("DDS ") ||
         (text.size() >= 12 && text.substr(4, 8) == "ftypavif");
}

std::string uriOf(std::string_view path) {
  std::string uri;
  for (const char c : path) {
    const bool plain = (c >= '0' && c <= '9') || (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z') ||
                       std::string_view("-._~/").find(c) != std::string_view::npos;
    uri += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return uri;
}

}  // namespace minidxnn::pipeline
