#include "agreement.hpp"
#include "backends/reference/reference_network.hpp"
#include "compiled_networks.hpp"
#include "minidxnn/cpp/dispatch.hpp"

namespace minidxnn::test {

void PrintTo(const CompiledNetwork& network, std::ostream* stream) { *stream << network.row; }

namespace {

constexpr std::uint32_t kStartOffset = 512;

/// A batch for one compiled network, the reference's results for it, and the shader's buffers.
class NetworkTrial {
 public:
  /// With `squaredError` the targets are those of half the squared error; otherwise they are dLoss/d(output).
  NetworkTrial(const CompiledNetwork& network, bool squaredError)
      : network_(network),
        samples_(network.groupSize > 0 ? std::max(static_cast<int>(network.groupSize), 16) : 5),
        layout_(network.config),
        model_(livelyModel(network.config)),
        packed_(pack(model_, network.packing)),
        gradientLayout_(network.config, gradientPacking()),
        expectedGradients_(layout_.parameterCount()) {
    std::mt19937 random(3);
    for (int sample = 0; sample < samples_; ++sample) addSample(random, squaredError);
    // NaN before the start offset shows a read from the wrong place.
    packed_.weights.insert(packed_.weights.begin(), kStartOffset, std::byte{0xFF});
    packed_.biases.insert(packed_.biases.begin(), kStartOffset, std::byte{0xFF});
    outputs_.resize(targets_.size());
    inputGradients_.resize(inputs_.size());
    weightGradients_.resize(kStartOffset + gradientLayout_.weightBytes);
    biasGradients_.resize(kStartOffset + gradientLayout_.vectorBytes);
    logits_.resize(squaredError ? 0 : samples_ * packed_.layout.vectorBytes);
  }

  void run(NetworkKernel kernel) {
    const auto sizes = [](const BufferLayout& layout) { return uint2(layout.matrixSize[0], layout.matrixSize[1]); };
    const NetworkBuffers buffers{packed_.weights,
                                 packed_.biases,
                                 inputs_,
                                 targets_,
                                 outputs_,
                                 logits_,
                                 weightGradients_,
                                 biasGradients_,
                                 inputGradients_,
                                 sizes(packed_.layout),
                                 sizes(gradientLayout_),
                                 kStartOffset,
                                 packed_.layout.vectorBytes};
    if (network_.groupSize > 0) {
      cpp::dispatch({{samples_ / network_.groupSize}, {network_.groupSize}, network_.waveSize},
                    [&](const cpp::ThreadIds& ids) { kernel(buffers, ids.dispatchThreadId[0]); });
    } else {
      for (int sample = 0; sample < samples_; ++sample) kernel(buffers, sample);
    }
  }

  void expectOutputs() const { EXPECT_TRUE(agrees(outputs_, expectedOutputs_, tolerance())) << "outputs"; }

  void expectLogits() const {
    const bool halves = network_.packing.biasType == DataType::Float16;
    const ByteAddressBuffer buffer(logits_);
    for (std::size_t layer = 0; layer < layout_.layers.size(); ++layer) {
      std::vector<float> actual;
      std::vector<double> expected;
      for (int sample = 0; sample < samples_; ++sample) {
        std::size_t offset = sample * packed_.layout.vectorBytes + layer * packed_.layout.vectorStride;
        for (const double sum : traces_[sample].sums[layer]) {
          actual.push_back(halves ? static_cast<float>(buffer.Load<half>(offset)) : buffer.Load<float>(offset));
          expected.push_back(sum);
          offset += sizeOf(network_.packing.biasType);
        }
      }
      EXPECT_TRUE(agrees(actual, expected, tolerance())) << "logits of layer " << layer;
    }
  }

  void expectGradients() const {
    EXPECT_TRUE(agrees(inputGradients_, expectedInputGradients_, tolerance())) << "input gradients";
    const auto weightBytes = std::span(weightGradients_).subspan(kStartOffset);
    const auto biasBytes = std::span(biasGradients_).subspan(kStartOffset);
    const Model gradients = unpackGradients(network_.config, gradientPacking(), weightBytes, biasBytes);
    for (int layer = 0; layer < gradients.layerCount(); ++layer) {
      for (const std::span<const float> actual : {gradients.weights(layer), gradients.biases(layer)}) {
        const auto first = static_cast<std::size_t>(actual.data() - gradients.parameters().data());
        EXPECT_TRUE(agrees(actual, std::span(expectedGradients_).subspan(first, actual.size()), tolerance()))
            << "gradients of layer " << layer << ", from parameter " << first;
      }
    }
    // An optimizer may treat the buffers as flat arrays, so their padding must stay zero.
    const PackedModel clean = pack(gradients, gradientPacking());
    EXPECT_TRUE(std::equal(clean.weights.begin(), clean.weights.end(), weightBytes.begin())) << "weight padding";
    EXPECT_TRUE(std::equal(clean.biases.begin(), clean.biases.end(), biasBytes.begin())) << "bias padding";
  }

