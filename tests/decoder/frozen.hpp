#pragma once

// The files in tests/texture/frozen, which every release must read.

#include <set>

#include "support/files.hpp"
#include "support/test_support.hpp"

namespace minidxnn::test {

inline std::vector<std::byte> frozenTexture(const std::string& name) {
  return readFile(std::filesystem::path(MINIDXNN_FROZEN_TEXTURES) / name, 1 << 20);
}

inline std::set<std::string> frozenTextureNames() {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(MINIDXNN_FROZEN_TEXTURES)) {
    if (entry.path().extension() == ".mdxn") names.insert(entry.path().filename().string());
  }
  return names;
}

}  // namespace minidxnn::test
