#include "backends/shader/tiled_trainer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <deque>

#include "minidxnn/array.hpp"
#include "minidxnn/error.hpp"
#include "support/rounding.hpp"

namespace minidxnn::tiled {
namespace {

using compute::MatrixPath;
using shader::Context;
using shader::SharedBuffer;
using uint = unsigned;

#include "backends/shader/kernels/tiled_arguments.hlsli"

/// More in one dispatch would only push their inputs out of the cache.
constexpr std::size_t kMostBlocks = 1024;

struct StepInput {
  Step step;
  float biases[kMaxRows];
};
static_assert(offsetof(Step, tapScales) == kTapScalesAt && offsetof(Step, outputs) == kOutputScalesAt &&
                  offsetof(Step, mips) == kMipSettingsAt && offsetof(MipSettings, shrinks) == kShrinksAt &&
                  offsetof(MipSettings, lossWeights) == kLossWeightsAt && offsetof(StepInput, biases) == kBiasesAt,
              "the kernels find a step's parts by these offsets");

/// The encoder's layers as the kernel's products.
struct Products {
  /// Where one of the encoder's weights lies. A bias has only a row.
  struct Place {
    int row;
    int forwards = -1;
    int backwards = -1;
    int summed = -1;
  };

  Products(const Layout& layout, int tile) {
    const std::array<LayerSpan, kLayers> layers = layerSpans(layout);
    rows = {roundUp(layout.hidden[1], tile), roundUp(layers[0].columns - 1, tile), roundUp(layout.hidden[0], tile),
            roundUp(layout.outputs, tile)};
    for (int index = 0; index < kProducts; ++index) list[index] = productOf(rows, index);
    weights = list.back().firstWeight + list.back().rows * list.back().depth;

    const auto indexIn = [&](const Product& product, int result, int source) {
      const int row = result - product.firstRow;
      const int column = source - product.firstSource;
      return product.firstWeight + row / tile * tile * product.depth + (column / tile * tile + row % tile) * tile +
             column % tile;
    };
    for (int layer = 0; layer < kLayers; ++layer) {
      const Product& forwards = list[layer];
      const int neuronsBefore = layer == 0 ? 0 : layout.hidden[layer - 1];
      for (int neuron = 0; neuron < layers[layer].neurons; ++neuron) {
        const int row = forwards.firstRow + neuron;
        for (int column = 0; column + 1 < layers[layer].columns; ++column) {
          const bool isInput = column >= neuronsBefore;
          const int source = isInput ? rows.second + column - neuronsBefore : forwards.firstSource + column;
          places.push_back({row, indexIn(forwards, row, source),
                            indexIn(list[kProducts - 1 - (isInput ? 0 : layer)], source, row),
                            static_cast<int>(gradientIndex(forwards, neuron, source - forwards.firstSource, tile))});
        }
        places.push_back({row});
      }
    }
  }

  RowCounts rows;
  std::array<Product, kProducts> list;
  int weights = 0;
  std::vector<Place> places;
};

/// An array that may be larger than a shader can address.
class Banks {
 public:
  Banks(Context& context, std::span<const std::byte> bytes) : context_(context), bankBytes_(bankBytes(context)) {
    if (bytes.size() > kBanks * bankBytes_) {
      throw DeviceError(
          fmt::format("this texture needs an array of {:.2f} GB, but the device's shaders address {:.2f} GB; compress "
                      "fewer maps together, or on the cpu device",
                      static_cast<double>(bytes.size()) / 1e9, static_cast<double>(kBanks * bankBytes_) / 1e9));
    }
    for (std::size_t first = 0; first < bytes.size(); first += bankBytes_) {
      buffers_.push_back(context.bufferOf(bytes.subspan(first, std::min(bankBytes_, bytes.size() - first))));
    }
  }

  static std::size_t bankBytes(const Context& context) { return std::bit_floor(context.features().maxBufferBytes); }

  /// To the last registers. Those that no index reaches must hold a buffer too.
  void bind(std::array<compute::Buffer*, compute::kMaxBuffers>& registers) const {
    for (std::size_t i = 0; i < kBanks; ++i) {
      registers[registers.size() - kBanks + i] = buffers_[std::min(i, buffers_.size() - 1)].get();
    }
  }

  void download(std::span<std::byte> to) const {
    for (std::size_t first = 0; first < to.size(); first += bankBytes_) {
      context_.device()->download(*buffers_[first / bankBytes_], 0,
                                  to.subspan(first, std::min(bankBytes_, to.size() - first)));
    }
  }

