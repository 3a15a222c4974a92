#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

namespace ex {

/// xoshiro128+ (Blackman and Vigna), seeded as in MiniDXNN's examples, so that a seed gives the same run.
class Random {
 public:
  explicit Random(std::uint32_t seed) {
    for (std::uint32_t& word : state_) {
      seed += 0x9E3779B9U;
      seed = (seed ^ seed >> 16) * 0x85EBCA6BU;
      seed = (seed ^ seed >> 13) * 0xC2B2AE35U;
      word = seed ^= seed >> 16;
    }
  }

  /// Uniform in [0, 1).
  float draw() {
    const auto [a, b, c, d] = state_;
    state_ = {a ^ d ^ b, b ^ c ^ a, c ^ a ^ b << 9, std::rotl(d ^ b, 11)};
    return static_cast<float>((a + d) >> 9) * 0x1p-23F;
  }

  float normal() {
    const float radius = std::sqrt(-2 * std::log(std::max(draw(), 1e-10F)));
    return radius * std::cos(2 * std::numbers::pi_v<float> * draw());
  }

 private:
  std::array<std::uint32_t, 4> state_{};
};

}  // namespace ex
