#pragma once

#include "model/layout.hpp"
#include "model/portable/layers.hpp"

namespace minidxnn::portable {

/// The scalars that the first layer reads. An encoding's tables are appended to `parameters`, where the code will
/// `fetch` them.
Expressions encode(Code& code, const EncodingLayout& layout, std::span<const float> tables, const Expressions& inputs,
                   std::vector<float>& parameters, const Fetch& fetch);

}  // namespace minidxnn::portable
