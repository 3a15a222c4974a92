#pragma once

// Which device compresses, and on which of its paths.

#include <span>

#include "backends/backend.hpp"
#include "backends/shader/compute.hpp"
#include "backends/tiled/trainer.hpp"
#include "minidxnn/compression_device.hpp"

namespace minidxnn::encoder {

/// The fastest path whose kernels load, and agree with the CPU on a Trial, which each device takes once. Throws
/// DeviceError if none does.
compute::MatrixPath provenPath(shader::Context& context);

/// Whether the CPU's trainer serves it.
bool trainsOnHost(const Device& device);

std::unique_ptr<tiled::Trainer> makeTrainer(detail::Backend& backend, tiled::Problem problem);

/// An API's devices. Listing them starts its driver, so that waits until they are wanted.
using DeviceList = std::function<std::vector<DeviceInfo>()>;

/// The first real GPU that opens and starts the decoder's training kernels, or else the CPU. Its fallbackReason says
/// why the others were passed over.
Device firstThatCompresses(std::span<const DeviceList> lists, const DeviceOptions& options, DecoderSize decoder);

}  // namespace minidxnn::encoder
