// The encodings, losses and optimizers of mlp.hlsl, against the engine's.

#include "agreement.hpp"
#include "backends/reference/reference_encoding.hpp"
#include "minidxnn/cpp/hlsl_compat.hpp"
#include "minidxnn/hlsl/mlp.hlsl"
#include "minidxnn/packing.hpp"
#include "minidxnn/trainer.hpp"

namespace minidxnn::test {
namespace {

template <int N>
std::vector<float> elementsOf(const mininn::LongVector<float, N>& values) {
  std::vector<float> elements(N);
  mininn::storeVector(elements, 0, values);
  return elements;
}

template <int Inputs, typename Encoder>
void expectEncodingAgrees(const Encoding& encoding, Encoder encoder) {
  const Model model = livelyModel({.inputs = Inputs, .encoding = encoding, .outputs = 1});
  const PackedModel packed = pack(model);
  const std::vector<double> table = widened(model.encodingParameters());
  std::vector<float> gradients(table.size());
  if constexpr (requires { encoder.setTable(packed.encoding); }) {
    encoder.setTable(packed.encoding);
    encoder.setGradientCache(gradients);
    for (int level = 0; const std::uint32_t resolution : packed.layout.gridResolutions) {
      encoder.setResolution(resolution, level++);
    }
  }

  std::mt19937 random(5);
  std::vector<float> values, inputGradients;
  std::vector<double> expectedValues, expectedInputGradients, expectedGradients(table.size());
  const std::vector<float> edges{-1, -0x1p-20F, 0, 1, 2, NAN};
  for (std::size_t sample = 0; sample < 40; ++sample) {
    vector<float, Inputs> input;
    vector<float, Encoder::SIZE> gradient;
    fillWithHalves(input.data, random, -0.2F, 1.2F);
    fillWithHalves(gradient.data, random);
    if (sample < edges.size() && !table.empty()) input[sample % Inputs] = edges[sample];
    std::ranges::copy(elementsOf(encoder.forward(input)), std::back_inserter(values));
    std::ranges::copy(elementsOf(encoder.backward(gradient, input)), std::back_inserter(inputGradients));

    const reference::Encoded encoded =
        reference::encode(ModelLayout(model.config()).encoding, table, widened(input.data));
    std::ranges::copy(encoded.values, std::back_inserter(expectedValues));
    for (const auto& term : encoded.terms) expectedGradients[term.parameter] += term.weight * gradient[term.column];
    for (int i = 0; i < Inputs; ++i) {
      double& sum = expectedInputGradients.emplace_back();
      for (int column = 0; column < Encoder::SIZE; ++column) {
        sum += gradient[column] * encoded.inputSlopes[column * Inputs + i];
      }
    }
  }
  // The sample with a NaN coordinate has only NaN for values.
  for (std::size_t i = 0; i < values.size(); ++i) {
    ASSERT_EQ(std::isnan(values[i]), !table.empty() && i / Encoder::SIZE == edges.size() - 1) << "value " << i;
    if (std::isnan(values[i])) expectedValues[i] = values[i] = 0;
  }
  EXPECT_TRUE(agrees(values, expectedValues, 2e-5));
  EXPECT_TRUE(agrees(inputGradients, expectedInputGradients, 2e-5));
  EXPECT_TRUE(agrees(gradients, expectedGradients, 2e-5));
}

TEST(ShaderEncodings, PositionalMatchesReferenceAtHighOctaves) {
  expectEncodingAgrees<3>(PositionalEncoding{12}, mininn::encodings::Positional<3, 12>{});
}

TEST(ShaderEncodings, DenseGridMatchesReferenceInsideAndOutside) {
  expectEncodingAgrees<2>(DenseGridEncoding{7, 5}, mininn::encodings::DenseGrid<2, 5>{});
  expectEncodingAgrees<1>(DenseGridEncoding{9, 2, Edge::Wrap}, mininn::encodings::DenseGrid<1, 2, true>{});
}

TEST(ShaderEncodings, HashGridMatchesReferenceOnDenseAndHashedLevels) {
  // Level 1 fills its table exactly.
  expectEncodingAgrees<2>(HashGridEncoding{4, 2, 6, 4, 2, Edge::Wrap}, mininn::encodings::HashGrid<2, 4, 2, 6, true>{});
  // The last level has 2^33 vertices.
  expectEncodingAgrees<3>(HashGridEncoding{3, 1, 8, 2, 32}, mininn::encodings::HashGrid<3, 3, 1, 8>{});
}

/// Trains three biases, which with a zero input are the outputs, here and on the reference device.
template <typename MakeStep>
void expectTrainingAgrees(const TrainingConfig& config, mininn::losses::Loss loss, MakeStep makeStep) {
  const Model model = livelyModel({.inputs = 1, .outputs = 3});
  Trainer trainer(Device("reference"), model, config);
  const std::vector<float> input{0};
  const vector<float, 3> target(2.0F, -0.1F, -1.0F);
  vector<float, 3> biases(model.biases(0)[0], model.biases(0)[1], model.biases(0)[2]);
  std::array<vector<float, 2>, 3> moments;
  for (uint number = 1; number <= 12; ++number) {
    trainer.step(input, target.data);
    EXPECT_NEAR(loss.value(biases, target), trainer.status().loss, 1e-5 * trainer.status().loss);
    const vector<float, 3> gradient = loss.gradient(biases, target);
    for (int i = 0; i < 3; ++i) biases[i] = makeStep(number).update(biases[i], gradient[i], moments.at(i));
  }
  EXPECT_TRUE(agrees(biases.data, widened(trainer.model().biases(0)), 1e-5));
}

TEST(ShaderTraining, EachLossAndOptimizerMatchesTheEngine) {
  namespace losses = mininn::losses;
  namespace optimizers = mininn::optimizers;
  const float mean = 1.0F / 3;
  expectTrainingAgrees({{LossKind::L2}, {OptimizerKind::Adam, 0.1F}}, losses::l2(mean),
                       [](uint number) { return optimizers::adam(number, 0.1F); });
  expectTrainingAgrees({{LossKind::RelativeL2, 0.5F}, {OptimizerKind::Adam, 0.1F, 0.5F, 0.9F, 0.01F, 0.2F}},
                       losses::relativeL2(mean, 0.5F),
                       [](uint number) { return optimizers::adam(number, 0.1F, 0.5F, 0.9F, 0.01F, 0.2F); });
  expectTrainingAgrees({{LossKind::L1}, {OptimizerKind::Lion, 0.1F, 0.8F, 0.7F, 1e-6F, 0.3F}}, losses::l1(mean),
                       [](uint) { return optimizers::lion(0.1F, 0.8F, 0.7F, 1e-6F, 0.3F); });
  expectTrainingAgrees({{.kind = LossKind::Huber, .delta = 0.7F},
                        {.kind = OptimizerKind::Sgd, .learningRate = 0.2F, .weightDecay = 0.1F}},
                       losses::huber(mean, 0.7F), [](uint) { return optimizers::sgd(0.2F, 0.1F); });
}

TEST(ShaderTraining, AGradientThatIsNotFiniteChangesNothing) {
  vector<float, 2> moments(1.0F, 2.0F);
  for (const float gradient : {INFINITY, -INFINITY, NAN}) {
    EXPECT_EQ(mininn::optimizers::adam(1, 0.1F).update(3, gradient, moments), 3);
  }
  EXPECT_THAT(moments.data, testing::ElementsAre(1, 2));
}

}  // namespace
}  // namespace minidxnn::test
