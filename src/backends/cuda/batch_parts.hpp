#pragma once

// A batch whose working memory would be too large is taken in parts.

#include "backends/cuda/kernel_plan.hpp"
#include "support/rounding.hpp"

namespace minidxnn::cuda {

/// The bytes that a part may take for its records, its boundaries or its notes, unless one block's need more. Each part
/// costs a few launches and a round of partial sums, so a larger GPU takes larger ones.
constexpr std::size_t partBudget(int multiprocessors) { return (std::size_t{8} << 20) * multiprocessors; }

/// How many of `count` things, at `cost` each, go to each of the fewest equal parts that `budget` allows.
constexpr std::size_t evenPart(std::size_t count, std::size_t cost, std::size_t budget) {
  return divideUp(count, divideUp(count * cost, budget));
}

/// The same call on at most `count` of its samples.
PassArguments partOf(const ModelConfig& model, const PassKind& kind, PassArguments whole, std::size_t first,
                     std::size_t count);

/// Calls visit(part) for each run of `samples`, which must keep the arrays as aligned as they are.
template <typename Visit>
void forEachPart(const ModelConfig& model, const PassKind& kind, const PassArguments& whole, std::size_t samples,
                 Visit visit) {
  for (std::size_t first = 0; first < whole.batch; first += samples) visit(partOf(model, kind, whole, first, samples));
}

}  // namespace minidxnn::cuda
