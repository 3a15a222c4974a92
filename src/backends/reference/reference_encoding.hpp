#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "model/layout.hpp"

namespace minidxnn::reference {

/// The encoding of one sample, with its first derivatives.
struct Encoded {
  /// One parameter's share of a value: values[column] includes weight * parameters[parameter].
  struct Term {
    int column;
    std::size_t parameter;  ///< Among the encoding's.
    double weight;
  };

  std::vector<double> values;
  std::vector<Term> terms;
  std::vector<double> inputSlopes;  ///< d values[column] / d input[i], at column * inputs + i.
};

Encoded encode(const EncodingLayout& layout, std::span<const double> parameters, std::span<const double> input);

/// The same for the encoding's derivative along `direction`, which has the input's shape. So its `inputSlopes` are
/// second derivatives of the encoding.
Encoded encodeTangent(const EncodingLayout& layout, std::span<const double> parameters, std::span<const double> input,
                      std::span<const double> direction);

}  // namespace minidxnn::reference
