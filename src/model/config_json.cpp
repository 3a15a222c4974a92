#include "model/config_json.hpp"

#include <array>
#include <optional>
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
               "cubic_gelu", "exact_gelu", "elu", "squareplus");
}
constexpr auto namesOf(Edge /*value*/) { return names("clamp", "wrap"); }
constexpr auto namesOf(Taps /*value*/) { return names("nearest", "bilinear", "2x2", "3x3"); }
constexpr auto namesOf(LossKind /*value*/) { return names("l2", "l1", "relative_l2", "huber"); }
constexpr auto namesOf(OptimizerKind /*value*/) { return names("sgd", "adam", "lion"); }
constexpr auto namesOf(ScheduleKind /*value*/) { return names("constant", "linear", "cosine", "exponential"); }
constexpr auto namesOf(Interpolation /*value*/) { return names("linear", "smoothstep", "nearest"); }
constexpr auto namesOf(WaveOrder /*value*/) { return names("by_frequency", "by_input"); }
constexpr auto namesOf(GridStorage /*value*/) { return names("hashed", "dense", "tiled"); }
constexpr auto kEncodingNames =
    names("none", "positional", "dense_grid", "hash_grid", "quantized_grid", "composite", "staggered_grid", "identity",
          "constant", "triangle_wave", "one_blob", "spherical_harmonics");
static_assert(kEncodingNames.size() == std::variant_size_v<Encoding>, "every encoding has its name");

// The last of each that version 1 of the format has.
constexpr std::size_t kLastEncodingOfVersion1 = 4;
constexpr Activation kLastActivationOfVersion1 = Activation::CubicGelu;

/// A field that version 1 lacks. It is stored only if it differs from T{}, and then the file is of version 2, because a
/// reader of version 1 would pass over it.
template <typename T>
struct Later {
  T& value;
};

template <typename T>
Later<T> later(T& value) {
  return {value};
}

// Each struct's stored fields, listed once for both reading and writing.

void forEachField(NoEncoding& /*value*/, auto /*visit*/) {}

void forEachField(IdentityEncoding& value, auto visit) {
  visit("scale", value.scale);
  visit("offset", value.offset);
}

void forEachField(ConstantEncoding& value, auto visit) {
  visit("columns", value.columns);
  visit("value", value.value);
}

void forEachField(PositionalEncoding& value, auto visit) {
  visit("frequencies", value.frequencies);
  visit("order", later(value.order));
}

void forEachField(TriangleWaveEncoding& value, auto visit) { visit("frequencies", value.frequencies); }
void forEachField(OneBlobEncoding& value, auto visit) { visit("bins", value.bins); }
void forEachField(SphericalHarmonicsEncoding& value, auto visit) { visit("degree", value.degree); }

void forEachField(DenseGridEncoding& value, auto visit) {
  visit("resolution", value.resolution);
  visit("features", value.features);
  visit("edge", value.edge);
  visit("interpolation", later(value.interpolation));
}

void forEachField(HashGridEncoding& value, auto visit) {
  visit("levels", value.levels);
  visit("features", value.features);
  visit("log2_entries", value.log2Entries);
  visit("base_resolution", value.baseResolution);
  visit("level_scale", value.levelScale);
  visit("edge", value.edge);
  visit("interpolation", later(value.interpolation));
}

void forEachField(StaggeredGridEncoding& value, auto visit) {
  visit("levels", value.levels);
  visit("features", value.features);
  visit("log2_entries", value.log2Entries);
  visit("base_resolution", value.baseResolution);
  visit("level_scale", value.levelScale);
  visit("storage", value.storage);
  visit("interpolation", value.interpolation);
}

void forEachField(EncodingPart& value, auto visit) {
  visit("encoding", value.encoding);
  visit("first_input", value.firstInput);
  visit("inputs", value.inputs);
}

