#pragma once

#include "bench_measure.hpp"

namespace minidxnn::cli::bench {

/// Times the decoding of mip 0 into the device's memory. The floor is that of the layers' arithmetic.
Measurement measureDecoding(const Device& device, const Texture& texture, const Ceilings& ceilings);

}  // namespace minidxnn::cli::bench
