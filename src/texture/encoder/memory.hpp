#pragma once

#include <cstdint>
#include <span>

#include "minidxnn/compress.hpp"

namespace minidxnn {

/// No less than the bytes of the host's memory that compress takes on any device, beyond the maps themselves,
/// if they have at most 16 bits.
std::uint64_t compressMemory(int width, int height, int channels, bool mips);

/// Throws DeviceError, with the amounts, if the host or the device has too little memory free to compress the maps.
void requireMemory(const Device& device, std::span<const SourceMap> maps, const CompressOptions& options);

}  // namespace minidxnn
