#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace minidxnn {

inline constexpr std::size_t kDigestLength = 32;

/// XXH3's 128 bits, in hexadecimal.
std::string digestOf(std::span<const std::byte> bytes);

}  // namespace minidxnn
