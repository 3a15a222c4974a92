#include "model/portable/model_shader.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "model/portable/encodings.hpp"
#include "model/portable/model_layers.hpp"
#include "model/shader_export.hpp"
#include "support/require.hpp"
#include "support/rounding.hpp"

namespace minidxnn::portable {
namespace {

/// Literals are the fastest to run, but the time to compile them grows with their number.
constexpr std::size_t kSmallModel = 8192;
constexpr std::size_t kMostLiterals = 131072;
/// Mesa copies a constant array for each place that indexes it: 400 values in a hash grid took it 7 s to compile.
constexpr std::size_t kSmallTable = 192;
constexpr std::size_t kLargestTextureSide = 16384;

/// Up to four values are a vector, and more are an array.
Parameter listOf(const char* name, int count, bool output) {
  return count <= 4 ? Parameter{floatType(count), name, 0, output} : Parameter{Type::Float, name, count, output};
}

Expressions elementsOf(const Parameter& list, int count) {
  if (count <= 4) return count == 1 ? Expressions{list.value()} : scalarsOf({list.value()}, count);
  Expressions elements;
  for (int i = 0; i < count; ++i) elements.push_back(list.value().at(integer(i), Type::Float));
  return elements;
}

void assignElements(Code& code, const Parameter& list, const Expressions& values) {
  const Expressions targets = elementsOf(list, static_cast<int>(values.size()));
  for (std::size_t i = 0; i < values.size(); ++i) code.assign(targets[i], values[i]);
}

/// Writes evaluate_NAME or differentiate_NAME, and returns the parameters that it reads through fetch_NAME. Those of
/// the second start with those of the first.
std::vector<float> writeEvaluation(Code& code, const Model& model, std::string_view name, bool inSource,
                                   bool differentiates) {
  const ModelLayout layout(model.config());
  const int outputCount = layout.config.outputs;
  const Parameter texture{Type::Texture, "parameters"};
  const Parameter inputs = listOf("inputs", layout.config.inputs, false);
  const Parameter factors = listOf("factors", outputCount, false);
  const Parameter gradient = listOf("gradient", layout.config.inputs, true);
  const Parameter outputs = listOf("outputs", outputCount, true);
  const std::optional<Type> result = outputs.count > 0 ? std::nullopt : std::optional(outputs.type);
  std::vector<Parameter> signature{inputs};
  if (!inSource) signature.insert(signature.begin(), texture);
  if (differentiates) signature.insert(signature.end(), {factors, gradient});
  if (!result) signature.push_back(outputs);

  const Fetch fetch = [&](const Expression& index) {
    return call(Type::Float4, fmt::format("fetch_{}", name),
                inSource ? Expressions{index} : Expressions{texture.value(), index});
  };
  std::vector<float> parameters;
  const std::string function = fmt::format("{}_{}", differentiates ? "differentiate" : "evaluate", name);
  code.function(function, result, signature, [&]() -> std::optional<Expression> {
    const Expressions given = elementsOf(inputs, layout.config.inputs);
    const Encoded encoded = encode(code, layout.encoding, model.encodingParameters(), given, parameters, fetch);
    ModelLayers layers = inSource ? ModelLayers(code, model) : ModelLayers(code, model, parameters, fetch);
    const Expressions fours = layers.forward(inFours(encoded.values), differentiates);
    if (differentiates) {
      const Expressions byEncoded = layers.backward(inFours(elementsOf(factors, outputCount)));
      assignElements(code, gradient, encoded.inputGradients(scalarsOf(byEncoded, layout.encoding.width)));
    }
    if (result) return fours[0][std::string_view("xyzw").substr(0, outputCount)];
    assignElements(code, outputs, scalarsOf(fours, outputCount));
    return std::nullopt;
  });
  return parameters;
}

void writeTable(Code& code, std::string_view name, std::span<const float> parameters) {
  const Expression table = code.constants(fmt::format("table_{}", name), parameters);
  const Parameter index{Type::Int, "index"};
  code.function(fmt::format("fetch_{}", name), Type::Float4, {index},
                [&] { return table.at(index.value(), Type::Float4); });
}

void writeTextureFetch(Code& code, std::string_view name, std::size_t width) {
  const Parameter texture{Type::Texture, "parameters"};
  const Parameter index{Type::Int, "index"};
  code.function(fmt::format("fetch_{}", name), Type::Float4, {texture, index}, [&] {
    return compose(
        Type::Float4,
        {"texelFetch({0}, ivec2({1}, {2}), 0)", "textureLoad({0}, vec2i({1}, {2}), 0)", "{0}.Load(int3({1}, {2}, 0))"},
        {texture.value(), index.value() & integer(static_cast<std::int64_t>(width) - 1),
         index.value() >> unsignedInteger(std::countr_zero(width))});
  });
}

bool goesInSource(const Model& model, WeightStorage storage) {
  const std::size_t count = model.parameters().size();
  require(storage != WeightStorage::Source || count <= kMostLiterals,
          "the model has {} parameters, but a shader's source takes at most {}; put the weights in a file", count,
          kMostLiterals);
  if (storage != WeightStorage::Automatic) return storage == WeightStorage::Source;
  return count <= kSmallModel && model.encodingParameters().size() <= kSmallTable;
}

}  // namespace

void requirePortable(std::string_view name, const PortableOptions& options) {
  requireExportable(name, {});
  require(!name.starts_with('_') && name.find("__") == std::string_view::npos && name.size() <= 200,
          "the name \"{}\" must start with a letter, have no two underscores in a row, and have at most 200 characters",
          name);
  requireEnum("the language", options.language, ShaderLanguage::HlslPlain);
}

std::string_view extensionOf(ShaderLanguage language) {
  return Patterns{"glsl", "wgsl", "hlsl"}.at(static_cast<std::size_t>(language));
}

Shader modelShader(const Model& model, std::string_view name, const PortableOptions& options) {
  const std::span<const float> all = model.parameters();
  const auto bad = std::find_if_not(all.begin(), all.end(), [](float value) { return std::isfinite(value); });
  require(bad == all.end(), "parameter {} of the model is not finite, so it cannot be exported", bad - all.begin());

  const bool inSource = goesInSource(model, options.weights);
  Code evaluation(options.language);
  std::vector<float> parameters = writeEvaluation(evaluation, model, name, inSource, false);
  if (options.gradient) parameters = writeEvaluation(evaluation, model, name, inSource, true);

  Code head(options.language);
  head.comment(fmt::format("The network \"{0}\", written by minidxnn. Call evaluate_{0}.", name));
  if (options.gradient) {
    head.comment(fmt::format("differentiate_{} also gives the inputs' gradient of dot(factors, outputs).", name));
  }
  if (inSource) {
    if (!parameters.empty()) writeTable(head, name, parameters);
    return {head.text() + evaluation.text(), {}};
  }

  const std::size_t texels = parameters.size() / 4;
  const std::size_t width = std::bit_ceil(static_cast<std::size_t>(std::ceil(std::sqrt(texels))));
  const std::size_t height = divideUp(texels, width);
  require(width <= kLargestTextureSide, "the model's parameters need a texture of {} x {}, but GPUs stop at {}", width,
          height, kLargestTextureSide);
  parameters.resize(4 * width * height);
  head.comment(
      fmt::format("\nPass it {}.parameters as an RGBA32F texture of {} x {} texels, with no mips or filtering.", name,
                  width, height));
  writeTextureFetch(head, name, width);
  return {head.text() + evaluation.text(), std::move(parameters)};
}

}  // namespace minidxnn::portable

namespace minidxnn {

std::vector<std::filesystem::path> exportPortable(const Model& model, const std::filesystem::path& folder,
                                                  std::string_view name, const PortableOptions& options,
                                                  const OutputOptions& output) {
  portable::requirePortable(name, options);
  const portable::Shader shader = portable::modelShader(model, name, options);
  std::vector<ExportedFile> contents;
  if (!shader.parameters.empty()) contents.push_back({"parameters", std::as_bytes(std::span(shader.parameters))});
  contents.push_back({portable::extensionOf(options.language), std::as_bytes(std::span(shader.source))});
  return writeExport(folder, name, contents, output);
}

}  // namespace minidxnn
