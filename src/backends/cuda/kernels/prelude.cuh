#pragma once

// What every kernel starts from: the shared formulas, and a few words about warps and launches.
//
// Kernels are compiled by NVRTC with no toolkit header, and with every function a device function by default.

#define INLINE __forceinline__
#define UNROLL _Pragma("unroll")

namespace minidxnn::formulas {

using uint64_t = unsigned long long;

// The hardware's approximations: each is far closer than the fp16 that its result is rounded to.
INLINE float abs(float x) { return fabsf(x); }
INLINE float min(float a, float b) { return fminf(a, b); }
INLINE float max(float a, float b) { return fmaxf(a, b); }
INLINE float floor(float x) { return floorf(x); }
INLINE float sqrt(float x) { return sqrtf(x); }
INLINE float exp(float x) { return __expf(x); }
INLINE float log(float x) { return __logf(x); }
INLINE float sin(float x) { return __sinf(x); }
INLINE float cos(float x) { return __cosf(x); }
INLINE float tanh(float x) {
  asm("tanh.approx.f32 %0, %0;" : "+f"(x));
  return x;
}
INLINE float select(bool condition, float ifTrue, float ifFalse) { return condition ? ifTrue : ifFalse; }

#define MININN_FORMULA INLINE
#include "activation.hlsli"
#include "encodings.hlsli"
#include "latent.hlsli"
#include "loss.hlsli"
#include "loss_scale.hlsli"
#include "optimizer.hlsli"
#include "quantization.hlsli"
#include "random.hlsli"
#include "texel_draw.hlsli"

}  // namespace minidxnn::formulas

#include "arguments.hpp"

namespace minidxnn::cuda {

constexpr unsigned kAllLanes = 0xFFFFFFFF;

template <bool kCondition, typename IfTrue, typename IfFalse>
struct Choice {
  using Type = IfTrue;
};
template <typename IfTrue, typename IfFalse>
struct Choice<false, IfTrue, IfFalse> {
  using Type = IfFalse;
};
template <bool kCondition, typename IfTrue, typename IfFalse>
using Choose = typename Choice<kCondition, IfTrue, IfFalse>::Type;

constexpr int divideUp(int value, int divisor) { return (value + divisor - 1) / divisor; }

INLINE int laneIndex() { return threadIdx.x % kWarpSize; }

/// The shuffle tells the compiler that a warp's lanes agree, so what follows from it stays in uniform registers.
INLINE int warpIndex() { return __shfl_sync(kAllLanes, threadIdx.x / kWarpSize, 0); }

INLINE bool isFinite(float value) { return fabsf(value) <= 3.402823466e38F; }

/// Every lane gets the same result, combined in a fixed order.
template <typename T, typename Combine>
INLINE T reduceWarp(T value, Combine combine) {
  UNROLL for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    value = combine(value, __shfl_xor_sync(kAllLanes, value, distance));
  }
  return value;
}

/// The same for a block, of values for which T{} is neutral. Every thread must call it.
template <typename T, typename Combine>
INLINE T reduceBlock(T value, Combine combine) {
  __shared__ T ofWarp[kWarpSize];
  value = reduceWarp(value, combine);
  __syncthreads();
  if (laneIndex() == 0) ofWarp[threadIdx.x / kWarpSize] = value;
  __syncthreads();
  return reduceWarp(laneIndex() < blockDim.x / kWarpSize ? ofWarp[laneIndex()] : T{}, combine);
}

/// The sum of the values of the block's earlier threads. Every thread must call it, and only once.
INLINE unsigned sumBefore(unsigned value) {
  __shared__ unsigned ofWarp[kWarpSize];
  unsigned sum = value;
  UNROLL for (int distance = 1; distance < kWarpSize; distance *= 2) {
    const unsigned before = __shfl_up_sync(kAllLanes, sum, distance);
    if (laneIndex() >= distance) sum += before;
  }
  if (laneIndex() == kWarpSize - 1) ofWarp[threadIdx.x / kWarpSize] = sum;
  __syncthreads();
  return sum - value + __reduce_add_sync(kAllLanes, laneIndex() < threadIdx.x / kWarpSize ? ofWarp[laneIndex()] : 0);
}

struct Sum {
  template <typename T>
  INLINE T operator()(T a, T b) const {
    return a + b;
  }
};

struct Maximum {
  INLINE float operator()(float a, float b) const { return fmaxf(a, b); }
};

/// Every kernel calls this before it touches global memory. From Hopper on, a launch overlaps the end of the one
/// before it, and this is where it waits.
INLINE void awaitEarlierKernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;\n griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

}  // namespace minidxnn::cuda
