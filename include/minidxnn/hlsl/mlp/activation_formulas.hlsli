// formulas/activation.hlsli for a shader. A driver may work out tanh as sinh / cosh, which is NaN once those overflow:
// in fp16, from 11.8 on. DXC lets no function hide an intrinsic, so a macro gives the formulas a safe one.

#ifndef __cplusplus
// The result has rounded to 1 by 10 in fp32, and by 5 in fp16. A bare `clamp` would hide a NaN.
template <typename T>
T boundedTanh(T z) {
  const T bound = (T)(sizeof(z) == sizeof(z * 1.0f) ? 10.0f : 5.0f);
  return tanh(select(abs(z) > bound, clamp(z, -bound, bound), z));
}
#define tanh boundedTanh
#endif

#include "../formulas/activation.hlsli"

#ifndef __cplusplus
#undef tanh
#endif
