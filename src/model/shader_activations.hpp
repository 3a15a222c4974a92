#pragma once

// A model's activations as mlp.hlsl has them.

#include <string>
#include <vector>

#include "minidxnn/model.hpp"

namespace minidxnn {

struct ShaderActivation {
  std::string type;
  std::vector<std::string> statements;  ///< That set it up, in a descriptor named `network`.
};

ShaderActivation hiddenShaderActivation(const ModelConfig& config);
ShaderActivation outputShaderActivation(const ModelConfig& config);

}  // namespace minidxnn
