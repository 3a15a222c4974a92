// Highway includes this file once for each instruction set, as it does kernels.cpp.

#include "backends/cpu/tiled_block.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <tuple>

#include "backends/cpu/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/tiled_block.cpp"
#include <hwy/foreach_target.h>
// The rest must follow it.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace minidxnn::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using namespace tiled;

#include "backends/cpu/kernels/tiled_latents-inl.hpp"
#include "backends/cpu/kernels/tiled_planes-inl.hpp"
// This needs those.
#include "backends/cpu/kernels/tiled_network-inl.hpp"

void trainBlock(const BlockJob& job, Block block, BlockScratch& scratch, BlockResult& result) {
  std::fill(result.weightGradients.begin(), result.weightGradients.end(), 0.0F);
  result.sums = {};
  const std::tuple levels{LevelLatents<0>(job, block, scratch), LevelLatents<1>(job, block, scratch),
                          LevelLatents<2>(job, block, scratch), LevelLatents<kBase>(job, block, scratch)};
  const BlockPlanes planes(job, block, scratch);
  const BlockNetwork network(job, block, scratch, result);
  std::apply([](const auto&... level) HWY_ATTR { (level.list(), ...); }, levels);
  job.targets->read(block, scratch.targets[0]);
  planes.clear();
  std::apply([](const auto&... level) HWY_ATTR { (level.read(), ...); }, levels);
  planes.blend();
  for (int band = 0; band < kBands; ++band) network.train(band);
  planes.unblend();
  std::apply([&](const auto&... level) HWY_ATTR { (level.update(result.sums), ...); }, levels);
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
