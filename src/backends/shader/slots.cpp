#include "backends/shader/slots.hpp"

#include <algorithm>
#include <cstring>
#include <functional>

#include "minidxnn/error.hpp"
#include "model/matrix_parts.hpp"

namespace minidxnn::shader {
namespace {

/// The offset of a matrix's weight in a row and column.
using WeightPlace = std::function<std::uint32_t(std::size_t, int, int)>;

std::vector<std::uint32_t> slotsOf(const ModelLayout& model, const WeightPlace& place, std::uint32_t biasOffset,
                                   std::uint32_t biasStride, DataType type) {
  std::vector<std::uint32_t> slots(model.layerParameterCount);
  const std::vector<MatrixPart> parts = matrixParts(model);
  for (std::size_t matrix = 0; matrix < parts.size(); ++matrix) {
    for (int row = 0; row < parts[matrix].shape.rows; ++row) {
      for (int column = 0; column < parts[matrix].shape.columns; ++column) {
        slots[parts[matrix].parameter(model, row, column)] = place(matrix, row, column);
      }
    }
  }
  for (std::size_t index = 0; index < model.layers.size() && model.config.bias; ++index) {
    const LayerLayout& layer = model.layers[index];
    for (int row = 0; row < layer.rows; ++row) {
      slots[layer.biases + row] = static_cast<std::uint32_t>(biasOffset + index * biasStride + row * sizeOf(type));
    }
  }
  return slots;
}

std::uint32_t rowMajorOffset(const PackedMatrix& matrix, int row, int column) {
  return static_cast<std::uint32_t>(matrix.offset + row * matrix.stride + column * sizeOf(matrix.type));
}

/// For each optimal matrix, the offsets of its elements, row by row. The driver converts only between matrices of one
/// type, so it could not take the fp32 sums of fp16 replicas; instead it converts, once, a matrix of labels.
std::vector<std::vector<std::uint32_t>> learnOffsets(Context& context, const Matrices& optimal) {
  // A label is the top two bytes of a number. From the first on, 128 x 128 of them are ordinary numbers in both types.
  constexpr std::uint16_t kFirstLabel = 0x2000;
  const std::size_t size = sizeOf(optimal.each[0].type);
  const Matrices linear = rowMajorLike(optimal.each);
  std::vector<std::byte> bytes(linear.bytes);
  for (const PackedMatrix& matrix : linear.each) {
    std::uint16_t label = kFirstLabel;
    for (int row = 0; row < matrix.shape.rows; ++row) {
      for (int column = 0; column < matrix.shape.columns; ++column, ++label) {
        std::memcpy(&bytes[rowMajorOffset(matrix, row, column) + size - 2], &label, 2);
      }
    }
  }
  const SharedBuffer from = context.bufferOf(bytes);
  const SharedBuffer to = context.zeroedBuffer(optimal.bytes);
  context.device()->convert(*from, *to, conversionsBetween(linear, optimal));
  bytes.resize(optimal.bytes);
  context.device()->download(*to, 0, bytes);

  std::vector<std::vector<std::uint32_t>> offsets;
  for (const PackedMatrix& matrix : optimal.each) {
    std::vector<std::uint32_t>& found = offsets.emplace_back(matrix.shape.rows * matrix.shape.columns, UINT32_MAX);
    std::size_t labels = 0;
    for (std::size_t offset = matrix.offset; offset < matrix.offset + matrix.size; offset += size) {
      std::uint16_t label = 0;
      std::memcpy(&label, &bytes[offset + size - 2], 2);
      const std::size_t element = std::size_t{label} - kFirstLabel;
      if (element >= found.size()) continue;
      found[element] = static_cast<std::uint32_t>(offset);
      ++labels;
    }
    if (labels != found.size() || std::ranges::count(found, UINT32_MAX) > 0) {
      throw DeviceError("this driver's layout for outer products does not hold each element once; take another path");
    }
  }
  return offsets;
}

}  // namespace

std::vector<std::uint32_t> weightSlots(const ModelPlan& plan) {
  return slotsOf(
      plan.layout,
      [&](std::size_t index, int row, int column) { return rowMajorOffset(plan.weights.each[index], row, column); },
      plan.weights.bytes, plan.buffers.vectorStride, DataType::Float16);
}

std::vector<std::uint32_t> gradientSlots(Context& context, const ModelPlan& plan) {
  std::vector<std::vector<std::uint32_t>> learnt;
  if (plan.backwardPath == compute::MatrixPath::Thread) learnt = learnOffsets(context, plan.gradients);
  const auto place = [&](std::size_t index, int row, int column) {
    const PackedMatrix& matrix = plan.gradients.each[index];
    return learnt.empty() ? rowMajorOffset(matrix, row, column) : learnt[index][row * matrix.shape.columns + column];
  };
  std::vector<std::uint32_t> slots =
      slotsOf(plan.layout, place, plan.gradients.bytes, plan.biasGradientStride, plan.gradientType);
  for (std::uint32_t& slot : slots) slot = plan.gradientOffset(slot);
  return slots;
}

}  // namespace minidxnn::shader
