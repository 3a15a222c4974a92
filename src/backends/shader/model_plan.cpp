#include "backends/shader/model_plan.hpp"

#include <algorithm>

#include "backends/shader/paths.hpp"
#include "support/rounding.hpp"

namespace minidxnn::shader {
namespace {

constexpr std::uint32_t kMaxReplicas = 32;
/// Replicas should stay in a GPU's cache.
constexpr std::uint32_t kReplicaBudget = 8 << 20;

/// Empty unless every matrix can take that layout.
Matrices optimalMatrices(Context& context, const ModelConfig& config, DataType type, MatrixLayout layout) {
  // Only the sizes differ between drivers.
  const BufferLayout shapes(
      config,
      {.weightType = type, .layout = MatrixLayout::OuterProductOptimal, .converter = &MatrixConverter::emulated()});
  Matrices matrices;
  for (PackedMatrix matrix : shapes.matrices) {
    if (matrix.layout == MatrixLayout::RowMajor) return {};
    matrix.layout = layout;
    matrix.size = static_cast<std::uint32_t>(roundUp(context.device()->optimalSize(matrix), 128));
    if (matrix.size == 0) return {};
    matrices.append(matrix);
  }
  return matrices;
}

Matrices rowMajorMatrices(const std::vector<PackedMatrix>& shapes, DataType type) {
  Matrices matrices;
  for (const PackedMatrix& matrix : shapes) matrices.append(placeMatrix(matrix.shape, false, {.weightType = type}));
  return matrices;
}

}  // namespace

void Matrices::append(PackedMatrix matrix) {
  matrix.offset = bytes;
  bytes += matrix.size;
  each.push_back(matrix);
}

std::vector<compute::MatrixConversion> conversionsBetween(const Matrices& from, const Matrices& to) {
  std::vector<compute::MatrixConversion> conversions;
  for (std::size_t i = 0; i < std::min(from.each.size(), to.each.size()); ++i) {
    conversions.push_back({from.each[i], to.each[i]});
  }
  return conversions;
}

ModelPlan::ModelPlan(Context& context, ModelLayout modelLayout)
    : layout(std::move(modelLayout)),
      halves(layout.config),
      floats(layout.config, {.weightType = DataType::Float32, .biasType = DataType::Float32}) {
  if (context.path() == compute::MatrixPath::Thread) {
    optimalWeights = optimalMatrices(context, layout.config, DataType::Float16, MatrixLayout::MulOptimal);
  }
  if (!optimalWeights.empty() && trainingPath(context.features(), context.path()) == compute::MatrixPath::Thread) {
    optimalGradients = optimalMatrices(context, layout.config, DataType::Float32, MatrixLayout::OuterProductOptimal);
  }
  // An optimal matrix may be padded, and a conversion keeps the shape.
  const std::vector<PackedMatrix>& shapes = optimalWeights.empty() ? halves.matrices : optimalWeights.each;
  weights = rowMajorMatrices(shapes, DataType::Float16);
  weightGradients = rowMajorMatrices(shapes, DataType::Float32);
}

std::uint32_t ModelPlan::replicaCount() const { return std::clamp(kReplicaBudget / replicaBytes(), 1U, kMaxReplicas); }

std::vector<std::uint32_t> ModelPlan::slots() const {
  std::vector<std::uint32_t> offsets(2 * layout.layerParameterCount);
  for (std::uint32_t index = 0; index < layout.layers.size(); ++index) {
    const LayerLayout& layer = layout.layers[index];
    const PackedMatrix& matrix = weights.each[index];
    const PackedMatrix& gradient = weightGradients.each[index];
    for (int row = 0; row < layer.rows; ++row) {
      for (int column = 0; column < layer.columns; ++column) {
        const std::size_t weight = layer.weights + row * layer.columns + column;
        offsets[2 * weight] = matrix.offset + row * matrix.stride + 2 * column;
        offsets[2 * weight + 1] = gradient.offset + row * gradient.stride + 4 * column;
      }
      if (!layout.config.bias) continue;
      offsets[2 * (layer.biases + row)] = weights.bytes + index * halves.vectorStride + 2 * row;
      offsets[2 * (layer.biases + row) + 1] = weightGradients.bytes + index * floats.vectorStride + 4 * row;
    }
  }
  return offsets;
}

}  // namespace minidxnn::shader
