#pragma once

// Configurations as they are stored in files. Reading checks names and types, and throws ArgumentError; the limits are
// checked by ModelLayout and requireValid.

#include <nlohmann/json_fwd.hpp>

#include "minidxnn/model.hpp"
#include "minidxnn/training_config.hpp"

namespace minidxnn {

nlohmann::json toJson(const ModelConfig& config);
nlohmann::json toJson(const TrainingConfig& config);

/// The earliest version of the model and checkpoint formats that can hold it.
std::uint32_t formatVersion(const ModelConfig& config);

ModelConfig modelConfigFromJson(const nlohmann::json& json);
TrainingConfig trainingConfigFromJson(const nlohmann::json& json);

}  // namespace minidxnn
