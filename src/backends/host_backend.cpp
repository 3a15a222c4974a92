#include "backends/host_backend.hpp"

#include <hwy/cache_control.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <new>

namespace minidxnn::detail {

std::shared_ptr<void> HostBackend::allocate(std::size_t bytes) {
  static constexpr std::align_val_t kCacheLine{64};
  return {::operator new(bytes, kCacheLine), [](void* memory) { ::operator delete(memory, kCacheLine); }};
}

void HostBackend::copy(ConstArray from, Array to, Stream /*stream*/) { std::memcpy(to.data, from.data, from.bytes()); }

void drawTexels(const TexelData& texels, const formulas::TexelDraw& draw, float* inputs, float* targets,
                std::size_t first, std::size_t end) {
  const std::size_t inputCount = texels.mips > 1 ? 3 : 2;
  const auto channels = static_cast<std::size_t>(texels.channels);
  // A few texels are chosen before any is read, so that their cache misses overlap.
  constexpr std::size_t kAtOnce = 32;
  for (; first < end; first += kAtOnce) {
    const std::size_t count = std::min(kAtOnce, end - first);
    std::array<const std::uint16_t*, kAtOnce> codes{};
    for (std::size_t i = 0; i < count; ++i) {
      const formulas::DrawnTexel texel = formulas::drawTexel(draw, static_cast<unsigned>(first + i));
      float* input = inputs + (first + i) * inputCount;
      input[0] = texel.u;
      input[1] = texel.v;
      if (texels.mips > 1) input[2] = static_cast<float>(texel.mip);
      codes[i] = &texels.codes[texel.index * channels];
      hwy::Prefetch(codes[i]);
      hwy::Prefetch(codes[i] + channels - 1);
    }
    for (std::size_t channel = 0; channel < channels; ++channel) {
      const float offset = texels.offset[channel];
      const float scale = texels.scale[channel];
      for (std::size_t i = 0; i < count; ++i) {
        targets[(first + i) * channels + channel] = offset + scale * static_cast<float>(codes[i][channel]);
      }
    }
  }
}

}  // namespace minidxnn::detail
