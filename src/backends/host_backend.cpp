#include "backends/host_backend.hpp"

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
  for (std::size_t sample = first; sample < end; ++sample) {
    const formulas::DrawnTexel texel = formulas::drawTexel(draw, static_cast<unsigned>(sample));
    float* input = inputs + sample * inputCount;
    input[0] = texel.u;
    input[1] = texel.v;
    if (texels.mips > 1) input[2] = static_cast<float>(texel.mip);

    const std::uint16_t* codes = &texels.codes[texel.index * channels];
    for (std::size_t channel = 0; channel < channels; ++channel) {
      targets[sample * channels + channel] =
          texels.offset[channel] + texels.scale[channel] * static_cast<float>(codes[channel]);
    }
  }
}

}  // namespace minidxnn::detail
