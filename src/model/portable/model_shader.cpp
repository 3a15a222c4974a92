#include "model/portable/model_shader.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "model/formulas.hpp"
#include "model/portable/encodings.hpp"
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

Expression activated(const ModelLayout& layout, std::size_t layer, const Expression& sum) {
  return formulas::activate(formulas::kindOf(layout.activation(layer)), sum, Expression(layout.frequency(layer)));
}

TiledLayer tiled(const Model& model, std::size_t layer) {
  const int index = static_cast<int>(layer);
  return {model.layerShape(index), model.weights(index), model.biases(index)};
}

Expressions literalLayers(Code& code, const Model& model, const ModelLayout& layout, Expressions values) {
  for (Expression& value : values) value = code.let("x", value);
  for (std::size_t layer = 0; layer < layout.layers.size(); ++layer) {
    values = multiplyLiterally(code, tiled(model, layer), values);
    for (Expression& value : values) value = code.let("x", activated(layout, layer, value));
  }
  return values;
}

Expressions fetchedLayers(Code& code, const Model& model, const ModelLayout& layout, const Expressions& inputs,
                          std::vector<float>& parameters, const Fetch& fetch) {
  int widest = layout.encoding.width;
  for (const LayerLayout& layer : layout.layers) widest = std::max(widest, layer.rows);
  Expression from = code.array("x", Type::Float4, divideUp(widest, 4));
  Expression to = code.array("x", Type::Float4, divideUp(widest, 4));
  for (int i = 0; i < std::ssize(inputs); ++i) code.assign(from.at(integer(i), Type::Float4), inputs[i]);

  for (std::size_t layer = 0; layer < layout.layers.size(); ++layer, std::swap(from, to)) {
    const TiledLayer tiles = tiled(model, layer);
    const Expression start = integer(std::ssize(parameters) / 4);
    parameters.insert(parameters.end(), tiles.values.begin(), tiles.values.end());
    code.loop("row", tiles.rowGroups, [&](const Expression& row) {
      const Expression biases = code.let("biases", start + row * integer(tiles.stride()));
      const Expression sum = code.variable("sum", fetch(biases));
      code.loop("column", tiles.columnGroups, [&](const Expression& column) {
        const Expression first = code.let("first", biases + integer(1) + integer(4) * column);
        code.assign(sum, sum + fetchedProduct(fetch, first, from.at(column, Type::Float4)));
      });
      code.assign(to.at(row, Type::Float4), activated(layout, layer, sum));
    });
  }
  Expressions outputs;
  for (int i = 0; i < divideUp(layout.config.outputs, 4); ++i) outputs.push_back(from.at(integer(i), Type::Float4));
  return outputs;
}

/// Up to four values are a vector, and more are an array.
Parameter listOf(const char* name, int count, bool output) {
  return count <= 4 ? Parameter{floatType(count), name} : Parameter{Type::Float, name, count, output};
}

Expressions elementsOf(const Parameter& list, int count) {
  if (count <= 4) return count == 1 ? Expressions{list.value()} : scalarsOf({list.value()}, count);
  Expressions elements;
  for (int i = 0; i < count; ++i) elements.push_back(list.value().at(integer(i), Type::Float));
  return elements;
}

/// Writes evaluate_NAME, and returns the parameters that it reads through fetch_NAME.
std::vector<float> writeEvaluation(Code& code, const Model& model, std::string_view name, bool inSource) {
  const ModelLayout layout(model.config());
  const int outputCount = layout.config.outputs;
  const Parameter texture{Type::Texture, "parameters"};
  const Parameter inputs = listOf("inputs", layout.config.inputs, false);
  const Parameter outputs = listOf("outputs", outputCount, true);
  std::vector<Parameter> signature{inputs};
  if (!inSource) signature.insert(signature.begin(), texture);
  if (outputs.output) signature.push_back(outputs);

  const Fetch fetch = [&](const Expression& index) {
    return call(Type::Float4, fmt::format("fetch_{}", name),
                inSource ? Expressions{index} : Expressions{texture.value(), index});
  };
  std::vector<float> parameters;
  const std::optional<Type> result = outputs.output ? std::nullopt : std::optional(outputs.type);
  code.function(fmt::format("evaluate_{}", name), result, signature, [&]() -> std::optional<Expression> {
    const Expressions encoded = inFours(encode(code, layout.encoding, model.encodingParameters(),
                                               elementsOf(inputs, layout.config.inputs), parameters, fetch)
                                            .values);
    const Expressions fours = inSource ? literalLayers(code, model, layout, encoded)
                                       : fetchedLayers(code, model, layout, encoded, parameters, fetch);
    if (result) return fours[0][std::string_view("xyzw").substr(0, outputCount)];
    const Expressions targets = elementsOf(outputs, outputCount);
    const Expressions values = scalarsOf(fours, outputCount);
    for (int i = 0; i < outputCount; ++i) code.assign(targets[i], values[i]);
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
  requireRange("the language", static_cast<int>(options.language), 0, static_cast<int>(ShaderLanguage::HlslPlain));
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
  std::vector<float> parameters = writeEvaluation(evaluation, model, name, inSource);

  Code head(options.language);
  head.comment(fmt::format("The network \"{0}\", written by minidxnn. Call evaluate_{0}.", name));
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
