#pragma once

#include "bench_measure.hpp"

namespace minidxnn::cli::bench {

/// Times the decoding of mip 0 into the device's memory. The floor is that of the layers' arithmetic.
Measurement measureDecoding(const Device& device, const Texture& texture, const Ceilings& ceilings);

/// Times the decoding of every mip into BCn. Its error is the share of bytes that are not the CPU's.
Measurement measureBlocks(const Device& device, const Texture& texture, double decodingFloor);

}  // namespace minidxnn::cli::bench
