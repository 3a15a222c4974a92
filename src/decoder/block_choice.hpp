#pragma once

#include "minidxnn/decoder.h"

namespace minidxnn::decoder {

/// Whether a float map has a value that halves cannot hold. An outlier, such as a sun, counts if the largest mip that
/// was loaded has it.
bool outgrowsHalves(const mdxn_texture& texture, const mdxn_map& map);

/// Whether a map of data says all in its first channel: it is grey, though perhaps saved as RGB or with a solid alpha.
bool isGreyData(const mdxn_texture& texture, const mdxn_map& map);

}  // namespace minidxnn::decoder