void forEachField(CompositeEncoding& value, auto visit) { visit("parts", value.parts); }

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
  visit("hidden_parameter", later(value.hiddenParameter));
  visit("output_parameter", later(value.outputParameter));
  visit("hidden_frequencies", later(value.hiddenFrequencies));
  visit("skip_layer", later(value.skipLayer));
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
constexpr bool kIsOptional = false;
template <typename T>
constexpr bool kIsOptional<std::optional<T>> = true;

class Writer {
 public:
  /// The earliest version of the format that holds all that was written.
  std::uint32_t version() const { return version_; }

  template <typename T>
  Json write(T value) {
    if constexpr (std::is_arithmetic_v<T>) {
      return value;
    } else if constexpr (std::is_enum_v<T>) {
      if constexpr (std::is_same_v<T, Activation>) needsVersion2If(value > kLastActivationOfVersion1);
      return namesOf(value).at(static_cast<std::size_t>(value));
    } else if constexpr (kIsOptional<T>) {
      return value ? write(*value) : Json();
    } else if constexpr (std::is_same_v<T, Encoding>) {
      needsVersion2If(value.index() > kLastEncodingOfVersion1);
      Json object = std::visit([this](const auto& chosen) -> Json { return this->write(chosen); }, value);
      object["kind"] = kEncodingNames.at(value.index());
      return object;
    } else if constexpr (std::ranges::range<T>) {
      Json list = Json::array();
      for (const auto& element : value) list.push_back(write(element));
      return list;
    } else {
      Json object = Json::object();
      forEachField(value, [&](const char* name, const auto& each) -> void { this->writeField(object, name, each); });
      return object;
    }
  }

 private:
  void needsVersion2If(bool condition) { version_ = condition ? 2 : version_; }

  template <typename T>
  void writeField(Json& object, const char* name, const T& value) {
    object[name] = write(value);
  }

  template <typename T>
  void writeField(Json& object, const char* name, const Later<T>& each) {
    if (each.value == T{}) return;
    needsVersion2If(true);
    object[name] = write(each.value);
  }

  std::uint32_t version_ = 1;
};

template <std::size_t... kKinds>
Encoding encodingOfKind(std::size_t kind, std::index_sequence<kKinds...> /*kinds*/) {
  return std::array{Encoding(std::in_place_index<kKinds>)...}.at(kind);
}

template <typename T>
void readFields(const Json& object, T& value);

template <typename T>
void readField(const Json& object, const char* name, T& value) {
  if constexpr (std::is_enum_v<T>) {
    value = enumField<T>(object, name, namesOf(value));
  } else if constexpr (kIsOptional<T>) {
    if (!member(object, name).is_null()) readField(object, name, value.emplace());
  } else if constexpr (std::is_same_v<T, Encoding>) {
    value = encodingOfKind(enumField<std::size_t>(member(object, name), "kind", kEncodingNames),
                           std::make_index_sequence<kEncodingNames.size()>());
    std::visit([&](auto& chosen) -> void { readFields(member(object, name), chosen); }, value);
  } else if constexpr (std::is_same_v<T, std::vector<LatentGrid>> || std::is_same_v<T, std::vector<EncodingPart>>) {
    for (const Json& element : field<std::vector<Json>>(object, name)) readFields(element, value.emplace_back());
  } else if constexpr (std::is_arithmetic_v<T> || std::ranges::range<T>) {
    value = field<T>(object, name);
  } else {
    readFields(member(object, name), value);
  }
}

template <typename T>
void readField(const Json& object, const char* name, Later<T>& each) {
  if (object.contains(name)) readField(object, name, each.value);
}

template <typename T>
void readFields(const Json& object, T& value) {
  forEachField(value, [&](const char* name, auto&& each) -> void { readField(object, name, each); });
}

}  // namespace

Json toJson(const ModelConfig& config) { return Writer().write(config); }
Json toJson(const TrainingConfig& config) { return Writer().write(config); }

std::uint32_t formatVersion(const ModelConfig& config) {
  Writer writer;
  writer.write(config);
  return writer.version();
}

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
