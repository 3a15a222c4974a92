#pragma once

// The last step in compiling mlp.hlsl with cooperative vectors or matrix conversions. It needs no library.
//
// DXC cannot make a legal module of a shader that declares an extension which its optimiser does not know. So mlp.hlsl
// declares only the capabilities, DXC is run with -Vd, and this adds the extensions afterwards.

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "minidxnn/error.hpp"

namespace minidxnn {

/// Adds to a SPIR-V module each extension that it lacks and that one of mlp.hlsl's capabilities needs. Throws
/// ArgumentError if the words are not SPIR-V.
inline void declareSpirvExtensions(std::vector<std::uint32_t>& words) {
  constexpr std::uint32_t kMagic = 0x07230203;
  constexpr std::size_t kHeaderWords = 5;
  constexpr std::uint32_t kOpCapability = 2 << 16 | 17;  // An instruction starts with its length and its opcode.
  constexpr std::uint32_t kOpExtension = 10;
  constexpr std::pair<std::uint32_t, std::string_view> kExtensionOfCapability[] = {
      {5394, "SPV_NV_cooperative_vector"},
      {5431, "SPV_NV_cooperative_matrix2"},
      {6024, "SPV_EXT_replicated_composites"}};
  if (words.size() < kHeaderWords || words[0] != kMagic) {
    throw ArgumentError("the words do not start as a SPIR-V module does; compile with -spirv");
  }

  std::vector<std::uint32_t> capabilities;
  auto end = static_cast<std::ptrdiff_t>(kHeaderWords);
  for (; end + 1 < std::ssize(words) && words[end] == kOpCapability; end += 2) capabilities.push_back(words[end + 1]);

  for (const auto& [capability, name] : kExtensionOfCapability) {
    if (std::find(capabilities.begin(), capabilities.end(), capability) == capabilities.end()) continue;
    std::vector<std::uint32_t> instruction(2 + name.size() / 4);
    instruction[0] = static_cast<std::uint32_t>(instruction.size()) << 16 | kOpExtension;
    for (std::size_t i = 0; i < name.size(); ++i)
      instruction[1 + i / 4] |= static_cast<std::uint32_t>(name[i]) << i % 4 * 8;
    if (std::search(words.begin(), words.end(), instruction.begin(), instruction.end()) == words.end()) {
      words.insert(words.begin() + end, instruction.begin(), instruction.end());
    }
  }
}

}  // namespace minidxnn
