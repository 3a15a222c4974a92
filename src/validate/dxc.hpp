#pragma once

// Gets listings from DXC. Every failure is a FileError about the shader.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <vector>

#include "minidxnn/validate.hpp"

namespace minidxnn::dxil {

inline constexpr std::uint64_t kMaxListingBytes = std::uint64_t{256} << 20;

/// With debug information, and without DXC's own validation, which would withhold the listing of a faulty shader.
std::vector<std::byte> compileToListing(const std::filesystem::path& source, const ShaderCompileOptions& options);

std::vector<std::byte> disassemble(const std::filesystem::path& compiled);

}  // namespace minidxnn::dxil
