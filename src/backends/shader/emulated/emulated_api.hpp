#pragma once

#include "backends/shader/compute.hpp"

namespace minidxnn::compute {

/// Compiles each shader as C++ into a shared library, and runs it on the calling thread with every access checked.
Api emulatedApi();

}  // namespace minidxnn::compute
