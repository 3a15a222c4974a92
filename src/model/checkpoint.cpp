#include "model/checkpoint.hpp"

#include <cmath>

#include "model/config_json.hpp"
#include "model/json_fields.hpp"
#include "model/model_file.hpp"
#include "model/training_plan.hpp"

namespace minidxnn {
namespace {

Json progressToJson(const TrainerState& state) {
  // JSON writes a loss that is not finite as null.
  return {{"steps", state.status.steps},
          {"skipped_steps", state.status.skippedSteps},
          {"loss", state.status.loss},
          {"peak_gradient", state.scaling.peakGradient},
          {"back_off", state.scaling.backOff}};
}

void readProgress(const Json& json, TrainerState& state) {
  state.status = {field<std::int64_t>(json, "steps"), field<std::int64_t>(json, "skipped_steps"),
                  member(json, "loss").is_null() ? NAN : field<double>(json, "loss")};
  state.scaling = {field<float>(json, "peak_gradient"), field<float>(json, "back_off")};
  requireRange("the number of steps", state.status.steps, 0, std::int64_t{1} << 53);
  requireRange("the number of skipped steps", state.status.skippedSteps, 0, state.status.steps);
  requireRange("the peak gradient", state.scaling.peakGradient, 0, INFINITY);
  requireRange("the loss scale's back-off", state.scaling.backOff, 0, 64);
}

}  // namespace

TrainerState initialState(const Model& model) {
  const std::span<const float> parameters = model.parameters();
  return {.parameters{parameters.begin(), parameters.end()},
          .moment1 = std::vector<float>(parameters.size()),
          .moment2 = std::vector<float>(parameters.size())};
}

void writeCheckpoint(const std::filesystem::path& path, const Checkpoint& checkpoint, const OutputOptions& output) {
  const TrainerState& state = checkpoint.state;
  const Json config{{"model", toJson(checkpoint.model)},
                    {"training", toJson(checkpoint.training)},
                    {"progress", progressToJson(state)}};
  std::vector<Tensor> tensors = modelTensors(ModelLayout(checkpoint.model), state.parameters);
  tensors.push_back({"moment1", TensorType::F32, {state.moment1.size()}, std::as_bytes(std::span(state.moment1))});
  tensors.push_back({"moment2", TensorType::F32, {state.moment2.size()}, std::as_bytes(std::span(state.moment2))});
  writeTensorFile(path, {"checkpoint", config.dump(), std::move(tensors), formatVersion(checkpoint.model)}, output);
}

Checkpoint readCheckpoint(const std::filesystem::path& path) {
  const TensorFile file(path);
  if (file.contents().kind != "checkpoint") {
    file.fail(fmt::format("holds a {:.40}, not a checkpoint with optimizer state", file.contents().kind));
  }
  const Model model = readModel(file);
  Checkpoint checkpoint{.model = model.config()};
  try {
    const Json config = parseJson(file.contents().config);
    checkpoint.training = trainingConfigFromJson(member(config, "training"));
    requireValid(checkpoint.training, checkpoint.model.outputs);
    readProgress(member(config, "progress"), checkpoint.state);
  } catch (const ArgumentError& error) {
    file.fail(fmt::format("has an invalid configuration: {}", error.what()));
  }
  checkpoint.state.parameters.assign(model.parameters().begin(), model.parameters().end());
  appendFloats(file, "moment1", {model.parameters().size()}, checkpoint.state.moment1);
  appendFloats(file, "moment2", {model.parameters().size()}, checkpoint.state.moment2);
  return checkpoint;
}

}  // namespace minidxnn
