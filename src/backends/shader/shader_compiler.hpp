#pragma once

// From HLSL to what a driver takes, by DXC and a cache on disk.

#include <string>
#include <vector>

#include "backends/shader/compute.hpp"

namespace minidxnn::compute {

enum class Target { SpirV, Dxil };

/// Why no shader can be compiled, and the remedy; empty if DXC is there.
std::string whyNoCompiler();
/// The same for one target, which a trial compilation tells: the Windows SDK's DXC writes no SPIR-V.
std::string whyNoCompiler(Target target);
/// The same, but empty too if the build has compiled kernels for the target.
std::string whyNoKernels(Target target);
/// Sets Features::whyNoCompiler. Takes away the thread and wave paths, with the reason, if no kernel can be had for
/// them.
void keepCompilablePaths(Features& features, Target target);

/// Compiles for the shader's path on a device with these features. DXIL is Shader Model 6.10 on the thread and wave
/// paths, and 6.4 or 6.2 on the plain one. In SPIR-V, which is for Vulkan 1.3, register tN is binding N of set 0, uN is
/// binding kMaxBuffers + N, and b0 is the push constants. What the build has compiled is taken as it is.
/// Throws DeviceError with DXC's messages.
std::string compile(const Shader& shader, Target target, const Features& features);

/// The -D options that choose a path in mlp.hlsl. C++ takes those of DXIL.
std::vector<std::string> pathOptions(MatrixPath path, Target target, const Features& features);

}  // namespace minidxnn::compute
