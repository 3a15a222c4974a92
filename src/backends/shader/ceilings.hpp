#pragma once

#include "backends/shader/context.hpp"
#include "minidxnn/device.hpp"

namespace minidxnn::shader {

/// The arithmetic is that of the context's path, in a network of nothing but products.
Ceilings measureCeilings(Context& context);

}  // namespace minidxnn::shader
