#pragma once

// The macros that fit inference.hlsl and backward.hlsl to a model and its arrays.

#include <tuple>

#include "backends/shader/model_plan.hpp"

namespace minidxnn::shader {

/// What a kernel may assume of an array of samples.
struct ArrayFormat {
  ArrayFormat(DataType numbers, int width, Location location);

  DataType type;
  std::uint32_t alignment;  ///< Of every sample: 2 to 16 bytes.

  bool operator<(const ArrayFormat& other) const {
    return std::tie(type, alignment) < std::tie(other.type, other.alignment);
  }
};

compute::Shader passShader(const Context& context, const ModelPlan& plan, Pass pass, ArrayFormat inputs,
                           ArrayFormat outputs);

/// How many samples a thread of that shader takes at once, so that they share each load of the weights.
std::uint32_t samplesPerThread(const compute::Features& features, const ModelPlan& plan, Pass pass);

/// Whether a thread of that shader takes several samples in turn, if the dispatch has fewer threads than samples.
bool takesTurns(const ModelPlan& plan, Pass pass);

}  // namespace minidxnn::shader
