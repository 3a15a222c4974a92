#include "support/digest.hpp"

#include <fmt/core.h>

#ifndef __clang_analyzer__  // The library's code is not ours to analyse.
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

namespace minidxnn {

std::string digestOf(std::span<const std::byte> bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace minidxnn
