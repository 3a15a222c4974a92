// Highway includes this file once for each instruction set. The arithmetic is in backends/filtered.

#include "backends/cpu/filtered_trainer.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "backends/cpu/targets.hpp"
#include "support/rounding.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/filtered_trainer.cpp"
#include <hwy/foreach_target.h>
// The rest must follow it.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace minidxnn::cpu::HWY_NAMESPACE {
namespace {

using namespace filtered;
namespace hn = hwy::HWY_NAMESPACE;

#include "backends/cpu/kernels/filtered-inl.hpp"

class CpuFilteredTrainer final : public filtered::Trainer {
 public:
  CpuFilteredTrainer(detail::Backend& backend, const Job& job)
      : backend_(backend),
        problem_(job.problem),
        blocks_(problem_.blockCount),
        texels_(blocks_.size() * kBlockTexels),
        gradients_(texels_.size()),
        network_(kParameters),
        chunkSums_(kMaxChunks * kSums),
        arrays_{job.targets.data(), job.pins.data(), blocks_.data(),   texels_.data(),
                gradients_.data(),  network_.data(), chunkSums_.data()} {}

  void setNetwork(std::span<const float> network) override {
    std::copy(network.begin(), network.end(), network_.begin());
  }

  void sumGradients(const Draw& draw) override {
    const auto sumRows = kRowSummers.at(problem_.paddedOutputs / 4 - 1);
    for (int mip = 0; mip < problem_.mipCount; ++mip) {
      const int height = problem_.mips[mip].height;
      const int bands = bandCount(mip);
      for (const int parity : {0, 1}) {
        backend_.forEach((bands + 1 - parity) / 2, [&](std::size_t task) {
          const int band = 2 * static_cast<int>(task) + parity;
          sumRows(problem_, arrays_, draw, mip, band * height / bands, (band + 1) * height / bands);
        });
      }
    }
  }

  void updateBlocks(const BlockStep& step) override {
    constexpr int kBlocksPerTask = 256;
    backend_.forEach(divideUp(problem_.blockCount, kBlocksPerTask), [&](std::size_t task) {
      const int first = static_cast<int>(task) * kBlocksPerTask;
      updateRange(problem_, arrays_, step, first, std::min(first + kBlocksPerTask, problem_.blockCount));
    });
  }

  std::vector<float> sumNetwork(const Draw& draw, int chunks) override {
    const auto sumOneChunk = kChunkSummers.at(problem_.paddedOutputs / 4 - 1);
    backend_.forEach(chunks, [&](std::size_t chunk) { sumOneChunk(problem_, arrays_, draw, static_cast<int>(chunk)); });
    std::vector<float> means(kSums);
    const float share = 1 / static_cast<float>(chunks * kChunk);
    for (int chunk = 0; chunk < chunks; ++chunk) {
      for (int sum = 0; sum < kSums; ++sum) means[sum] += share * chunkSums_[chunk * kSums + sum];
    }
    return means;
  }

  std::vector<std::uint64_t> blocks() override {
    std::vector<std::uint64_t> packed(blocks_.size());
    for (std::size_t i = 0; i < packed.size(); ++i) packed[i] = packBlock(blocks_[i]);
    return packed;
  }

 private:
  static constexpr std::array kRowSummers{sumGradientsOfRows<4>, sumGradientsOfRows<8>, sumGradientsOfRows<12>,
                                          sumGradientsOfRows<16>};
  static constexpr std::array kChunkSummers{sumChunk<4>, sumChunk<8>, sumChunk<12>, sumChunk<16>};

  /// Bands of rows so high that only neighbours read the same latents. There is one, or an even number, so that the
  /// even ones can run together, and then the odd ones, even if the texture wraps.
  int bandCount(int mip) const {
    int lowest = problem_.mips[mip].height / 2;
    for (int texture = 0; texture < kTextures; ++texture) {
      lowest = std::min(lowest, problem_.levels[levelOf(problem_, texture, mip + 1)].height);
    }
    return std::max(lowest / 8 * 2, 1);
  }

  detail::Backend& backend_;
  Problem problem_;
  std::vector<Block> blocks_;
  std::vector<Quad> texels_;
  std::vector<QuadSum> gradients_;
  std::vector<float> network_;
  std::vector<float> chunkSums_;
  Arrays arrays_;
};

}  // namespace
}  // namespace minidxnn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace minidxnn::cpu {

std::unique_ptr<filtered::Trainer> makeFilteredTrainer(detail::Backend& backend, const filtered::Job& job) {
  [[maybe_unused]] const std::vector<std::string>& paths = backend.info().paths;
#if HWY_TARGETS & HWY_AVX3
  if (!paths.empty() && paths[0] == "avx512") return std::make_unique<N_AVX3::CpuFilteredTrainer>(backend, job);
#endif
#if HWY_TARGETS & HWY_AVX2
  if (!paths.empty() && paths[0] == "avx2") return std::make_unique<N_AVX2::CpuFilteredTrainer>(backend, job);
#endif
  return std::make_unique<HWY_STATIC_DISPATCH(CpuFilteredTrainer)>(backend, job);
}

}  // namespace minidxnn::cpu
#endif