 private:
  Context& context_;
  std::size_t bankBytes_;
  std::vector<SharedBuffer> buffers_;
};

std::vector<std::byte> placesOf(const Problem& problem) {
  const Layout& layout = problem.layout;
  std::vector<std::byte> bytes;
  const auto append = [&](const auto& record) {
    const auto added = std::as_bytes(std::span(&record, 1));
    bytes.insert(bytes.end(), added.begin(), added.end());
  };
  for (const MipLayout& mip : layout.mip) {
    for (int level = 0; level < kLevels; ++level) {
      const Grid& grid = mip.places(level);
      append(LevelPlace{grid.across, grid.down, layout.features[level],
                        static_cast<uint>(layout.groupAt(level, grid.first)),
                        static_cast<uint>(layout.latentAt(level, grid.first))});
    }
  }
  for (const Block& block : problem.blocks) {
    const MipLayout& mip = layout.mip[block.mip];
    const uint index = mip.blocks.first + block.y * mip.blocks.across + block.x;
    append(BlockPlace{block.x, block.y, block.mip, block.colour, mip.width - block.x * kBlockWidth,
                      mip.height - block.y * kBlockHeight, index * layout.outputs * (kBlockTexels / 2)});
  }
  return bytes;
}

compute::Pipeline& networkKernel(Context& context, MatrixPath path) {
  const compute::Features& features = context.features();
  const uint threads = path == MatrixPath::Wave ? TILED_WAVES(features.wave.tile) * features.wave.lanes : kTiledThreads;
  return context.kernel("tiled_network.hlsl", path, threads);
}

class ShaderTiledTrainer final : public Trainer {
 public:
  ShaderTiledTrainer(Context& context, MatrixPath path, Problem problem)
      : context_(context),
        inputsKernel_(context.kernel("tiled_inputs.hlsl", MatrixPath::Plain, kTiledThreads)),
        networkKernel_(networkKernel(context, path)),
        latentsKernel_(context.kernel("tiled_latents.hlsl", MatrixPath::Plain, kTiledThreads)),
        problem_(std::move(problem)),
        tile_(path == MatrixPath::Wave ? static_cast<int>(context.features().wave.tile) : kPlainTile),
        products_(problem_.layout, tile_),
        arguments_{.rows = products_.rows,
                   .planes = *std::max_element(problem_.layout.features, problem_.layout.features + kLevels),
                   .inputs = std::popcount(problem_.layout.liveInputs),
                   .outputs = problem_.layout.outputs,
                   .liveLow = static_cast<uint>(problem_.layout.liveInputs),
                   .liveHigh = static_cast<uint>(problem_.layout.liveInputs >> 32),
                   .bankShift = static_cast<uint>(std::countr_zero(Banks::bankBytes(context) / 4))},
        mostBlocks_(std::min(
            {problem_.blocks.size(), kMostBlocks, Banks::bankBytes(context) / (arguments_.inputs * kRowBytes)})),
        halves_(products_.weights),
        zeros_(kWeightSumsAt + 4 * products_.list[kLayers].firstWeight),
        latents_(context, std::as_bytes(std::span(problem_.latents))),
        targets_(context, std::as_bytes(std::span<const std::uint16_t>(problem_.targets->all()))),
        groups_(context.bufferOf(problem_.groups)),
        places_(context.bufferOf(placesOf(problem_))),
        step_(context.createBuffer(sizeof(StepInput))),
        weights_(context.bufferOf(halves_)),
        inputs_(context.createBuffer(mostBlocks_ * arguments_.inputs * kRowBytes)),
        sums_(context.bufferOf(zeros_)) {}

  bool runsAhead() const override { return true; }
  bool queues() const override { return context_.device()->queuesDownloads(); }

  void start(const Step& step, std::span<const float> weights, std::size_t first, std::size_t count) override {
    StepInput input{step};
    for (std::size_t i = 0; i < weights.size(); ++i) {
      const Products::Place& place = products_.places[i];
      if (place.summed < 0) {
        input.biases[place.row] = weights[i];
      } else {
        halves_[place.forwards] = halves_[place.backwards] = toHalf(weights[i]);
      }
    }
    context_.device()->upload(std::as_bytes(std::span(&input, 1)), *step_, 0);
    context_.device()->upload(std::as_bytes(std::span(halves_)), *weights_, 0);
    context_.device()->upload(std::span(zeros_).subspan(kPlaneSumsAt), *sums_, kPlaneSumsAt);

    arguments_.clampsPlanes = step.clampsPlanes;
    arguments_.rounds = step.rounds;
    arguments_.measures = step.measures;
    arguments_.bandsPerGradient = step.bandsPerGradient;
    forEachColour(problem_.blocks, first, count, [&](std::size_t firstOfColour, std::size_t blocks) {
      for (std::size_t done = 0; done < blocks;) done += trainSome(firstOfColour + done, blocks - done);
    });
    running_.push_back(context_.device()->downloadLater(*sums_, zeros_.size()));
  }

