#pragma once

// Reads the container of every .mdxn file: safetensors, with a kind, a version, a configuration and a checksum in its
// metadata. docs/file-format.md specifies it.

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>

#include "decoder/arena.hpp"
#include "decoder/bytes.hpp"
#include "decoder/json.hpp"

namespace minidxnn::decoder {

/// The header's length comes first.
inline constexpr std::size_t kLengthBytes = 8;
inline constexpr std::uint64_t kMaxHeaderBytes = 1 << 20;

/// Each kind of file counts its versions apart.
inline constexpr std::uint32_t kTextureVersion = 2;
inline constexpr std::uint32_t kModelVersion = 2;

/// An element takes 2^value bytes.
enum class ElementType { U8, F16, F32 };
inline constexpr const char* kElementTypeNames[] = {"U8", "F16", "F32"};

struct StoredTensor {
  static constexpr std::size_t kMaxRank = 8;

  std::span<const std::uint64_t> shape() const { return {extents, rank}; }

  std::string_view name;
  ElementType type = ElementType::U8;
  std::size_t rank = 0;
  std::uint64_t extents[kMaxRank] = {};
  std::uint64_t begin = 0;  ///< Within the data.
  std::uint64_t end = 0;
  Bytes bytes;  ///< As many of them as are there.
};

/// Where the data starts, which is how many bytes the header needs; 0 on failure. `file` has kLengthBytes or more.
std::uint64_t dataOffset(Bytes file, Report& report);

/// The header of a file that holds all of it.
Json headerOf(Bytes file, Report& report);

/// Every member of the header but this is a tensor.
inline constexpr const char* kMetadata = "__metadata__";

/// A tensor's entry in the header. It sets neither the name nor the bytes.
StoredTensor tensorAt(const Json& entry, Report& report);

/// A file in memory whose structure and version are sound.
struct Container {
  /// The data may end early, or late. The result points into `file` and `arena`.
  bool read(Bytes file, Arena& arena, Report& report);

  /// Requires the file to have as many bytes as its header says.
  bool requireSize(std::uint64_t actual, Report& report) const;

  /// Requires a whole file's checksum to be right.
  bool verify(Report& report) const;

  /// Null if there is none.
  const StoredTensor* find(std::string_view name) const;
  /// The bytes of a tensor, which must be all there, of this type and shape; null if not.
  const std::uint8_t* tensor(const char* name, ElementType type, std::span<const std::uint64_t> shape,
                             Report& report) const;
  const std::uint8_t* tensor(const char* name, ElementType type, std::initializer_list<std::uint64_t> shape,
                             Report& report) const {
    return tensor(name, type, std::span(shape.begin(), shape.size()), report);
  }

  std::uint32_t version = 0;
  std::string_view kind;
  std::string_view config;
  std::string_view checksum;
  std::span<StoredTensor> tensors;  ///< In the order of their names.
  std::uint64_t size = 0;           ///< Of the whole file, by its header.
};

/// Covers what a file means rather than its bytes, so that any safetensors writer can make or rewrite one.
std::uint32_t checksumOf(const Container& contents);

}  // namespace minidxnn::decoder
