#include "backends/cuda/tiled_trainer.hpp"

#include <bit>

#include "model/formulas.hpp"
// These need the formulas.
#include "backends/cuda/kernels/arguments.hpp"
#include "backends/cuda/kernels/tiled_arguments.hpp"
#include "minidxnn/cpp/language/half.hpp"

namespace minidxnn::cuda {
namespace {

using namespace tiled;

/// The driver's name for the calling thread's own stream, so that several textures share a GPU.
const Stream kOwnStream{reinterpret_cast<void*>(2)};

/// Where one of the encoder's weights lies in the kernel's padded layers.
struct WeightPlace {
  int stored;
  int summed;  ///< -1 for a bias.
};

std::vector<WeightPlace> placesOf(const Layout& layout) {
  std::vector<WeightPlace> places;
  const std::array<LayerSpan, 3> layers = layerSpans(layout);
  for (int layer = 0; layer < 3; ++layer) {
    std::vector<int> columns;
    for (int i = 0; layer > 0 && i < layout.hidden[layer - 1]; ++i) columns.push_back(i);
    for (int i = 0; layer != 1 && i < kInputs; ++i) {
      if ((layout.liveInputs >> i & 1) != 0) columns.push_back(tiledColumns(layer) - kInputs + tiledColumnOf(i));
    }
    for (int row = 0; row < layers[layer].neurons; ++row) {
      const int neuron = layer == 2 ? tiledRowOf(row) : row;
      for (const int column : columns)
        places.push_back({firstTiledWeight(layer) + coreIndex(neuron, column, tiledColumns(layer)),
                          gradientSlot(layer, neuron, column)});
      places.push_back({firstTiledNeuron(layer) + neuron, -1});
    }
  }
  return places;
}

/// Two steps in a row each have their own.
struct Exchange {
  TiledInput input;
  TiledSums sums;
};

class TiledTrainer final : public tiled::Trainer {
 public:
  TiledTrainer(Gpu& gpu, tiled::Problem problem)
      : gpu_(gpu),
        kernel_(gpu.kernel(tiledTrainingSource(gpu.limits().wgmma), "trainTiled", kTiledThreads, kTiledSharedBytes)),
        layout_(problem.layout),
        places_(placesOf(layout_)),
        order_(std::move(problem.blocks)),
        blocks_(gpu, order_),
        targets_(gpu, problem.targets->all()),
        latents_(gpu, problem.latents),
        groups_(gpu, problem.groups),
        input_(gpu, 1),
        sums_(gpu, 1),
        hostLatents_(std::move(problem.latents)),
        pinned_(gpu.allocatePinned(2 * sizeof(Exchange))),
        exchanges_(*new (pinned_.get()) std::array<Exchange, 2>{}) {}

  bool runsAhead() const override { return true; }
  bool queues() const override { return true; }

  void start(const Step& step, std::span<const float> weights, std::size_t first, std::size_t count) override {
    const Gpu::Scope scope(gpu_);
    Exchange& exchange = exchanges_[started_++ % 2];
    exchange.input.step = step;
    for (std::size_t i = 0; i < places_.size(); ++i)
      (places_[i].summed < 0 ? exchange.input.layers.biases : padded_.data())[places_[i].stored] = weights[i];
    cpp::detail::narrowToHalves(padded_.data(), exchange.input.layers.weights, static_cast<int>(padded_.size()));
    // The step before is over once this copy is, so `finish` need not wait for the new one.
    gpu_.copy(input_.data(), &exchange.input, sizeof exchange.input, kOwnStream);
    if (started_ > finished_ + 1) gpu_.synchronize(kOwnStream);
    forEachColour(order_, first, count, [&](std::size_t firstOfColour, std::size_t blocks) {
      gpu_.launch(kernel_, {blocks, 1}, kOwnStream,
                  TiledArguments{layout_,
                                 step.phase,
                                 {step.clampsPlanes, step.rounds, step.measures, step.bandsPerGradient},
                                 input_.data(),
                                 blocks_.data() + firstOfColour,
                                 targets_.data(),
                                 latents_.data(),
                                 groups_.data(),
                                 sums_.data()});
    });
    gpu_.copy(&exchange.sums, sums_.data(), sizeof(TiledSums), kOwnStream);
  }

