#include "backends/cpu/tiled_trainer.hpp"

#include <algorithm>
#include <functional>

#include "backends/cpu/thread_pool.hpp"
#include "backends/cpu/tiled_block.hpp"

namespace minidxnn::cpu {
namespace {

using namespace tiled;

class TiledTrainer final : public Trainer {
 public:
  TiledTrainer(int threads, const Path& path, Problem problem)
      : pool_(threads),
        kernels_(*path.kernels),
        trainBlock_(trainBlockFor(path.name)),
        problem_(std::move(problem)),
        scratch_(threads) {}

  bool runsAhead() const override { return false; }

  void start(const Step& step, std::span<const float> weights, std::size_t first, std::size_t count) override {
    weights_.assign(weights.begin(), weights.end());
    weights_.resize(weights.size() + 4 * (kMaxHidden + 1));
    gatherInputWeights();
    result_ = {.weightGradients = std::vector<float>(weights.size())};
    const BlockJob job{&kernels_,        &problem_.layout,        &step,
                       weights_.data(),  inputWeights_.data(),    problem_.targets,
                       problem_.packing, problem_.latents.data(), problem_.groups.data()};
    forEachColour(problem_.blocks, first, count, [&](std::size_t firstOfColour, std::size_t blocks) {
      if (blocks_.size() < blocks) blocks_.resize(blocks, {.weightGradients = std::vector<float>(weights.size())});
      pool_.forEach(blocks, [&](std::size_t i, int thread) {
        trainBlock_(job, problem_.blocks[firstOfColour + i], scratch_[thread], blocks_[i]);
      });
      for (std::size_t i = 0; i < blocks; ++i) add(blocks_[i], problem_.blocks[firstOfColour + i].mip);
    });
  }

  StepResult finish() override { return std::move(result_); }

  std::vector<Group> groups() override { return problem_.groups; }
  void setGroups(std::span<const Group> groups) override { problem_.groups.assign(groups.begin(), groups.end()); }
  std::vector<Latent> takeLatents() override { return std::move(problem_.latents); }

 private:
  void gatherInputWeights() {
    const std::array<LayerSpan, 3> layers = layerSpans(problem_.layout);
    const int inputs = layers[0].columns - 1;
    inputWeights_.resize((inputs + 4) * (layers[0].neurons + layers[2].neurons));
    float* to = inputWeights_.data();
    for (int input = 0; input < inputs; ++input) {
      for (const LayerSpan& layer : {layers[0], layers[2]}) {
        const int column = layer.columns - 1 - inputs + input;
        for (int row = 0; row < layer.neurons; ++row) *to++ = weights_[layer.first + row * layer.columns + column];
      }
    }
  }

  void add(const BlockResult& block, int mip) {
    std::vector<float>& sums = result_.weightGradients;
    std::transform(sums.begin(), sums.end(), block.weightGradients.begin(), sums.begin(), std::plus());
    result_.mips[mip] += block.sums;
    for (int i = 0; i < kMaxHidden; ++i) result_.highest[i] = highest_[i] = std::max(highest_[i], block.highest[i]);
  }

  ThreadPool pool_;
  const Kernels& kernels_;
  TrainBlock trainBlock_;
  Problem problem_;
  std::vector<float> weights_;
  std::vector<float> inputWeights_;
  std::vector<BlockScratch> scratch_;
  std::vector<BlockResult> blocks_;
  std::array<float, kMaxHidden> highest_{};
  StepResult result_;
};

}  // namespace

std::unique_ptr<Trainer> makeTiledTrainer(int threads, const Path& path, Problem problem) {
  return std::make_unique<TiledTrainer>(threads, path, std::move(problem));
}

}  // namespace minidxnn::cpu
