#pragma once

// The two ways to decode a texture into blocks.

#include <functional>
#include <span>

#include "backends/shader/context.hpp"
#include "minidxnn/blocks.hpp"

namespace minidxnn::detail {

struct BlockTarget {
  mdxn_block_output output;  ///< Its format, channels and cutoff.
  GpuImage* image;           ///< With room for each mip from the first that is wanted.
};

/// Makes every block. Unless told to fetch them, it may leave them in the device's memory, or only queue the work.
using BlockWork = std::function<void(bool fetch)>;

/// Runs blocks.hlsl. Empty if no shader reads this texture. The context and the targets must outlast it.
BlockWork shaderBlockWork(shader::Context& context, const Texture& texture, std::span<const BlockTarget> targets,
                          int firstMip);

}  // namespace minidxnn::detail
