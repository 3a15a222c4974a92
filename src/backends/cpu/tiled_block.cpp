// Highway includes this file once for each instruction set, as it does kernels.cpp.

#include "backends/cpu/tiled_block.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "backends/cpu/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/tiled_block.cpp"
#include <hwy/foreach_target.h>
// The rest must follow it.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace minidxnn::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using namespace tiled;

#include "backends/cpu/kernels/tiled_latents-inl.hpp"
// This needs the first.
#include "backends/cpu/kernels/tiled_network-inl.hpp"

void trainBlock(const BlockJob& job, Block block, BlockScratch& scratch, BlockResult& result) {
  std::fill(result.weightGradients.begin(), result.weightGradients.end(), 0.0F);
  result.sums = {};
  const BlockLatents latents(job, block, scratch);
  latents.read();
  const BlockNetwork network(job, block, scratch, result);
  for (int band = 0; band < kBands; ++band) network.train(band);
  latents.update(result.sums);
}

}  // namespace
}  // namespace minidxnn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace minidxnn::cpu {

TrainBlock trainBlockFor([[maybe_unused]] std::string_view path) {
#if HWY_TARGETS & HWY_AVX3
  if (path == "avx512") return &N_AVX3::trainBlock;
#endif
#if HWY_TARGETS & HWY_AVX2
  if (path == "avx2") return &N_AVX2::trainBlock;
#endif
  return &HWY_STATIC_DISPATCH(trainBlock);
}

}  // namespace minidxnn::cpu
#endif
