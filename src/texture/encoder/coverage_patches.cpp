#include "texture/encoder/coverage_patches.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace minidxnn::encoder {

void CoveragePatches::see(std::uint32_t place, int bit, float wanted, float decoded) {
  const bool passes = wanted >= cutoff_;
  wanted_ += passes ? 1 : 0;
  if (passes == (decoded >= cutoff_)) return;
  surplus_ += passes ? -1 : 1;
  Patch& patch = (passes ? missing_ : extra_)[place];
  patch = {place, patch.mask | std::uint64_t{1} << bit, patch.value + wanted};
}

std::vector<Patch> CoveragePatches::choose(std::size_t most, bool wholeSamples) const {
  constexpr double kTolerance = 0.08;
  std::vector<Patch> patches;
  for (const auto& [place, patch] : surplus_ < 0 ? missing_ : extra_) patches.push_back(patch);
  std::stable_sort(patches.begin(), patches.end(),
                   [](const Patch& a, const Patch& b) { return std::popcount(a.mask) > std::popcount(b.mask); });
  std::size_t count = 0;
  for (double off = std::abs(surplus_); off > kTolerance * wanted_ && count < most; ++count) {
    Patch& patch = patches[count];
    const int texels = std::popcount(patch.mask);
    patch.value /= static_cast<float>(texels);
    if (wholeSamples) patch.value = std::round(patch.value);
    off -= texels;
  }
  patches.resize(count);
  return patches;
}

}  // namespace minidxnn::encoder
