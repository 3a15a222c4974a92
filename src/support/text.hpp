#pragma once

// Bytes to UTF-8, which all text inside the library is.

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace minidxnn {

inline std::span<const std::byte> bytesOf(std::string_view text) { return std::as_bytes(std::span(text)); }
inline std::string_view charactersOf(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

bool isUtf8(std::string_view bytes);

/// Changes ASCII letters alone, whatever the locale.
std::string lowerCase(std::string text);

/// A file's name as UTF-8. One that is not comes from an older system, and is read as Latin-1, which loses no byte.
std::string nameAsUtf8(std::string_view bytes);

/// The text of a file saved as UTF-8 or UTF-16, without its byte order mark. What is no character becomes U+FFFD.
std::string decodeText(std::string_view bytes);

}  // namespace minidxnn
