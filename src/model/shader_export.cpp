#include "model/shader_export.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "model/hlsl_encoding.hpp"
#include "model/layout.hpp"
#include "model/shader_activations.hpp"
#include "support/digest.hpp"
#include "support/files.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace minidxnn {
namespace {

/// The namespace's suffix keeps any name clear of keywords and intrinsics, such as `texture` and `noise`.
constexpr std::string_view kShaderTemplate =
    R"(// The network "{name}", written by minidxnn. Compile with -enable-16bit-types.
//
// Upload each file as it is, and pass it to {name}_model::evaluate as a ByteAddressBuffer:
{files}
{code})";

constexpr std::string_view kCodeTemplate = R"(#include <minidxnn/hlsl/mlp.hlsl>

namespace {name}_model {{

static const int kInputs = {inputs};
static const int kOutputs = {outputs};
static const uint kWeightBytes = {weightBytes};
static const uint kBiasBytes = {biasBytes};
static const uint kEncodingBytes = {encodingBytes};

using Input = {input};
using Output = {output};
using Network = {network};
{encodingType}
inline Output evaluate(Input input, ByteAddressBuffer weights{buffers}) {{
{setUp}  Output output;
  mininn::forward(output, {encoded}, network);
  return output;
}}

// The same, with the gradient of dot(factors, output) with respect to the input. `factors` is like the output. As a
// template, it costs nothing to compile unless it is called.
template <typename Factors>
Output differentiate(Input input, Factors factors, MININN_OUT(Input) gradient, ByteAddressBuffer weights{buffers}) {{
{setUp}  Output output;
  gradient = mininn::forwardWithGradient(output, input, factors, {encoder}network);
  return output;
}}

}}  // namespace {name}_model
)";

bool isIdentifier(std::string_view name) {
  constexpr std::string_view kAllowed = "0123456789_ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
  return !name.empty() && (name[0] < '0' || name[0] > '9') &&
         name.find_first_not_of(kAllowed) == std::string_view::npos;
}

std::string floatVector(int size) {
  return fmt::format("{}<float, {}>", size <= 4 ? "vector" : "mininn::LongVector", size);
}

std::string componentType(DataType type) { return fmt::format("dx::linalg::ComponentType::F{}", 8 * sizeOf(type)); }

/// The statements before running the network.
std::string setUpStatements(const ModelLayout& model, const BufferLayout& layout) {
  const ModelConfig& config = model.config;
  std::string text = fmt::format("  Network network;\n  network.setWeightData(weights, uint2({}, {}));\n",
                                 layout.matrixSize[0], layout.matrixSize[1]);
  if (config.bias) text += "  network.setBiasData(biases);\n";
  for (const ShaderActivation& activation : {hiddenShaderActivation(config), outputShaderActivation(config)}) {
    for (const std::string& statement : activation.statements) text += fmt::format("  {}\n", statement);
  }
  if (model.encoding.isIdentity()) return text;
  const HlslEncoding encoding(model.encoding);
  text += "  Encoding encoder;\n";
  for (const std::string& statement : encoding.forEachTable("setTable", "encoding", 0))
    text += fmt::format("  {}\n", statement);
  for (const std::string& statement : encoding.setUp) text += fmt::format("  {}\n", statement);
  return text;
}

std::string shaderSource(const ModelLayout& model, const PackedModel& packed, std::span<const ExportedFile> buffers,
                         std::string_view name, const PackingOptions& options) {
  const ModelConfig& config = model.config;
  std::string files;
  for (const ExportedFile& buffer : buffers) {
    files += fmt::format("//   {}.{}, {} bytes\n", name, buffer.extension, buffer.bytes.size());
  }
  std::string parameters;
  for (const ExportedFile& buffer : buffers.subspan(1)) {
    parameters += fmt::format(", ByteAddressBuffer {}", buffer.extension);
  }
  const std::string encoding = model.encoding.isIdentity() ? "" : HlslEncoding(model.encoding).type;
  using fmt::arg;
  const std::string code =
      fmt::format(fmt::runtime(kCodeTemplate), arg("name", name), arg("inputs", config.inputs),
                  arg("outputs", config.outputs), arg("weightBytes", packed.weights.size()),
                  arg("biasBytes", packed.biases.size()), arg("encodingBytes", packed.encoding.size()),
                  arg("input", floatVector(config.inputs)), arg("output", floatVector(config.outputs)),
                  arg("network", hlslDescriptor(config, options, hlslLayout(options.layout))),
                  arg("encodingType", encoding.empty() ? "" : fmt::format("using Encoding = {};\n", encoding)),
                  arg("buffers", parameters), arg("setUp", setUpStatements(model, packed.layout)),
                  arg("encoded", encoding.empty() ? "input" : "encoder.forward(input)"),
                  arg("encoder", encoding.empty() ? "" : "encoder, "));
  return fmt::format(fmt::runtime(kShaderTemplate), arg("name", name), arg("files", files),
                     arg("code", withIncludeGuard("MODEL", name, code)));
}

