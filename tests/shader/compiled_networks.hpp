#pragma once

// The rows of hlsl/shapes.hlsli, compiled as C++ once for each matrix path.

#include <vector>

#include "minidxnn/cpp/hlsl_compat.hpp"
#include "minidxnn/packing.hpp"

namespace minidxnn::test {

#include "hlsl/network_buffers.hlsli"

using NetworkKernel = void (*)(NetworkBuffers, uint sample);

struct CompiledNetwork {
  const char* row;
  ModelConfig config;
  PackingOptions packing;
  DataType gradientType;
  NetworkKernel forward;
  NetworkKernel forwardEach;
  NetworkKernel backward;
  NetworkKernel forwardBackward;
  /// What a dispatch must have; 0 if the kernels are called thread by thread.
  uint waveSize;
  uint groupSize;
};

/// Thread-scope dx::linalg.
std::vector<CompiledNetwork> threadNetworks();
/// Plain arithmetic, with no vector longer than four.
std::vector<CompiledNetwork> retailNetworks();
/// Wave-scope dx::linalg: two waves of 32 with tiles of 16, and one wave of 8 with tiles of 8.
std::vector<CompiledNetwork> wave32Networks();
std::vector<CompiledNetwork> wave8Networks();

}  // namespace minidxnn::test
