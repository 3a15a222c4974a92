#include "backends/shader/filtered_trainer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>

#include "minidxnn/error.hpp"
#include "support/rounding.hpp"

namespace minidxnn::filtered {
namespace {

using shader::Context;
using shader::SharedBuffer;
using uint = unsigned;

#include "backends/shader/kernels/filtered_arguments.hlsli"

struct Kernels {
  explicit Kernels(Context& context)
      : gradients(load(context, "filtered_gradients.hlsl")),
        blocks(load(context, "filtered_blocks.hlsl")),
        chunks(load(context, "filtered_chunks.hlsl")),
        means(load(context, "filtered_means.hlsl")),
        packing(load(context, "filtered_packing.hlsl")) {}

  static compute::Pipeline& load(Context& context, const std::string& file) {
    return context.kernel(file, compute::MatrixPath::Plain, kFilteredThreads);
  }

  compute::Pipeline& gradients;
  compute::Pipeline& blocks;
  compute::Pipeline& chunks;
  compute::Pipeline& means;
  compute::Pipeline& packing;
};

class ShaderFilteredTrainer final : public Trainer {
 public:
  ShaderFilteredTrainer(Context& context, const Job& job)
      : context_(context),
        kernels_(context),
        blockCount_(job.problem.blockCount),
        arguments_{.paddedOutputs = job.problem.paddedOutputs,
                   .mipCount = job.problem.mipCount,
                   .maskCount = job.problem.maskCount,
                   .tilesU = job.problem.tiles[0] ? 1 : 0,
                   .tilesV = job.problem.tiles[1] ? 1 : 0,
                   .outputsAt = offsetof(Problem, outputs),
                   .mipsAt = offsetof(Problem, mips),
                   .shiftsAt = offsetof(Problem, shifts),
                   .firstLevelAt = offsetof(Problem, firstLevel),
                   .levelsAt = offsetof(Problem, levels)},
        problem_(context.bufferOf(std::span(&job.problem, 1))),
        targets_(context.bufferOf(job.targets)),
        pins_(job.pins.empty() ? context.zeroedBuffer(sizeof(Pin)) : context.bufferOf(job.pins)),
        network_(context.createBuffer(kNetworkSlots * sizeof(float))),
        step_(context.createBuffer(sizeof(BlockStep))),
        blocks_(context.zeroedBuffer(blockCount_ * sizeof(Block))),
        texels_(context.zeroedBuffer(blockCount_ * sizeof(Quad) * kBlockTexels)),
        gradients_(context.zeroedBuffer(blockCount_ * sizeof(QuadSum) * kBlockTexels)),
        chunkSums_(context.createBuffer(kMaxChunks * kSums * sizeof(float))),
        results_(context.createBuffer(std::max(kSums * sizeof(float), blockCount_ * sizeof(std::uint64_t)))) {
    for (int mip = 0; mip < job.problem.mipCount; ++mip) {
      samples_ += job.problem.mips[mip].width * job.problem.mips[mip].height;
    }
  }

  void setNetwork(std::span<const float> network) override {
    std::array<float, kNetworkSlots> slots{};
    auto weight = network.begin();
    for (int unit = 0; unit < kHidden; ++unit) {
      for (int feature = 0; feature < kFirstHidden; ++feature)
        slots[unit * kSlotsPerUnit + slotOfFeature(feature)] = *weight++;
    }
    for (int output = 0; output < kMaxOutputs; ++output) {
      for (int feature = 0; feature < kFirstHidden; ++feature) {
        slots[kFirstOutputSlot + output * kInputSlots + slotOfFeature(feature)] = *weight++;
      }
      for (int unit = 0; unit < kHidden; ++unit) slots[unit * kSlotsPerUnit + kInputSlots + output] = *weight++;
    }
    context_.device()->upload(std::as_bytes(std::span(slots)), *network_, 0);
  }

  void sumGradients(const Draw& draw) override {
    use(draw);
    run(kernels_.gradients, samples_, kFilteredThreads);
  }

  void updateBlocks(const BlockStep& step) override {
    context_.device()->upload(std::as_bytes(std::span(&step, 1)), *step_, 0);
    run(kernels_.blocks, blockCount_, kFilteredThreads);
  }

  std::vector<float> sumNetwork(const Draw& draw, int chunks) override {
    use(draw);
    run(kernels_.chunks, chunks, 1);
    dispatch(kernels_.means, divideUp(kSums, kFilteredThreads), 0, chunks);
    return results<float>(kSums);
  }

  std::vector<std::uint64_t> blocks() override {
    run(kernels_.packing, blockCount_, kFilteredThreads);
    return results<std::uint64_t>(blockCount_);
  }

 private:
  void use(const Draw& draw) {
    arguments_.key = draw.key;
    arguments_.filteredShare = draw.filteredShare;
    arguments_.anisotropicShare = draw.anisotropicShare;
  }

  /// In dispatches that are safe from the watchdog.
  void run(compute::Pipeline& kernel, std::size_t items, std::size_t itemsPerGroup) {
    for (std::size_t first = 0; first < items;) {
      const std::size_t count =
          std::min(items - first, context_.mostGroups(kernel, shader::kMaxGroups) * itemsPerGroup);
      dispatch(kernel, divideUp(count, itemsPerGroup), first, first + count);
      first += count;
    }
  }

  void dispatch(compute::Pipeline& kernel, std::size_t groups, std::size_t first, std::size_t end) {
    arguments_.first = static_cast<int>(first);
    arguments_.end = static_cast<int>(end);
    context_.dispatch(kernel, groups, arguments_,
                      {.reads = {problem_.get(), targets_.get(), pins_.get(), network_.get(), step_.get()},
                       .writes = {blocks_.get(), texels_.get(), gradients_.get(), chunkSums_.get(), results_.get()}});
  }

  template <typename T>
  std::vector<T> results(std::size_t count) {
    std::vector<T> values(count);
    context_.device()->download(*results_, 0, std::as_writable_bytes(std::span(values)));
    return values;
  }

  Context& context_;
  Kernels kernels_;
  std::size_t blockCount_;
  std::size_t samples_ = 0;
  FilteredArguments arguments_;
  SharedBuffer problem_;
  SharedBuffer targets_;
  SharedBuffer pins_;
  SharedBuffer network_;
  SharedBuffer step_;
  SharedBuffer blocks_;
  SharedBuffer texels_;
  SharedBuffer gradients_;
  SharedBuffer chunkSums_;
  SharedBuffer results_;
};

}  // namespace
}  // namespace minidxnn::filtered

namespace minidxnn::shader {

void loadFilteredKernels(Context& context) { const filtered::Kernels loaded(context); }

std::unique_ptr<filtered::Trainer> makeFilteredTrainer(Context& context, const filtered::Job& job) {
  const std::size_t largest = std::max(job.targets.size_bytes(), job.problem.blockCount * sizeof(filtered::Block));
  if (const std::uint64_t most = context.features().maxBufferBytes; largest > most) {
    throw DeviceError(
        fmt::format("this texture needs an array of {:.2f} GB, but the device's shaders address {:.2f} GB; allow fewer "
                    "bits per texel, or compress on the cpu device",
                    static_cast<double>(largest) / 1e9, static_cast<double>(most) / 1e9));
  }
  return std::make_unique<filtered::ShaderFilteredTrainer>(context, job);
}

}  // namespace minidxnn::shader
