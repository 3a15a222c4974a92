#include "model/config_json.hpp"

#include <array>
#include <ranges>

#include "minidxnn/config_json.hpp"
#include "model/json_fields.hpp"

namespace minidxnn {
namespace {

template <typename... Text>
constexpr auto names(Text... text) {
  return std::array<std::string_view, sizeof...(Text)>{text...};
}

// The stored names of each enum's values, in its order. Files depend on them.
constexpr auto namesOf(Activation /*value*/) {
  return names("identity", "relu", "leaky_relu", "sigmoid", "tanh", "sine", "softplus", "exp", "silu", "gelu",
               "cubic_gelu");
}
constexpr auto namesOf(Edge /*value*/) { return names("clamp", "wrap"); }
constexpr auto namesOf(Taps /*value*/) { return names("nearest", "bilinear", "2x2", "3x3"); }
constexpr auto namesOf(LossKind /*value*/) { return names("l2", "l1", "relative_l2", "huber"); }
constexpr auto namesOf(OptimizerKind /*value*/) { return names("sgd", "adam", "lion"); }
constexpr auto namesOf(ScheduleKind /*value*/) { return names("constant", "linear", "cosine", "exponential"); }
constexpr auto kEncodingNames = names("none", "positional", "dense_grid", "hash_grid", "quantized_grid");

// Each struct's stored fields, listed once for both reading and writing.

void forEachField(NoEncoding& /*value*/, auto /*visit*/) {}

void forEachField(PositionalEncoding& value, auto visit) { visit("frequencies", value.frequencies); }

void forEachField(DenseGridEncoding& value, auto visit) {
  visit("resolution", value.resolution);
  visit("features", value.features);
  visit("edge", value.edge);
}

void forEachField(HashGridEncoding& value, auto visit) {
  visit("levels", value.levels);
  visit("features", value.features);
  visit("log2_entries", value.log2Entries);
  visit("base_resolution", value.baseResolution);
  visit("level_scale", value.levelScale);
  visit("edge", value.edge);
}

void forEachField(LatentGrid& value, auto visit) {
  visit("cell_size", value.cellSize);
  visit("features", value.features);
  visit("bits", value.bits);
  visit("taps", value.taps);
  visit("mips_per_table", value.mipsPerTable);
}

void forEachField(QuantizedGridEncoding& value, auto visit) {
  visit("width", value.width);
  visit("height", value.height);
  visit("mips", value.mips);
  visit("grids", value.grids);
  visit("edge", value.edge);
}

void forEachField(ModelConfig& value, auto visit) {
  visit("inputs", value.inputs);
  visit("encoding", value.encoding);
  visit("hidden", value.hidden);
  visit("outputs", value.outputs);
  visit("hidden_activation", value.hiddenActivation);
  visit("output_activation", value.outputActivation);
  visit("hidden_frequency", value.hiddenFrequency);
  visit("output_frequency", value.outputFrequency);
  visit("bias", value.bias);
}

void forEachField(Loss& value, auto visit) {
  visit("kind", value.kind);
  visit("epsilon", value.epsilon);
  visit("delta", value.delta);
  visit("weights", value.weights);
}

void forEachField(Optimizer& value, auto visit) {
  visit("kind", value.kind);
  visit("learning_rate", value.learningRate);
  visit("beta1", value.beta1);
  visit("beta2", value.beta2);
  visit("epsilon", value.epsilon);
  visit("weight_decay", value.weightDecay);
  visit("encoding_rate_factor", value.encodingRateFactor);
  visit("sparse_encoding", value.sparseEncoding);
}

void forEachField(Schedule& value, auto visit) {
  visit("kind", value.kind);
  visit("warmup_steps", value.warmupSteps);
  visit("total_steps", value.totalSteps);
  visit("final_factor", value.finalFactor);
}

void forEachField(Quantization& value, auto visit) {
  visit("noise", value.noise);
  visit("settle_start", value.settleStart);
  visit("settle_end", value.settleEnd);
}

void forEachField(TrainingConfig& value, auto visit) {
  visit("loss", value.loss);
  visit("optimizer", value.optimizer);
  visit("schedule", value.schedule);
  visit("quantization", value.quantization);
  visit("seed", value.seed);
}

template <typename T>
Json write(T value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else if constexpr (std::is_enum_v<T>) {
    return namesOf(value).at(static_cast<std::size_t>(value));
  } else if constexpr (std::is_same_v<T, Encoding>) {
    Json object = std::visit([](const auto& chosen) { return write(chosen); }, value);
    object["kind"] = kEncodingNames.at(value.index());
    return object;
  } else if constexpr (std::ranges::range<T>) {
    Json list = Json::array();
    for (const auto& element : value) list.push_back(write(element));
    return list;
  } else {
    Json object = Json::object();
    forEachField(value, [&](const char* name, const auto& each) { object[name] = write(each); });
    return object;
  }
}

template <typename T>
void readFields(const Json& object, T& value);

template <typename T>
void readField(const Json& object, const char* name, T& value) {
  if constexpr (std::is_enum_v<T>) {
    value = enumField<T>(object, name, namesOf(value));
  } else if constexpr (std::is_same_v<T, Encoding>) {
    const std::array<Encoding, kEncodingNames.size()> kinds{NoEncoding{}, PositionalEncoding{}, DenseGridEncoding{},
                                                            HashGridEncoding{}, QuantizedGridEncoding{}};
    value = kinds.at(enumField<std::size_t>(member(object, name), "kind", kEncodingNames));
    std::visit([&](auto& chosen) { readFields(member(object, name), chosen); }, value);
  } else if constexpr (std::is_same_v<T, std::vector<LatentGrid>>) {
    for (const Json& element : field<std::vector<Json>>(object, name)) readFields(element, value.emplace_back());
  } else if constexpr (std::is_arithmetic_v<T> || std::ranges::range<T>) {
    value = field<T>(object, name);
  } else {
    readFields(member(object, name), value);
  }
}

template <typename T>
void readFields(const Json& object, T& value) {
  forEachField(value, [&](const char* name, auto& each) { readField(object, name, each); });
}

}  // namespace

Json toJson(const ModelConfig& config) { return write(config); }
Json toJson(const TrainingConfig& config) { return write(config); }

ModelConfig modelConfigFromJson(const Json& json) {
  ModelConfig config;
  readFields(json, config);
  return config;
}

TrainingConfig trainingConfigFromJson(const Json& json) {
  TrainingConfig config;
  readFields(json, config);
  return config;
}

std::string formatModelConfig(const ModelConfig& config) { return toJson(config).dump(); }
ModelConfig parseModelConfig(std::string_view json) { return modelConfigFromJson(parseJson(json)); }
TrainingConfig parseTrainingConfig(std::string_view json) { return trainingConfigFromJson(parseJson(json)); }

}  // namespace minidxnn
