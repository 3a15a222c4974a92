#pragma once

#include <cstdint>

namespace minidxnn {

/// The bytes that this process can still take: what the machine has free, within the limits set on the process and on
/// its container.
std::uint64_t availableMemory();

}  // namespace minidxnn