/// fp16's finest step is 2^-24, so it would keep fewer than five bits of every weight in such a layer.
void requireWithinReachOfHalves(const Model& model) {
  for (int layer = 0; layer < model.layerCount(); ++layer) {
    float largest = 0;
    for (const float weight : model.weights(layer)) largest = std::max(largest, std::abs(weight));
    require(largest == 0 || largest >= 0x1p-20F,
            "layer {} has no weight larger than {}, which is too small for fp16; export the model as fp32", layer,
            largest);
  }
  for (const float feature : model.encodingParameters()) {
    require(!std::isfinite(feature) || std::abs(feature) <= 65504,
            "a grid feature is {}, beyond fp16's range of 65504; export the model as fp32", feature);
  }
}

/// The shaders' languages. In each, // starts a comment.
constexpr std::array<std::string_view, 3> kCodeExtensions{"hlsl", "glsl", "wgsl"};

}  // namespace

std::string withIncludeGuard(std::string_view kind, std::string_view name, std::string_view code) {
  return fmt::format(R"(#ifndef MINIDXNN_{0}_{1}
#define MINIDXNN_{0}_{1} 0x{2}

{3}
#elif MINIDXNN_{0}_{1} != 0x{2}
#error "another export is also named {1}; export one of them with --name"
#endif
)",
                     kind, name, digestOf(bytesOf(code)).substr(0, 7), code);
}

std::string hlslLayout(MatrixLayout layout) {
  constexpr std::array kNames{"RowMajor", "ColMajor", "MulOptimal", "OuterProductOptimal"};
  return fmt::format("dx::linalg::MatrixLayout::{}", kNames.at(static_cast<std::size_t>(layout)));
}

std::string hlslDescriptor(const ModelConfig& config, const PackingOptions& options, std::string_view layout) {
  const std::string weightType = componentType(options.weightType);
  const int widest = config.hidden.empty() ? 0 : *std::max_element(config.hidden.begin(), config.hidden.end());
  return fmt::format(
      "mininn::InferenceLayerDataRef{}<\n    {}, {}, {}, {},\n    {},\n"
      "    {}, {}, {},\n    {}, {}, {}{}>",
      config.bias ? "" : "NoBias", config.hidden.size() + 1, widest, weightType, layout,
      config.bias ? componentType(options.biasType) + ", " + weightType : weightType,
      hiddenShaderActivation(config).type, outputShaderActivation(config).type, weightType, options.matrixAlignment,
      options.strideAlignment, options.vectorAlignment,
      config.skipLayer > 0 ? fmt::format(", {}", config.skipLayer) : "");
}

void requireExportable(std::string_view name, const PackingOptions& options) {
  require(isIdentifier(name),
          "the name \"{}\" must be ASCII letters, digits and underscores, and not start with a digit", name);
  require(options.layout == MatrixLayout::RowMajor || options.layout == MatrixLayout::ColumnMajor,
          "an optimal layout differs from driver to driver, so it cannot be exported; use row- or column-major");
}

std::vector<std::filesystem::path> writeExport(const std::filesystem::path& folder, std::string_view name,
                                               std::span<const ExportedFile> contents, const OutputOptions& output) {
  makeFolder(folder);
  std::vector<std::filesystem::path> files;
  std::vector<OutputFile> outputs;
  std::vector<std::string> code;
  code.reserve(contents.size());
  for (const ExportedFile& content : contents) {
    std::span<const std::byte> bytes = content.bytes;
    if (std::count(kCodeExtensions.begin(), kCodeExtensions.end(), content.extension) > 0) {
      bytes = bytesOf(code.emplace_back(fmt::format("{}// {}\n", charactersOf(bytes), kOutputStamp)));
    }
    outputs.push_back({files.emplace_back(folder / fmt::format("{}.{}", name, content.extension)), bytes});
  }
  writeOutputs(outputs, OutputKind::Export, output);
  return files;
}

std::vector<std::filesystem::path> exportShader(const Model& model, const std::filesystem::path& folder,
                                                std::string_view name, const PackingOptions& options,
                                                const OutputOptions& output) {
  requireExportable(name, options);
  if (options.weightType == DataType::Float16) requireWithinReachOfHalves(model);
  const PackedModel packed = pack(model, options);
  std::vector<ExportedFile> contents{{"weights", packed.weights}};
  if (!packed.biases.empty()) contents.push_back({"biases", packed.biases});
  if (!packed.encoding.empty()) contents.push_back({"encoding", packed.encoding});
  const std::string source = shaderSource(ModelLayout(model.config()), packed, contents, name, options);
  contents.push_back({"hlsl", bytesOf(source)});
  return writeExport(folder, name, contents, output);
}

}  // namespace minidxnn
