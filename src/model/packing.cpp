#include "minidxnn/packing.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "model/matrix_parts.hpp"
#include "model/packed_matrix.hpp"
#include "support/data_type.hpp"
#include "support/require.hpp"
#include "support/rounding.hpp"

// include/minidxnn/hlsl/mlp/layer_buffers.hlsli follows the same rules, and gives their reasons.

namespace minidxnn {
namespace {

constexpr int kMinLinAlgColumns = 4;
constexpr int kMaxLinAlgColumns = 128;
constexpr int kMaxMatrixSide = 32768;

void requireAlignment(std::string_view what, std::uint32_t alignment, std::uint32_t least) {
  require(std::has_single_bit(alignment) && alignment >= least && alignment <= 65536,
          "the {} alignment is {}, but must be a power of two from {} to 65536", what, alignment, least);
}

const MatrixConverter& requireConverter(const MatrixConverter* converter) {
  require(converter != nullptr,
          "an optimal layout needs the driver's MatrixConverter, or MatrixConverter::emulated() for the C++ fallback");
  return *converter;
}

std::uint32_t shaderBytes(std::string_view what, std::uint64_t bytes) {
  require(bytes <= UINT32_MAX, "{} would take {} bytes, but a shader's buffer holds less than 4 GiB", what, bytes);
  return static_cast<std::uint32_t>(bytes);
}

void requireBytes(std::string_view what, std::size_t size, std::size_t needed) {
  require(size >= needed, "the {} buffer has {} bytes, but {} are needed", what, size, needed);
}

void storeElement(DataType type, float value, std::byte* to) {
  const std::uint16_t bits = toHalf(value);
  std::memcpy(to, byType<const void*>(type, &value, &bits), sizeOf(type));
}

float loadElement(DataType type, const std::byte* from) {
  std::uint16_t bits = 0;
  float value = 0;
  std::memcpy(byType<void*>(type, &value, &bits), from, sizeOf(type));
  return byType(type, value, fromHalf(bits));
}

/// Where an element lies within its matrix; for an optimal layout, within the dense copy that the converter sees.
std::size_t elementOffset(const PackedMatrix& matrix, std::size_t row, std::size_t column) {
  const std::size_t size = sizeOf(matrix.type);
  if (isOptimal(matrix.layout)) return (row * matrix.shape.columns + column) * size;
  return matrix.layout == MatrixLayout::RowMajor ? row * matrix.stride + column * size
                                                 : column * matrix.stride + row * size;
}

/// The bytes that elementOffset counts within.
std::size_t extentOf(const PackedMatrix& matrix) {
  return elementOffset(matrix, matrix.shape.rows - 1, matrix.shape.columns - 1) + sizeOf(matrix.type);
}

void requireFit(const PackedMatrix& matrix, LayerShape shape, std::size_t values, std::size_t bufferSize) {
  requireRange("the number of rows", shape.rows, 1, matrix.shape.rows);
  requireRange("the number of columns", shape.columns, 1, matrix.shape.columns);
  require(values == static_cast<std::size_t>(shape.rows) * shape.columns, "{} values do not make a {} x {} matrix",
          values, shape.rows, shape.columns);
  require(isOptimal(matrix.layout) || extentOf(matrix) <= matrix.size, "the matrix reaches byte {}, but its size is {}",
          extentOf(matrix), matrix.size);
  requireBytes("weight", bufferSize, std::size_t{matrix.offset} + matrix.size);
}

void requireRepresentable(std::string_view what, std::span<const float> values, DataType type) {
  for (const float value : values) {
    require(std::isfinite(value), "{} is {}, which no shader can use", what, value);
    require(type == DataType::Float32 || std::isfinite(fromHalf(toHalf(value))),
            "{} is {}, beyond fp16's range of 65504; pack the model as fp32", what, value);
  }
}

Model unpackModel(const ModelLayout& modelLayout, const BufferLayout& layout, const PackingOptions& options,
                  std::span<const std::byte> weights, std::span<const std::byte> biases,
                  std::span<const std::byte> encoding) {
  const ModelConfig& config = modelLayout.config;
  requireBytes("weight", weights.size(), layout.weightBytes);
  requireBytes("bias", biases.size(), config.bias ? layout.vectorBytes : 0);
  requireBytes("encoding", encoding.size(), layout.encodingBytes);

  Model model(config, std::vector<float>(modelLayout.parameterCount()));
  auto matrix = layout.matrices.begin();
  for (const MatrixPart& part : matrixParts(modelLayout)) {
    const std::size_t columns = part.shape.columns;
    std::vector<float> values(part.shape.rows * columns);
    unpackMatrix(*matrix++, part.shape, weights, values, options.converter);
    for (int row = 0; row < part.shape.rows; ++row) {
      std::copy_n(&values[row * columns], columns, &model.parameters()[part.parameter(modelLayout, row, 0)]);
    }
  }
  for (int layer = 0; layer < model.layerCount(); ++layer) {
    const std::span<float> values = model.biases(layer);
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = loadElement(options.biasType, &biases[layer * layout.vectorStride + i * sizeOf(options.biasType)]);
    }
  }
  std::copy_n(encoding.begin(), layout.encodingBytes, std::as_writable_bytes(model.encodingParameters()).begin());
  return model;
}

}  // namespace