  StepResult finish() override {
    const Gpu::Scope scope(gpu_);
    if (started_ == finished_ + 1) gpu_.synchronize(kOwnStream);
    const TiledSums& now = exchanges_[finished_++ % 2].sums;
    StepResult result{.weightGradients = std::vector<float>(places_.size())};
    for (std::size_t i = 0; i < places_.size(); ++i) {
      const auto [stored, summed] = places_[i];
      const unsigned sum =
          summed < 0 ? now.biases[stored] - before_.biases[stored] : now.weights[summed] - before_.weights[summed];
      result.weightGradients[i] = static_cast<float>(static_cast<int>(sum)) / kWeightSumScale;
    }
    const auto since = [](unsigned long long sum, unsigned long long earlier) {
      return static_cast<double>(static_cast<long long>(sum - earlier));
    };
    for (int mip = 0; mip < layout_.mips; ++mip) {
      const TiledSums::Mip& sums = now.mips[mip];
      const TiledSums::Mip& earlier = before_.mips[mip];
      for (int i = 0; i < kPlanes; ++i) {
        for (int level = 0; level < kLevels; ++level)
          result.mips[mip].gainGradients[level][i] =
              since(sums.gains[level][i], earlier.gains[level][i]) / kGainSumScale;
        result.mips[mip].squaredErrors[i] = since(sums.errors[i], earlier.errors[i]) / kErrorSumScale;
      }
      result.mips[mip].bits = since(sums.bits, earlier.bits) / kBitSumScale;
    }
    for (int i = 0; i < kMaxHidden; ++i) result.highest[i] = std::bit_cast<float>(now.highest[i]);
    before_ = now;
    return result;
  }

  std::vector<Group> groups() override {
    const Gpu::Scope scope(gpu_);
    return groups_.download(gpu_, kOwnStream);
  }
  void setGroups(std::span<const Group> groups) override { copy(groups_.data(), groups.data(), groups.size_bytes()); }

  std::vector<Latent> takeLatents() override {
    copy(hostLatents_.data(), latents_.data(), hostLatents_.size() * sizeof(Latent));
    return std::move(hostLatents_);
  }

 private:
  void copy(void* to, const void* from, std::size_t bytes) {
    const Gpu::Scope scope(gpu_);
    gpu_.copy(to, from, bytes, kOwnStream);
    gpu_.synchronize(kOwnStream);
  }

  Gpu& gpu_;
  Kernel kernel_;
  Layout layout_;
  std::vector<WeightPlace> places_;
  std::vector<tiled::Block> order_;
  DeviceArray<tiled::Block> blocks_;
  DeviceArray<std::uint16_t> targets_;
  DeviceArray<Latent> latents_;
  DeviceArray<Group> groups_;
  DeviceArray<TiledInput> input_;
  DeviceArray<TiledSums> sums_;
  std::vector<Latent> hostLatents_;  ///< Kept, as fresh memory takes longer to fill.
  std::shared_ptr<void> pinned_;
  std::array<Exchange, 2>& exchanges_;
  std::size_t started_ = 0;
  std::size_t finished_ = 0;
  std::vector<float> padded_ = std::vector<float>(firstTiledWeight(3));
  TiledSums before_{};
};

}  // namespace

std::unique_ptr<tiled::Trainer> makeTiledTrainer(Gpu& gpu, tiled::Problem problem) {
  const Gpu::Scope scope(gpu);
  return std::make_unique<TiledTrainer>(gpu, std::move(problem));
}

}  // namespace minidxnn::cuda
