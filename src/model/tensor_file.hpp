#pragma once

// The container of every .mdxn file: safetensors, with a kind, a version, a configuration and a checksum in its
// metadata. docs/file-format.md describes it.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "minidxnn/output.hpp"

namespace minidxnn {

enum class TensorType { U8, F16, F32 };

using TensorShape = std::vector<std::uint64_t>;

/// A view of a tensor's little-endian bytes.
struct Tensor {
  std::string name;
  TensorType type = TensorType::F32;
  TensorShape shape;
  std::span<const std::byte> bytes;
};

struct TensorFileContents {
  std::string kind;    ///< "model", "checkpoint" or "texture".
  std::string config;  ///< JSON.
  std::vector<Tensor> tensors;
  std::uint32_t version = 1;  ///< Of that kind's format.
};

/// The size of the file that `contents` makes. The tensors' bytes are not needed.
std::uint64_t tensorFileSize(const TensorFileContents& contents);

/// Writes by the rule of output.hpp. Throws FileError.
void writeTensorFile(const std::filesystem::path& path, const TensorFileContents& contents,
                     const OutputOptions& output = {});

/// What writeTensorFile would write.
std::vector<std::byte> tensorFileBytes(const TensorFileContents& contents);

/// The bytes of a file whose header and size are sound, which it finds out before it reads the rest. Throws FileError.
std::vector<std::byte> readTensorFileBytes(const std::filesystem::path& path);

/// A .mdxn file in memory, whose structure, version and checksum are sound. It takes about the file's size.
class TensorFile {
 public:
  /// Throws FileError.
  explicit TensorFile(const std::filesystem::path& path) : TensorFile(path, readTensorFileBytes(path)) {}
  /// The same from memory. Messages call it `name`.
  TensorFile(std::filesystem::path name, std::vector<std::byte> bytes);
  TensorFile(const TensorFile&) = delete;
  TensorFile& operator=(const TensorFile&) = delete;

  const TensorFileContents& contents() const { return contents_; }

  /// The bytes of a tensor, which need not be aligned. Throws FileError unless it is there, of this type and shape.
  std::span<const std::byte> tensor(std::string_view name, TensorType type, const TensorShape& shape) const;

  /// Throws FileError with the file's name and `cause`.
  [[noreturn]] void fail(std::string_view cause) const;

 private:
  std::filesystem::path path_;
  std::vector<std::byte> bytes_;
  TensorFileContents contents_;
};

}  // namespace minidxnn
