#pragma once

// The kernels that the build has compiled, if it had DXC. BuiltIn.cmake lists them.

#include <string_view>

#include "backends/shader/shader_compiler.hpp"

namespace minidxnn::compute {

/// Empty if there is none for this path, or for the device's shape of wave matrices.
std::string_view builtInKernel(std::string_view name, MatrixPath path, Target target, const Features& features);

bool hasBuiltInKernels(Target target);

}  // namespace minidxnn::compute
