#pragma once

// A layer as products of 4 x 4 matrices, which every language has and every GPU likes.

#include "model/portable/code.hpp"

namespace minidxnn::portable {

/// Gives the expression that reads four-vector number `index` of a shader's parameters.
using Fetch = std::function<Expression(const Expression& index)>;

/// A layer's parameters in four-vectors. For each four rows come their biases, and then their weights for each
/// column. Zeros make the rows and the columns multiples of four.
struct TiledLayer {
  /// `weights` go row by row. `biases` may be empty.
  TiledLayer(LayerShape shape, std::span<const float> weights, std::span<const float> biases);

  /// The four-vectors of each four rows.
  int stride() const { return 1 + 4 * columnGroups; }

  int rowGroups;
  int columnGroups;
  std::vector<float> values;
};

/// W x + b in straight code, with the parameters as literals. Inputs and results are four-vectors.
Expressions multiplyLiterally(Code& code, const TiledLayer& layer, const Expressions& inputs);

/// The product of `input` and the four columns that start at four-vector `first`.
Expression fetchedProduct(const Fetch& fetch, const Expression& first, const Expression& input);

}  // namespace minidxnn::portable
