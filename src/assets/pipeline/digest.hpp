#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace minidxnn::pipeline {

using Bytes = std::vector<std::byte>;
using ByteView = std::span<const std::byte>;

inline ByteView bytesOf(std::string_view text) { return std::as_bytes(std::span(text)); }
inline std::string_view charactersOf(ByteView bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}
inline void append(Bytes& bytes, ByteView more) { bytes.insert(bytes.end(), more.begin(), more.end()); }

inline constexpr std::size_t kDigestLength = 32;

/// XXH3's 128 bits, in hexadecimal.
std::string digestOf(ByteView bytes);

}  // namespace minidxnn::pipeline