PackedMatrix placeMatrix(LayerShape shape, bool last, const PackingOptions& options) {
  requireRange("the number of rows", shape.rows, 1, kMaxMatrixSide);
  requireRange("the number of columns", shape.columns, 1, kMaxMatrixSide);
  requireEnum("the matrix layout", options.layout, MatrixLayout::OuterProductOptimal);
  requireAlignment("matrix", options.matrixAlignment, 128);
  requireAlignment("stride", options.strideAlignment, 16);

  PackedMatrix matrix{.shape = shape, .type = options.weightType, .layout = options.layout};
  const bool anyRows = last && options.layout == MatrixLayout::MulOptimal;
  const bool tooWide = shape.columns > kMaxLinAlgColumns || (shape.rows > kMaxLinAlgColumns && !anyRows);
  if (isOptimal(matrix.layout) && tooWide) matrix.layout = MatrixLayout::RowMajor;

  std::uint64_t size = 0;
  if (isOptimal(matrix.layout)) {
    matrix.shape = {std::max(shape.rows, kMinLinAlgColumns), std::max(shape.columns, kMinLinAlgColumns)};
    size = requireConverter(options.converter).size(matrix);
  } else {
    const bool byRows = matrix.layout == MatrixLayout::RowMajor;
    const auto line = static_cast<std::uint32_t>((byRows ? shape.columns : shape.rows) * sizeOf(matrix.type));
    matrix.stride = roundUp(line, options.strideAlignment);
    size = std::uint64_t{matrix.stride} * (byRows ? shape.rows : shape.columns);
  }
  matrix.size = shaderBytes("the matrix", roundUp(size, options.matrixAlignment));
  return matrix;
}

void packMatrix(const PackedMatrix& matrix, LayerShape shape, std::span<const float> values,
                std::span<std::byte> buffer, const MatrixConverter* converter) {
  requireFit(matrix, shape, values.size(), buffer.size());
  const std::span<std::byte> bytes = buffer.subspan(matrix.offset, matrix.size);
  std::fill(bytes.begin(), bytes.end(), std::byte{0});
  std::vector<std::byte> dense(isOptimal(matrix.layout) ? extentOf(matrix) : 0);
  std::byte* const first = dense.empty() ? bytes.data() : dense.data();
  for (std::size_t i = 0; i < values.size(); ++i) {
    storeElement(matrix.type, values[i], first + elementOffset(matrix, i / shape.columns, i % shape.columns));
  }
  if (!dense.empty()) requireConverter(converter).toOptimal(matrix, dense, bytes);
}

void unpackMatrix(const PackedMatrix& matrix, LayerShape shape, std::span<const std::byte> buffer,
                  std::span<float> values, const MatrixConverter* converter) {
  requireFit(matrix, shape, values.size(), buffer.size());
  const std::span<const std::byte> bytes = buffer.subspan(matrix.offset, matrix.size);
  std::vector<std::byte> dense(isOptimal(matrix.layout) ? extentOf(matrix) : 0);
  if (!dense.empty()) requireConverter(converter).fromOptimal(matrix, bytes, dense);
  const std::byte* const first = dense.empty() ? bytes.data() : dense.data();
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = loadElement(matrix.type, first + elementOffset(matrix, i / shape.columns, i % shape.columns));
  }
}

