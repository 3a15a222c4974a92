#pragma once

// Gets listings from DXC. Every failure is a FileError about the shader.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

#include "minidxnn/validate.hpp"

namespace minidxnn::dxil {

inline constexpr std::uint64_t kMaxListingBytes = std::uint64_t{256} << 20;
inline constexpr std::string_view kDecodedSourceName = "source-as-utf8.hlsl";

/// With debug information, and without DXC's own validation, which would withhold the listing of a faulty shader.
/// `decoded`, if given, is the source as UTF-8, and is compiled in the file's place under kDecodedSourceName.
std::vector<std::byte> compileToListing(const std::filesystem::path& source, const ShaderCompileOptions& options,
                                        std::optional<std::string_view> decoded);

std::vector<std::byte> disassemble(const std::filesystem::path& compiled);

}  // namespace minidxnn::dxil
