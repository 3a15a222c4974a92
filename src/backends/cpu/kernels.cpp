// Highway includes this file once for each instruction set, and with it the parts in kernels/, which therefore have no
// include guard and no namespace of their own.

#include "backends/cpu/kernels.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <type_traits>
#include <utility>

#include "backends/cpu/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels.cpp"
#include <hwy/foreach_target.h>
// The rest must follow it.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace minidxnn::cpu::HWY_NAMESPACE {
namespace {

#include "backends/cpu/kernels/vectors-inl.hpp"
// These need the first, and not each other.
#include "backends/cpu/kernels/elementwise-inl.hpp"
#include "backends/cpu/kernels/formula-inl.hpp"
#include "backends/cpu/kernels/grid-inl.hpp"
#include "backends/cpu/kernels/latent-inl.hpp"
#include "backends/cpu/kernels/optimizer-inl.hpp"
#include "backends/cpu/kernels/product-inl.hpp"
// This needs the last.
#include "backends/cpu/kernels/sparse_product-inl.hpp"

constexpr Kernels kKernels{.multiply = multiply,
                           .activate = activateTile,
                           .activateDuals = activateDuals,
                           .dualDeltas = dualDeltas,
                           .loss = lossOfTile,
                           .scale = scale,
                           .sumRows = sumRows,
                           .copyRows = copyRows,
                           .magnitude = magnitude,
                           .update = updateParameters,
                           .encodeFormula = encodeFormula,
                           .addFormulaInputGradients = addFormulaInputGradients,
                           .encodeGrid = encodeGrid,
                           .addGridInputGradients = addGridInputGradients,
                           .scatterGrid = scatterGrid,
                           .encodeLatents = encodeLatents,
                           .perturbLatents = perturbLatents,
                           .scatterLatents = scatterLatents,
                           .burnFlops = burnFlops};

}  // namespace
}  // namespace minidxnn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace minidxnn::cpu {

// Highway's own dispatch keeps one choice for the whole process, but each Device has its own.
std::vector<Path> supportedPaths() {
  std::vector<Path> paths;
#if HWY_TARGETS & HWY_AVX3
  if ((hwy::SupportedTargets() & HWY_AVX3) != 0) paths.push_back({"avx512", &N_AVX3::kKernels});
#endif
#if HWY_TARGETS & HWY_AVX2
  if ((hwy::SupportedTargets() & HWY_AVX2) != 0) paths.push_back({"avx2", &N_AVX2::kKernels});
#endif
#if HWY_STATIC_TARGET != HWY_AVX3 && HWY_STATIC_TARGET != HWY_AVX2
  paths.push_back({HWY_ARCH_ARM_A64 ? "neon" : "baseline", &HWY_STATIC_DISPATCH(kKernels)});
#endif
  return paths;
}

}  // namespace minidxnn::cpu
#endif
