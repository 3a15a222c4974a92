#include "backends/cuda/filtered_trainer.hpp"

#include <fmt/core.h>

#include "support/rounding.hpp"

namespace minidxnn::cuda {
namespace {

using namespace filtered;

constexpr int kThreads = 128;

class CudaFilteredTrainer final : public filtered::Trainer {
 public:
  CudaFilteredTrainer(Gpu& gpu, const Job& job)
      : gpu_(gpu),
        problem_(job.problem),
        targets_(gpu, job.targets),
        pins_(gpu, job.pins),
        blocks_(gpu, problem_.blockCount),
        texels_(gpu, blocks_.size() * kBlockTexels),
        gradients_(gpu, texels_.size()),
        network_(gpu, kParameters),
        chunkSums_(gpu, kMaxChunks * kSums),
        means_(gpu, kSums),
        arrays_{targets_.data(),   pins_.data(),    blocks_.data(),   texels_.data(),
                gradients_.data(), network_.data(), chunkSums_.data()},
        sumTexels_(kernel("sumTexels", kThreads)),
        updateBlocks_(kernel("updateBlocks", kThreads)),
        sumChunks_(kernel("sumChunks", 4 * kChunk)),
        finishSums_(kernel("finishSums", kThreads)) {
    for (int mip = 0; mip < problem_.mipCount; ++mip) samples_ += problem_.mips[mip].width * problem_.mips[mip].height;
  }

  void setNetwork(std::span<const float> network) override {
    const Gpu::Scope scope(gpu_);
    // The driver has taken pageable memory by the time that it returns.
    gpu_.copy(network_.data(), network.data(), network.size_bytes(), {});
  }

  void sumGradients(const Draw& draw) override { launch(sumTexels_, samples_, draw); }
  void updateBlocks(const BlockStep& step) override { launch(updateBlocks_, problem_.blockCount, step); }

  std::vector<float> sumNetwork(const Draw& draw, int chunks) override {
    const Gpu::Scope scope(gpu_);
    launch(sumChunks_, chunks * sumChunks_.threads, draw);
    launch(finishSums_, kSums * kWarpSize, chunks, means_.data());
    return means_.download(gpu_, {});
  }

  std::vector<std::uint64_t> blocks() override {
    const Gpu::Scope scope(gpu_);
    const DeviceArray<std::uint64_t> packed(gpu_, blocks_.size());
    launch(kernel("packBlocks", kThreads), problem_.blockCount, packed.data());
    return packed.download(gpu_, {});
  }

 private:
  Kernel kernel(const char* name, int threads) const {
    return gpu_.kernel(filteredSource(problem_.paddedOutputs), name, threads);
  }

  template <typename... Arguments>
  void launch(const Kernel& code, int threads, Arguments... arguments) const {
    const Gpu::Scope scope(gpu_);
    gpu_.launch(code, {divideUp<std::size_t>(threads, code.threads), 1}, {}, problem_, arrays_, arguments...);
  }

  Gpu& gpu_;
  Problem problem_;
  DeviceArray<std::uint16_t> targets_;
  DeviceArray<Pin> pins_;
  DeviceArray<Block> blocks_;
  DeviceArray<Quad> texels_;
  DeviceArray<QuadSum> gradients_;
  DeviceArray<float> network_;
  DeviceArray<float> chunkSums_;
  DeviceArray<float> means_;
  Arrays arrays_;
  Kernel sumTexels_;
  Kernel updateBlocks_;
  Kernel sumChunks_;
  Kernel finishSums_;
  int samples_ = 0;
};

}  // namespace

KernelSource filteredSource(int paddedOutputs) {
  return {"filtered.cu", {{"filtered_plan.cuh", fmt::format("constexpr int kPlannedOutputs = {};\n", paddedOutputs)}}};
}

std::unique_ptr<filtered::Trainer> makeFilteredTrainer(Gpu& gpu, const filtered::Job& job) {
  const Gpu::Scope scope(gpu);
  return std::make_unique<CudaFilteredTrainer>(gpu, job);
}

}  // namespace minidxnn::cuda
