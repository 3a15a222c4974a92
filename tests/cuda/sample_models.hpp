#pragma once

#include <random>

#include "backends/cuda/kernel_plan.hpp"

namespace minidxnn::test {

inline constexpr cuda::GpuLimits kHopper{true, 232448, 233472};
inline constexpr cuda::GpuLimits kGeForce{false, 101376, 102400};

inline ModelConfig threeLayersOf(int width, bool bias = false) {
  return {.inputs = 32, .hidden = {width, width, width}, .outputs = 16, .bias = bias};
}

inline ModelConfig hashGridModel() {
  return {.inputs = 2, .encoding = HashGridEncoding{}, .hidden = {64, 64}, .outputs = 3};
}

inline ModelConfig nerfModel() {
  const HashGridEncoding volume{.levels = 16, .features = 2, .log2Entries = 19, .levelScale = 1.38};
  return {.inputs = 3, .encoding = volume, .hidden = {64}, .outputs = 16};
}

inline ModelConfig codecModel() {
  const QuantizedGridEncoding latents{
      100, 60, 7, {{1, 1, 3, Taps::Block3x3, 2}, {2, 2, 4, Taps::Block2x2, 2}, {8, 12, 4, Taps::Bilinear, 2}}};
  return {3, latents, {64, 64}, 9, Activation::CubicGelu};
}

inline std::vector<float> valuesBetween(std::size_t count, float low, float high) {
  std::minstd_rand random(count);
  std::vector<float> values(count);
  for (float& value : values) value = low + (high - low) * static_cast<float>(random() >> 7) * 0x1p-24F;
  return values;
}

inline cuda::KernelPlan planFor(const ModelConfig& config, cuda::Purpose purpose,
                                const cuda::GpuLimits& limits = kHopper) {
  const ModelLayout model(config);
  return planKernel(model, cuda::PackedLayout(model), {.purpose = purpose}, limits);
}

}  // namespace minidxnn::test
