#include "model/bin_file.hpp"

#include <algorithm>
#include <array>

#include "model/formulas.hpp"
#include "model/layout.hpp"
#include "model/model_file.hpp"
#include "support/files.hpp"
#include "support/output.hpp"
#include "support/require.hpp"

namespace minidxnn {
namespace {

/// In the order of their numbers in a file.
constexpr std::array kBinActivations{Activation::Identity, Activation::Sigmoid, Activation::Tanh, Activation::Relu,
                                     Activation::LeakyRelu};

struct BinHeader {
  std::int32_t hiddenLayers = 0;
  std::int32_t width = 0;
  std::int32_t activation = 0;

  bool valid() const {
    return hiddenLayers >= 1 && hiddenLayers <= kMaxHiddenLayers && width >= 1 && width <= kMaxWidth &&
           activation >= 0 && activation < std::ssize(kBinActivations);
  }

  ModelConfig config(int outputs) const {
    return {.inputs = 2,
            .hidden = std::vector<int>(hiddenLayers, width),
            .outputs = outputs,
            .hiddenActivation = kBinActivations.at(activation),
            .outputActivation = Activation::Sigmoid};
  }

  std::uint64_t fileSize(int outputs) const {
    return sizeof(BinHeader) + sizeof(float) * ModelLayout(config(outputs)).parameterCount();
  }
};

BinHeader readHeader(InputFile& file) {
  BinHeader header;
  file.read(std::as_writable_bytes(std::span(&header, 1)));
  return header;
}

/// The format implies two outputs and ignores trailing bytes, but MiniDXNN's later trainer writes other shapes under
/// the same header. Only the exact size tells those apart, and reading one as two outputs would give nonsense.
int outputsOf(const std::filesystem::path& path, const BinHeader& header, std::uint64_t size) {
  for (const int outputs : {3, 4}) {
    if (size == header.fileSize(outputs)) return outputs;
  }
  if (size == header.fileSize(1)) {
    throwFileError(
        path,
        "is truncated, or has one output, which a .bin file cannot record; copy it again, or train it with 2 outputs");
  }
  const std::uint64_t columnSize = sizeof(float) * header.width;
  for (const int outputs : {4, 3, 2, 1}) {
    const std::uint64_t plain = header.fileSize(outputs);
    if (size <= std::max(plain, header.fileSize(2)) || (size - plain) % columnSize != 0) continue;
    if (const std::uint64_t inputs = 2 + (size - plain) / columnSize; inputs <= kMaxWidth) {
      throwFileError(path, fmt::format("has the size of a network with {} inputs and {} outputs, whose encoding a .bin "
                                       "file does not record; train it with 2 inputs",
                                       inputs, outputs));
    }
  }
  for (int outputs = 5; outputs <= 16; ++outputs) {
    if (size == header.fileSize(outputs)) return outputs;
  }
  return 2;
}

Model withoutZeroBiases(Model model) {
  std::vector<float> weights;
  for (int layer = 0; layer < model.layerCount(); ++layer) {
    const std::span<const float> biases = model.biases(layer);
    if (std::any_of(biases.begin(), biases.end(), [](float bias) { return bias != 0; })) return model;
    const std::span<const float> layerWeights = model.weights(layer);
    weights.insert(weights.end(), layerWeights.begin(), layerWeights.end());
  }
  ModelConfig config = model.config();
  config.bias = false;
  return {std::move(config), std::move(weights)};
}

BinHeader headerFor(const ModelConfig& config) {
  const auto need = [](bool holds, std::string_view what) {
    require(holds, "a .bin file holds only models with {}; save this one as .mdxn", what);
  };
  need(std::holds_alternative<NoEncoding>(config.encoding), "no encoding");
  need(config.inputs == 2 && config.outputs == 2, "2 inputs and 2 outputs");
  need(!config.hidden.empty(), "at least one hidden layer");
  need(std::count(config.hidden.begin(), config.hidden.end(), config.hidden[0]) == std::ssize(config.hidden),
       "hidden layers of one width");
  need(config.outputActivation == Activation::Sigmoid, "a sigmoid output");
  need(config.skipLayer == 0, "no skip connection");
  need(!config.hiddenParameter || *config.hiddenParameter == formulas::defaultParameter<float>(formulas::kLeakyRelu) ||
           config.hiddenActivation != Activation::LeakyRelu,
       "a leaky ReLU's usual slope");
  const auto activation = std::find(kBinActivations.begin(), kBinActivations.end(), config.hiddenActivation);
  need(activation != kBinActivations.end(), "identity, sigmoid, tanh, ReLU or leaky ReLU in the hidden layers");
  return {static_cast<std::int32_t>(config.hidden.size()), config.hidden[0],
          static_cast<std::int32_t>(activation - kBinActivations.begin())};
}

}  // namespace

bool hasBinExtension(const std::filesystem::path& path) { return suffixOf(path) == ".bin"; }

bool isBinModel(const std::filesystem::path& path) {
  InputFile file(path);
  if (file.size() < sizeof(BinHeader)) return hasBinExtension(path);
  const BinHeader header = readHeader(file);
  // A .mdxn file has the upper half of a 64-bit length there, and then JSON.
  const bool likeMdxn = header.width == 0 && (header.activation & 0xFF) == '{';
  return header.valid() || (hasBinExtension(path) && !likeMdxn);
}

Model readBinModel(const std::filesystem::path& path) {
  InputFile file(path);
  if (file.size() < sizeof(BinHeader)) {
    throwFileError(path, fmt::format("has only {} bytes: it is truncated, or not a model", file.size()));
  }
  const BinHeader header = readHeader(file);
  if (!header.valid()) {
    throwFileError(path, fmt::format("is not a model in MiniDXNN's .bin format: read as one, it gives {} hidden layers "
                                     "(1 to {} are allowed) of width {} (1 to {}) with activation {} (0 to {})",
                                     header.hiddenLayers, kMaxHiddenLayers, header.width, kMaxWidth, header.activation,
                                     kBinActivations.size() - 1));
  }
  const int outputs = outputsOf(path, header, file.size());
  const std::uint64_t needed = header.fileSize(outputs);
  if (file.size() < needed) {
    throwFileError(path, fmt::format("is truncated: {} hidden layers of width {} need {} bytes, but it has {}; copy or "
                                     "export it again",
                                     header.hiddenLayers, header.width, needed, file.size()));
  }
  std::vector<float> parameters((needed - sizeof(BinHeader)) / sizeof(float));
  file.read(std::as_writable_bytes(std::span(parameters)));
  if (!allFinite(parameters)) throwFileError(path, "holds infinity or NaN");
  return withoutZeroBiases({header.config(outputs), std::move(parameters)});
}

void writeBinModel(const std::filesystem::path& path, const Model& model, const OutputOptions& output) {
  const BinHeader header = headerFor(model.config());
  require(allFinite(model.parameters()), "the model holds infinity or NaN, so it cannot be saved");
  const std::vector<float> zeros(kMaxWidth);
  std::vector<std::span<const std::byte>> pieces{std::as_bytes(std::span(&header, 1))};
  for (int layer = 0; layer < model.layerCount(); ++layer) {
    pieces.push_back(std::as_bytes(model.weights(layer)));
    pieces.push_back(std::as_bytes(model.config().bias ? model.biases(layer)
                                                       : std::span(zeros).first(model.layerShape(layer).rows)));
  }
  writeOutputPieces(path, OutputKind::BinModel, pieces, output);
}

}  // namespace minidxnn