 private:
  PackingOptions gradientPacking() const {
    PackingOptions options = network_.packing;
    options.weightType = options.biasType = network_.gradientType;
    if (options.layout == MatrixLayout::MulOptimal) options.layout = MatrixLayout::OuterProductOptimal;
    return options;
  }

  /// Rounding errors add like a random walk, with a step for each term of each sum on the way there and back.
  double tolerance() const {
    int terms = samples_;
    for (const LayerLayout& layer : layout_.layers) terms += layer.rows + layer.columns;
    return std::sqrt(terms) * (network_.packing.weightType == DataType::Float16 ? 0x1p-11 : 0x1p-22);
  }

  /// There, rounding may put a logit on the other side, and change its slope altogether.
  bool nearAKink(const reference::Trace& trace) const {
    for (std::size_t layer = 0; layer < trace.sums.size(); ++layer) {
      if (layout_.activation(layer) != Activation::Relu && layout_.activation(layer) != Activation::LeakyRelu) continue;
      for (const double sum : trace.sums[layer]) {
        if (std::abs(sum) < tolerance() / 2) return true;
      }
    }
    return false;
  }

  void addSample(std::mt19937& random, bool squaredError) {
    const std::vector<double> parameters = widened(model_.parameters());
    std::vector<float> input(network_.config.inputs);
    reference::Trace trace;
    do {
      fillWithHalves(input, random);
      trace = reference::forward(layout_, parameters, widened(input));
    } while (nearAKink(trace));

    std::vector<float> target(network_.config.outputs);
    fillWithHalves(target, random);
    std::vector<double> outputGradient = widened(target);
    for (std::size_t i = 0; squaredError && i < target.size(); ++i) outputGradient[i] = trace.output()[i] - target[i];

    const auto append = [](auto& to, const auto& values) { to.insert(to.end(), values.begin(), values.end()); };
    append(inputs_, input);
    append(targets_, target);
    append(expectedOutputs_, trace.output());
    append(expectedInputGradients_,
           reference::backward(layout_, parameters, trace, outputGradient, expectedGradients_));
    traces_.push_back(std::move(trace));
  }

  CompiledNetwork network_;
  int samples_;
  ModelLayout layout_;
  Model model_;
  PackedModel packed_;
  BufferLayout gradientLayout_;
  std::vector<reference::Trace> traces_;
  std::vector<double> expectedGradients_, expectedOutputs_, expectedInputGradients_;
  std::vector<float> inputs_, targets_, outputs_, inputGradients_;
  std::vector<std::byte> logits_, weightGradients_, biasGradients_;
};

class ShaderNetwork : public testing::TestWithParam<CompiledNetwork> {};

TEST_P(ShaderNetwork, MatchesReferenceWhenBackwardRunsInALaterDispatch) {
  NetworkTrial trial(GetParam(), false);
  trial.run(GetParam().forward);
  trial.expectOutputs();
  trial.expectLogits();
  trial.run(GetParam().backward);
  trial.expectGradients();
}

TEST_P(ShaderNetwork, MatchesReferenceWithoutALogitsBuffer) {
  NetworkTrial trial(GetParam(), true);
  trial.run(GetParam().forwardBackward);
  trial.expectOutputs();
  trial.expectGradients();
}

TEST_P(ShaderNetwork, MatchesReferenceWithSeveralSamplesInAThread) {
  NetworkTrial trial(GetParam(), true);
  trial.run(GetParam().forwardEach);
  trial.expectOutputs();
}

INSTANTIATE_TEST_SUITE_P(Thread, ShaderNetwork, testing::ValuesIn(threadNetworks()));
INSTANTIATE_TEST_SUITE_P(Retail, ShaderNetwork, testing::ValuesIn(retailNetworks()));
INSTANTIATE_TEST_SUITE_P(Wave32, ShaderNetwork, testing::ValuesIn(wave32Networks()));
INSTANTIATE_TEST_SUITE_P(Wave8, ShaderNetwork, testing::ValuesIn(wave8Networks()));

}  // namespace

}  // namespace minidxnn::test
