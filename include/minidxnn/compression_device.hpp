#pragma once

#include <string_view>

#include "minidxnn/compress.hpp"
#include "minidxnn/device.hpp"

namespace minidxnn {

/// Device(name, options), except that "auto" is the fastest that compresses: cuda, or else a real GPU of any vendor
/// that starts the training kernels of `decoder`, or else cpu. Its fallbackReason says what was passed over.
Device compressionDevice(std::string_view name = "auto", const DeviceOptions& options = {},
                         DecoderSize decoder = DecoderSize::Default);

/// Where to measure the quality of what `device` has compressed: on the CPU if it runs shaders, as compiling one to
/// decode the texture would take longer, and otherwise on the device itself.
Device judgeFor(const Device& device);

}  // namespace minidxnn
