#pragma once

#include "backends/shader/context.hpp"
#include "minidxnn/device.hpp"

namespace minidxnn::shader {

/// From bare multiply-adds, and a bare copy.
Ceilings measureCeilings(Context& context);

}  // namespace minidxnn::shader
