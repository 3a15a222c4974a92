#include "backends/cuda/batch_parts.hpp"

#include <algorithm>

namespace minidxnn::cuda {
namespace {

template <typename Void>
void advance(Void*& array, std::size_t numbers, DataType type) {
  if (array != nullptr) array = BasicArray<Void>(array, numbers, type, Memory::Device).slice(numbers, 0).data;
}

}  // namespace

PassArguments partOf(const ModelConfig& model, const PassKind& kind, PassArguments whole, std::size_t first,
                     std::size_t count) {
  const std::size_t inputs = first * model.inputs;
  const std::size_t outputs = first * model.outputs;
  advance(whole.inputs, inputs, kind.inputType);
  advance(whole.outputs, outputs, kind.outputType);
  advance(whole.targets, outputs, kind.outputType);
  advance(whole.inputGradients, inputs, kind.inputGradientType);
  advance(whole.secondOrder.inputDirections, inputs, kind.inputDirectionType);
  advance(whole.secondOrder.valueGradients, outputs, kind.valueGradientType);
  advance(whole.secondOrder.outputDirections, outputs, kind.outputDirectionType);
  whole.batch = static_cast<unsigned>(std::min(count, whole.batch - first));
  whole.continues = first > 0;
  return whole;
}

}  // namespace minidxnn::cuda
