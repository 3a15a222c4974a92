#pragma once

#include <string_view>

#include "minidxnn/compress.hpp"
#include "minidxnn/device.hpp"

namespace minidxnn {

/// Device(name, options), except that "auto" is the fastest that compresses: cuda, or else a real GPU of any vendor
/// that starts the training kernels of `decoder`, or else cpu. Its fallbackReason says what was passed over.
Device compressionDevice(std::string_view name = "auto", const DeviceOptions& options = {},
                         DecoderSize decoder = DecoderSize::Default);

}  // namespace minidxnn
