#include "model/portable/layers.hpp"

#include <algorithm>

#include "support/rounding.hpp"

namespace minidxnn::portable {

TiledLayer::TiledLayer(LayerShape shape, std::span<const float> weights, std::span<const float> biases)
    : rowGroups(divideUp(shape.rows, 4)),
      columnGroups(divideUp(shape.columns, 4)),
      values(std::size_t{4} * rowGroups * stride()) {
  for (int row = 0; row < shape.rows; ++row) {
    float* first = &values[4 * (row / 4) * stride() + row % 4];
    if (!biases.empty()) *first = biases[row];
    for (int column = 0; column < shape.columns; ++column)
      first[4 + 4 * column] = weights[row * shape.columns + column];
  }
}

Expressions multiplyLiterally(Code& code, const TiledLayer& layer, const Expressions& inputs) {
  Expressions sums;
  for (int group = 0; group < layer.rowGroups; ++group) {
    const std::span<const float> values = std::span(layer.values).subspan(4 * group * layer.stride());
    const Expression sum = code.variable("sum", literal(values.first(4)));
    for (int input = 0; input < layer.columnGroups; ++input) {
      const std::span<const float> tile = values.subspan(4 + 16 * input, 16);
      if (std::all_of(tile.begin(), tile.end(), [](float weight) { return weight == 0; })) continue;
      // Godot builds a matrix from vectors only.
      const Expression matrix = construct(Type::Matrix, inFours(Expressions(tile.begin(), tile.end())));
      code.assign(sum, sum + combine(matrix, inputs[input]));
    }
    sums.push_back(sum);
  }
  return sums;
}

Expression fetchedProduct(const Fetch& fetch, const Expression& first, const Expression& input) {
  const Expressions columns{fetch(first), fetch(first + integer(1)), fetch(first + integer(2)),
                            fetch(first + integer(3))};
  return combine(construct(Type::Matrix, columns), input);
}

}  // namespace minidxnn::portable
