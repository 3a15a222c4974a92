#pragma once

// A glTF 2.0 scene, which may come from anyone. It is kept as JSON, not read through a glTF library, because a copy
// must keep what no library knows, and because each file that it names must be vetted before it is opened.

#include <functional>
#include <mutex>

#include "assets/pipeline/documents.hpp"
#include "assets/pipeline/paths.hpp"

namespace minidxnn::pipeline {

/// The extensions of a texture that name another image for it.
inline constexpr std::array kOtherSourceExtensions{"EXT_texture_webp", "EXT_texture_avif", "KHR_texture_basisu",
                                                   "MSFT_texture_dds"};

// The words of a GLB file.
inline constexpr std::uint32_t kGlbMagic = 0x46546C67;
inline constexpr std::uint32_t kGlbJsonChunk = 0x4E4F534A;
inline constexpr std::uint32_t kGlbBinaryChunk = 0x004E4942;

/// What a scene says wrongly is an ArgumentError, and what cannot be read a FileError. Threads may share one.
class GltfFile {
 public:
  /// `roots` are folders whose files it may refer to, beside those that docs/build.md allows any scene.
  GltfFile(fs::path path, const std::vector<fs::path>& roots);

  const fs::path& path() const { return path_; }
  bool isGlb() const { return glb_; }
  const Json& json() const { return json_; }

  /// A list at the top level, such as "images". It is empty if there is none.
  const Json& list(const char* name) const;
  /// `index` as a place in that list.
  std::size_t indexIn(const char* name, const Json& index) const;

  /// The file that an image's URI names; nothing if the image is embedded.
  std::optional<fs::path> imageFile(std::size_t image) const;
  Bytes imageBytes(std::size_t image) const;
  /// For messages.
  std::string imageLabel(std::size_t image) const;

  /// False for one that only reserves room for decompressed data.
  bool hasBytes(std::size_t buffer) const { return !buffers_[buffer].file.empty(); }
  bool isGlbChunk(std::size_t buffer) const { return buffers_[buffer].offset > 0; }
  Bytes bufferBytes(std::size_t buffer) const { return read(buffers_[buffer], 0, buffers_[buffer].size); }
  /// Where the buffers lie.
  std::vector<fs::path> bufferFiles() const;

 private:
  struct Buffer {
    fs::path file;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    Bytes decoded;  ///< From a data URI.
  };

  std::string readContainer(Buffer& chunk);
  void openBuffers(const Buffer& chunk);
  void checkImageViews() const;
  static Bytes read(const Buffer& buffer, std::uint64_t offset, std::uint64_t size);
  fs::path locate(const std::string& uri) const;
  bool permits(const fs::path& file) const;

  fs::path path_;
  std::vector<fs::path> roots_;  ///< The scene's own folder first.
  bool glb_ = false;
  Json json_;
  std::vector<Buffer> buffers_;
  mutable std::mutex finding_;
  mutable FileFinder finder_;
};

/// Makes a call, and turns what it finds wrong with a scene into a FileError that names the scene.
void readingScene(const fs::path& scene, const std::function<void()>& call);

/// Whether the bytes start as KTX, DDS or AVIF do, which are compressed already and which nothing here reads.
bool isGpuImage(ByteView start);

/// A relative path as a URI.
std::string uriOf(std::string_view path);

}  // namespace minidxnn::pipeline
