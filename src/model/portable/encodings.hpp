#pragma once

#include <functional>

#include "model/layout.hpp"
#include "model/portable/layers.hpp"

namespace minidxnn::portable {

struct Encoded {
  Expressions values;  ///< The scalars that the first layer reads.
  /// Writes the code for the inputs' gradients, from named scalars that hold the values'. It must be called within the
  /// same function, while the arguments of encode() live.
  std::function<Expressions(const Expressions& gradients)> inputGradients;
};

/// An encoding's tables are appended to `parameters`, where the code will `fetch` them.
Encoded encode(Code& code, const EncodingLayout& layout, std::span<const float> tables, const Expressions& inputs,
               std::vector<float>& parameters, const Fetch& fetch);

}  // namespace minidxnn::portable