BufferLayout::BufferLayout(const ModelConfig& config, const PackingOptions& options) {
  const ModelLayout model(config);
  require(!model.encoding.latents,
          "the model's encoding is the texture codec's quantised grid, which mlp.hlsl does not have");
  requireAlignment("vector", options.vectorAlignment, 64);

  for (const int width : config.hidden) hiddenWidth = std::max(hiddenWidth, width);
  for (const MatrixPart& part : matrixParts(model)) {
    const bool last = model.isLast(part.layer);
    const LayerShape shape{last ? config.outputs : hiddenWidth, part.readsInput ? model.encoding.width : hiddenWidth};
    PackedMatrix& matrix = matrices.emplace_back(placeMatrix(shape, last, options));
    matrix.offset = weightBytes;
    weightBytes = shaderBytes("the weights", std::uint64_t{weightBytes} + matrix.size);
  }
  matrixSize = {matrices[0].size, matrices.size() > 1 ? matrices[secondLayersPart(config)].size : 0};

  const auto slot = [&](int width) {
    return roundUp(static_cast<std::uint32_t>(width * sizeOf(options.biasType)), options.vectorAlignment);
  };
  vectorStride = slot(hiddenWidth);
  vectorBytes = static_cast<std::uint32_t>(config.hidden.size()) * vectorStride + slot(config.outputs);

  for (const GridComponent& grid : model.encoding.grids) {
    gridOffsets.push_back(shaderBytes("the grid", std::uint64_t{sizeof(float)} * grid.offset()));
    for (const GridLevel& level : grid.levels) {
      gridResolutions.push_back(level.resolution);
      gridCells.push_back(level.cells);
    }
  }
  encodingBytes = shaderBytes("the grid", std::uint64_t{sizeof(float)} * model.encoding.parameterCount);
}

PackedModel pack(const Model& model, const PackingOptions& options) {
  PackedModel packed{BufferLayout(model.config(), options)};
  packed.weights.resize(packed.layout.weightBytes);
  packed.biases.resize(model.config().bias ? packed.layout.vectorBytes : 0);
  for (int layer = 0; layer < model.layerCount(); ++layer) {
    const std::span<const float> biases = model.biases(layer);
    requireRepresentable(fmt::format("a weight of layer {}", layer), model.weights(layer), options.weightType);
    requireRepresentable(fmt::format("a bias of layer {}", layer), biases, options.biasType);
    for (std::size_t i = 0; i < biases.size(); ++i) {
      storeElement(options.biasType, biases[i],
                   &packed.biases[layer * packed.layout.vectorStride + i * sizeOf(options.biasType)]);
    }
  }
  const ModelLayout layout(model.config());
  auto matrix = packed.layout.matrices.begin();
  for (const MatrixPart& part : matrixParts(layout)) {
    std::vector<float> values;
    for (int row = 0; row < part.shape.rows; ++row) {
      const auto line = model.parameters().subspan(part.parameter(layout, row, 0), part.shape.columns);
      values.insert(values.end(), line.begin(), line.end());
    }
    packMatrix(*matrix++, part.shape, values, packed.weights, options.converter);
  }
  requireRepresentable("a grid feature", model.encodingParameters(), DataType::Float32);
  const std::span<const std::byte> table = std::as_bytes(model.encodingParameters());
  packed.encoding.assign(table.begin(), table.end());
  return packed;
}

Model unpackGradients(const ModelConfig& config, const PackingOptions& options, std::span<const std::byte> weights,
                      std::span<const std::byte> biases, std::span<const std::byte> encoding) {
  return unpackModel(ModelLayout(config), BufferLayout(config, options), options, weights, biases, encoding);
}

Model unpack(const ModelConfig& config, const PackingOptions& options, std::span<const std::byte> weights,
             std::span<const std::byte> biases, std::span<const std::byte> encoding) {
  const ModelLayout modelLayout(config);
  const BufferLayout layout(config, options);
  Model model = unpackModel(modelLayout, layout, options, weights, biases, encoding);
  auto matrix = layout.matrices.begin();
  for (const MatrixPart& part : matrixParts(modelLayout)) {
    const PackedMatrix& stored = *matrix++;
    if (part.readsInput || part.shape.columns == layout.hiddenWidth) continue;
    std::vector<float> values(static_cast<std::size_t>(part.shape.rows) * layout.hiddenWidth);
    unpackMatrix(stored, {part.shape.rows, layout.hiddenWidth}, weights, values, options.converter);
    for (int i = 0; i < std::ssize(values); ++i) {
      require(i % layout.hiddenWidth < part.shape.columns || values[i] == 0,
              "the units that pad hidden layer {} have been trained, so a model without them would give other outputs; "
              "unpack it with every hidden layer {} wide, or use unpackGradients for gradients",
              part.layer - 1, layout.hiddenWidth);
    }
  }
  return model;
}

}  // namespace minidxnn
