// Highway includes this file once for each instruction set, as it does kernels.cpp.

#include "backends/cpu/target_blocks.hpp"

#include <algorithm>
#include <cstring>

#include "backends/cpu/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/target_blocks.cpp"
#include <hwy/foreach_target.h>
// The rest must follow it.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace minidxnn::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using namespace tiled;

using Channels = std::uint8_t[4][kBlockTexels];

void separate(const SampleBlock& block, Channels& channels) {
  const hn::CappedTag<std::uint8_t, kBlockWidth> tag;
  for (int y = 0; y < kBlockHeight; ++y) {
    const std::uint8_t* row = block.first + std::min(y, block.rows - 1) * block.pitch;
    std::uint8_t padded[4 * kBlockWidth];
    if (block.columns < kBlockWidth) {
      for (int x = 0; x < kBlockWidth; ++x)
        std::copy_n(row + std::min(x, block.columns - 1) * block.channels, block.channels, padded + x * block.channels);
      row = padded;
    }
    for (std::size_t x = 0; x < kBlockWidth; x += hn::Lanes(tag)) {
      auto a = hn::Zero(tag), b = a, c = a, d = a;
      if (block.channels == 1) a = hn::LoadU(tag, row + x);
      if (block.channels == 2) hn::LoadInterleaved2(tag, row + 2 * x, a, b);
      if (block.channels == 3) hn::LoadInterleaved3(tag, row + 3 * x, a, b, c);
      if (block.channels == 4) hn::LoadInterleaved4(tag, row + 4 * x, a, b, c, d);
      hn::StoreU(a, tag, channels[0] + y * kBlockWidth + x);
      hn::StoreU(b, tag, channels[1] + y * kBlockWidth + x);
      hn::StoreU(c, tag, channels[2] + y * kBlockWidth + x);
      hn::StoreU(d, tag, channels[3] + y * kBlockWidth + x);
    }
  }
}

void widen(const SampleBlock& block, const std::array<Widening, 4>& channels) {
  alignas(64) Channels samples;
  separate(block, samples);
  for (int channel = 0; channel < block.channels; ++channel) {
    const auto [targets, lowest, highest, solid] = channels[channel];
    if (targets == nullptr) continue;
    for (int i = 0; i < kBlockTexels; ++i) targets[i] = targetOf(samples[channel][i] - lowest, highest - lowest);
    for (int y = 0; solid != nullptr && y < kBlockHeight; ++y) {
      std::uint16_t* const row = targets + y * kBlockWidth;
      const std::uint32_t bits = solid[y];
      for (int x = 0; x < kBlockWidth; ++x)
        row[x] += static_cast<int>(bits >> x & 1) * (row[x] == kSolidLow + 1 ? -1 : 1);
    }
  }
}

void project(const std::uint16_t* targets, std::span<const float> weights, float offset, int solidMargin, float* values,
             std::size_t stride) {
  const hn::ScalableTag<float> floats;
  const hn::RebindToSigned<decltype(floats)> whole;
  const hn::Rebind<std::uint16_t, decltype(floats)> narrow;
  const auto margin = hn::Set(whole, solidMargin);
  for (int y = 0; y < kBlockHeight; ++y) {
    for (std::size_t x = 0; x < kBlockWidth; x += hn::Lanes(floats)) {
      auto sum = hn::Set(floats, offset);
      for (std::size_t output = 0; output < weights.size(); ++output) {
        const auto target =
            hn::PromoteTo(whole, hn::LoadU(narrow, targets + output * kBlockTexels + y * kBlockWidth + x));
        const auto beyond = hn::Sub(hn::IfThenElseZero(hn::Eq(target, hn::Set(whole, kSolidHigh)), margin),
                                    hn::IfThenElseZero(hn::Eq(target, hn::Set(whole, kSolidLow)), margin));
        sum = hn::MulAdd(hn::Set(floats, weights[output]), hn::ConvertTo(floats, hn::Add(target, beyond)), sum);
      }
      hn::StoreU(sum, floats, values + y * stride + x);
    }
  }
}

}  // namespace
}  // namespace minidxnn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace minidxnn::cpu {

HWY_EXPORT(widen);
HWY_EXPORT(project);

void widenSamples(const SampleBlock& block, const std::array<Widening, 4>& channels) {
  HWY_DYNAMIC_DISPATCH(widen)(block, channels);
}

void projectTargets(const std::uint16_t* targets, std::span<const float> weights, float offset, int solidMargin,
                    float* values, std::size_t stride) {
  HWY_DYNAMIC_DISPATCH(project)(targets, weights, offset, solidMargin, values, stride);
}

}  // namespace minidxnn::cpu
#endif
