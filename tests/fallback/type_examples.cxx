// check_diagnostics.cmake compiles this with and without the wrong examples. It also stands for programs that bring
// their own half type.

#include <cstdint>

namespace theirs {
class Half {
 public:
  Half() : bits_(0) {}
  explicit Half(float value);
  operator float() const;

 private:
  std::uint16_t bits_;
};
}  // namespace theirs

#define MINIDXNN_CPP_FALLBACK_HALF_TYPE theirs::Half
#include "minidxnn/cpp/hlsl_compat.hpp"
#include "rule_examples.hlsli"

float useOwnHalf(Halves x) {
  return dot(max(exp(x) * 0.5, -x), select(x < 1, x, 2)) + half2(1, 2)[0] + asfloat16(asuint16(x[0]));
}

void storeScaled(RWByteAddressBuffer buffer, float x) {
  buffer.Store(0, x * 0.5F);
  buffer.Store<float>(4, x * 0.5);
  buffer.Store<double>(8, x * 0.5);
  buffer.Store<float2>(16, {x, x});
#ifdef WRONG_TYPE
  buffer.Store(0, x * 0.5);
#endif
}