  StepResult finish() override {
    {
      const Context::Locked device = context_.device();
      hostSums_ = running_.front()();
    }
    running_.pop_front();
    StepResult result;
    result.weightGradients.reserve(products_.places.size());
    for (const Products::Place& place : products_.places) {
      const uint offset = place.summed < 0 ? kBiasSumsAt + 4 * place.row : kWeightSumsAt + 4 * place.summed;
      result.weightGradients.push_back(static_cast<float>(sumAt<std::int32_t>(offset)) / kWeightSumScale);
    }
    for (int mip = 0; mip < problem_.layout.mips; ++mip) {
      MipSums& sums = result.mips[mip];
      for (int plane = 0; plane < kPlanes; ++plane) {
        const auto total = [&](int sum) {
          return static_cast<double>(sumAt<std::int64_t>(planeSumAt(mip, plane, sum)));
        };
        for (int level = 0; level < kLevels; ++level) sums.gainGradients[level][plane] = total(level) / kGainSumScale;
        sums.squaredErrors[plane] = total(kErrorSum) / kErrorSumScale;
        sums.bits += total(kBitSum) / kBitSumScale;
      }
    }
    for (int layer = 0; layer < 2; ++layer) {
      for (int i = 0; i < problem_.layout.hidden[layer]; ++i) {
        result.highest[layer * kDefaultShape.hidden[0] + i] = sumAt<float>(4 * (products_.list[layer].firstRow + i));
      }
    }
    return result;
  }

  std::vector<Group> groups() override {
    context_.device()->download(*groups_, 0, std::as_writable_bytes(std::span(problem_.groups)));
    return problem_.groups;
  }

  void setGroups(std::span<const Group> groups) override {
    context_.device()->upload(std::as_bytes(groups), *groups_, 0);
  }

  std::vector<Latent> takeLatents() override {
    latents_.download(std::as_writable_bytes(std::span(problem_.latents)));
    return std::move(problem_.latents);
  }

 private:
  /// Queues as many of the blocks as are safe from the watchdog, and returns how many. The result is the same for any.
  std::size_t trainSome(std::size_t first, std::size_t blocks) {
    const std::size_t planes = arguments_.planes;
    const std::size_t batches = kBlockTexels / TILED_BATCH(tile_);
    blocks = std::min({blocks, mostBlocks_, context_.mostGroups(inputsKernel_, shader::kMaxGroups) / planes,
                       context_.mostGroups(networkKernel_, shader::kMaxGroups) / batches,
                       context_.mostGroups(latentsKernel_, shader::kMaxGroups) / planes});
    arguments_.firstBlock = static_cast<uint>(first);
    compute::Dispatch buffers{.reads = {step_.get(), places_.get(), weights_.get()},
                              .writes = {inputs_.get(), sums_.get(), groups_.get()}};
    targets_.bind(buffers.reads);
    latents_.bind(buffers.writes);
    context_.dispatch(inputsKernel_, blocks * planes, arguments_, buffers);
    context_.dispatch(networkKernel_, blocks * batches, arguments_, buffers);
    context_.dispatch(latentsKernel_, blocks * planes, arguments_, buffers);
    return blocks;
  }

  template <typename T>
  T sumAt(std::size_t offset) const {
    T value;
    std::memcpy(&value, &hostSums_[offset], sizeof value);
    return value;
  }

  Context& context_;
  compute::Pipeline& inputsKernel_;
  compute::Pipeline& networkKernel_;
  compute::Pipeline& latentsKernel_;
  Problem problem_;
  int tile_;
  Products products_;
  TiledArguments arguments_;
  std::size_t mostBlocks_;
  std::vector<std::uint16_t> halves_;
  std::vector<std::byte> zeros_;  ///< As many as the sums.
  std::vector<std::byte> hostSums_;
  Banks latents_;
  Banks targets_;
  SharedBuffer groups_;
  SharedBuffer places_;
  SharedBuffer step_;
  SharedBuffer weights_;
  SharedBuffer inputs_;
  SharedBuffer sums_;
  std::deque<std::function<std::vector<std::byte>()>> running_;  ///< The sums of each step that is not finished.
};

}  // namespace
}  // namespace minidxnn::tiled

namespace minidxnn::shader {

std::unique_ptr<tiled::Trainer> makeTiledTrainer(Context& context, compute::MatrixPath path, tiled::Problem problem) {
  return std::make_unique<tiled::ShaderTiledTrainer>(context, path, std::move(problem));
}

}  // namespace minidxnn::shader
