#include "model/model_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "model/bin_file.hpp"
#include "model/config_json.hpp"
#include "model/json_fields.hpp"

namespace minidxnn {
namespace {

struct ParameterGroup {
  std::string name;
  TensorShape shape;
  std::size_t count = 0;
};

/// In the order of the parameters.
std::vector<ParameterGroup> groupsOf(const ModelLayout& layout) {
  std::vector<ParameterGroup> groups;
  for (std::size_t index = 0; index < layout.layers.size(); ++index) {
    const auto rows = static_cast<std::size_t>(layout.layers[index].rows);
    const auto columns = static_cast<std::size_t>(layout.layers[index].columns);
    groups.push_back({fmt::format("layers.{}.weight", index), {rows, columns}, rows * columns});
    if (layout.config.bias) groups.push_back({fmt::format("layers.{}.bias", index), {rows}, rows});
  }
  if (const std::size_t count = layout.encoding.parameterCount; count > 0)
    groups.push_back({"encoding", {count}, count});
  return groups;
}

}  // namespace

bool allFinite(std::span<const float> values) {
  return std::all_of(values.begin(), values.end(), [](float value) { return std::isfinite(value); });
}

std::vector<Tensor> modelTensors(const ModelLayout& layout, std::span<const float> parameters) {
  std::vector<Tensor> tensors;
  for (ParameterGroup& group : groupsOf(layout)) {
    const std::span<const float> values = parameters.first(group.count);
    require(allFinite(values), "{} holds infinity or NaN, so the model cannot be saved", group.name);
    tensors.push_back({std::move(group.name), TensorType::F32, std::move(group.shape), std::as_bytes(values)});
    parameters = parameters.subspan(group.count);
  }
  return tensors;
}

void appendFloats(const TensorFile& file, std::string_view name, const TensorShape& shape, std::vector<float>& values) {
  const std::span<const std::byte> bytes = file.tensor(name, TensorType::F32, shape);
  const std::size_t first = values.size();
  values.resize(first + bytes.size() / sizeof(float));
  std::memcpy(values.data() + first, bytes.data(), bytes.size());
  if (!allFinite(std::span(values).subspan(first))) file.fail(fmt::format("tensor {} holds infinity or NaN", name));
}

Model readModel(const TensorFile& file) {
  const std::string& kind = file.contents().kind;
  if (kind != "model" && kind != "checkpoint") file.fail(fmt::format("holds a {:.40}, not a model", kind));
  try {
    const ModelLayout layout(modelConfigFromJson(member(parseJson(file.contents().config), "model")));
    std::vector<float> parameters;
    for (const ParameterGroup& group : groupsOf(layout)) appendFloats(file, group.name, group.shape, parameters);
    return {layout.config, std::move(parameters)};
  } catch (const ArgumentError& error) {
    file.fail(fmt::format("has an invalid configuration: {}", error.what()));
  }
}

Model Model::load(const std::filesystem::path& path) {
  return isBinModel(path) ? readBinModel(path) : readModel(TensorFile(path));
}

void Model::save(const std::filesystem::path& path, const OutputOptions& output) const {
  if (hasBinExtension(path)) return writeBinModel(path, *this, output);
  const Json config{{"model", toJson(config_)}};
  writeTensorFile(
      path, {"model", config.dump(), modelTensors(ModelLayout(config_), parameters_), formatVersion(config_)}, output);
}

}  // namespace minidxnn
