#pragma once

#include "backends/shader/compute.hpp"

namespace minidxnn::compute {

/// Direct3D 12, whether or not it is built in.
Api d3d12Api();

}  // namespace minidxnn::compute
