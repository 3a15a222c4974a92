#pragma once

// Configurations as the JSON text that .mdxn files store, for bindings and tools. Parsing needs every field that
// docs/file-format.md does not give a default, and throws ArgumentError for one that is missing or of the wrong type.
// Model and Trainer check the limits.

#include <string>
#include <string_view>

#include "minidxnn/model.hpp"
#include "minidxnn/training_config.hpp"

namespace minidxnn {

std::string formatModelConfig(const ModelConfig& config);
ModelConfig parseModelConfig(std::string_view json);
TrainingConfig parseTrainingConfig(std::string_view json);

}  // namespace minidxnn
