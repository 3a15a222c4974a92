// Every device shares its formulas with the reference, so their agreement cannot show a wrong formula. These values do
// not come from them: they are PyTorch's, or worked out from the words in the public headers.

#include <cmath>
#include <numbers>

#include "engine/fixtures.hpp"
#include "model/layout.hpp"
#include "model/training_plan.hpp"

namespace minidxnn::test {
namespace {

auto near(const Floats& expected) { return testing::Pointwise(testing::FloatNear(2e-6F), expected); }

/// output = activation(weight * input)
Model singleWeight(float weight, Activation activation = Activation::Identity) {
  return {{.inputs = 1, .outputs = 1, .outputActivation = activation, .outputFrequency = 3, .bias = false},
          Floats{weight}};
}

/// What an encoding yields for one sample, when table entry i holds i.
Floats encodedBy(const Encoding& encoding, const Floats& input) {
  ModelConfig config{.inputs = static_cast<int>(input.size()), .encoding = encoding, .outputs = 1, .bias = false};
  config.outputs = ModelLayout(config).encoding.width;
  Model model(config);
  for (std::size_t i = 0; i < model.weights(0).size(); ++i) model.weights(0)[i] = i % (config.outputs + 1) == 0 ? 1 : 0;
  float index = 0;
  for (float& entry : model.encodingParameters()) entry = index++;
  return infer(Device("reference"), model, input);
}

/// The weight after each of three steps from 1, with L2 loss.
Floats weightsUnder(const Optimizer& optimizer) {
  Trainer trainer(Device("reference"), singleWeight(1), {.optimizer = optimizer});
  Floats weights;
  for (const auto& [input, target] : {std::pair{1.0F, 0.0F}, {2.0F, 3.0F}, {0.5F, -1.0F}}) {
    trainer.step(Floats{input}, Floats{target});
    weights.push_back(parametersOf(trainer)[0]);
  }
  return weights;
}

TEST(KnownValues, OfActivations) {
  const std::pair<Activation, Floats> known[]{
      {Activation::Identity, {-2.5F, -0.5F, 0.25F, 3}},
      {Activation::Relu, {0, 0, 0.25F, 3}},
      {Activation::LeakyRelu, {-0.025F, -0.005F, 0.25F, 3}},
      {Activation::Sigmoid, {0.07585818F, 0.377540669F, 0.562176501F, 0.952574127F}},
      {Activation::Tanh, {-0.986614298F, -0.462117157F, 0.244918662F, 0.995054754F}},
      {Activation::Sine, {-0.937999977F, -0.997494987F, 0.68163876F, 0.412118485F}},
      {Activation::Softplus, {0.0788897343F, 0.474076984F, 0.82593942F, 3.04858735F}},
      {Activation::Exp, {0.0820849986F, 0.60653066F, 1.28402542F, 20.0855369F}},
      {Activation::Silu, {-0.18964545F, -0.188770334F, 0.140544125F, 2.85772238F}},
      {Activation::Gelu, {-0.0150842661F, -0.15428599F, 0.149675351F, 2.99636261F}},
      {Activation::CubicGelu, {0, -0.5F * 81 / 256, 0.25F * 1215 / 2048, 3}},
  };
  for (const auto& [activation, values] : known) {
    EXPECT_THAT(infer(Device("reference"), singleWeight(1, activation), {-2.5F, -0.5F, 0.25F, 3}), near(values))
        << "activation " << static_cast<int>(activation);
  }
}

TEST(KnownValues, OfExpAndTanhOverAllFloatsOnEveryCpuPath) {
  Floats inputs{0, 88.72F, 88.73F, -104, 3e38F, -3e38F, INFINITY, -INFINITY};
  for (int i = -20000; i < 20000; ++i) inputs.push_back(static_cast<float>(i) * 0.004567F);
  for (int i = 0; i < 400; ++i) inputs.push_back(std::pow(-0.85F, static_cast<float>(i)));
  const std::vector<DeviceInfo> devices = listDevices();
  for (const std::string& path : std::ranges::find(devices, "cpu", &DeviceInfo::name)->paths) {
    const Device cpu("cpu", {.path = path});
    for (const Activation activation : {Activation::Exp, Activation::Tanh}) {
      const Floats outputs = infer(cpu, singleWeight(1, activation), inputs);
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        const float exact = activation == Activation::Exp ? std::exp(inputs[i]) : std::tanh(inputs[i]);
        ASSERT_TRUE(outputs[i] == exact || std::abs(outputs[i] / exact - 1) < 4e-7F ||
                    std::abs(outputs[i] - exact) < 2e-38F)
            << path << " gives " << outputs[i] << " for " << inputs[i];
      }
      EXPECT_TRUE(std::isnan(infer(cpu, singleWeight(1, activation), {NAN})[0])) << path;
    }
  }
}

TEST(KnownValues, OfSineSoftplusAndTheirSlopesOnEveryCpuPath) {
  Floats inputs{0, 1e4F, -1e4F};
  for (int i = -20000; i < 20000; ++i) inputs.push_back(static_cast<float>(i) * (i % 2 == 0 ? 0.000456F : 0.4567F));
  const Floats ones(inputs.size(), 1);
  const Model sine({.inputs = 1, .outputs = 1, .outputActivation = Activation::Sine, .bias = false}, Floats{1});
  for (const std::string& path : Target{"cpu", ""}.open().info().paths) {
    const Device cpu("cpu", {.path = path});
    Floats cosines(inputs.size());
    Network(cpu, sine).backward(inputs, ones, {}, cosines);
    const Floats sines = infer(cpu, sine, inputs);
    const Floats softplus = infer(cpu, singleWeight(1, Activation::Softplus), inputs);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const double x = inputs[i];
      ASSERT_NEAR(sines[i], std::sin(x), 4e-7) << path << " at " << x;
      ASSERT_NEAR(cosines[i], std::cos(x), 4e-7) << path << " at " << x;
      const double smooth = std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
      ASSERT_NEAR(softplus[i], smooth, 2e-7 * std::max(smooth, 1.0)) << path << " at " << x;
    }
    const Floats far = infer(cpu, sine, {1e6F, 2e7F, 3e38F, -3e38F, INFINITY});
    EXPECT_NEAR(far[0], std::sin(1e6), 0.07) << path;
    for (int i = 1; i < 4; ++i) EXPECT_LE(std::abs(far[i]), 1) << path;
    EXPECT_TRUE(std::isnan(far[4])) << path;
  }
}

TEST(KnownValues, OfActivationsWithAParameter) {
  const std::tuple<Activation, std::optional<float>, Floats> known[]{
      {Activation::LeakyRelu, 0.2F, {-0.5F, -0.1F, 0.25F, 3}},
      {Activation::Softplus, 10.0F, {0, 0.000671534849F, 0.257888973F, 3}},
      {Activation::Elu, {}, {-0.917915001F, -0.39346934F, 0.25F, 3}},
      {Activation::Elu, 2.0F, {-1.83583F, -0.786938681F, 0.25F, 3}},
      {Activation::Squareplus, {}, {0.350781059F, 0.780776406F, 1.13278222F, 3.30277564F}},
      {Activation::Squareplus, 10.0F, {0.00399362041F, 0.0192582404F, 0.285078106F, 3.00332964F}},
  };
  for (const auto& [activation, parameter, values] : known) {
    ModelConfig config = singleWeight(1, activation).config();
    config.outputParameter = parameter;
    EXPECT_THAT(infer(Device("reference"), {config, Floats{1}}, {-2.5F, -0.5F, 0.25F, 3}), near(values))
        << "activation " << static_cast<int>(activation);
  }
}

TEST(KnownValues, OfExactGeluAreTheErrorFunctions) {
  for (int step = -2000; step <= 2000; ++step) {
    const double z = 0.01 * step;
    ASSERT_NEAR(formulas::activate(formulas::kExactGelu, z, 1.0), z * std::erfc(-z / std::numbers::sqrt2) / 2, 1e-9)
        << z;
  }
}

TEST(KnownValues, OfASkipConnectionAndAFrequencyForEachLayer) {
  const ModelConfig config{.inputs = 2,
                           .hidden = {1, 1},
                           .outputs = 1,
                           .hiddenActivation = Activation::Sine,
                           .bias = false,
                           .hiddenFrequencies = {3, 0.5F},
                           .skipLayer = 1};
  const float expected = 7 * std::sin(0.5F * (3 * std::sin(3 * (0.1F + 2 * 0.2F)) + 4 * 0.1F + 5 * 0.2F));
  EXPECT_THAT(infer(Device("reference"), {config, Floats{1, 2, 3, 4, 5, 7}}, {0.1F, 0.2F}), near({expected}));
}

TEST(KnownValues, OfLosses) {
  const std::pair<Loss, double> known[]{{{LossKind::L2}, 1.578125},
                                        {{LossKind::L1}, 0.9375},
                                        {{LossKind::RelativeL2}, 0.260940175},
                                        {{.kind = LossKind::Huber, .delta = 0.5F}, 0.3828125},
                                        {{.kind = LossKind::L1, .weights = {4}}, 3.75}};
  for (const auto& [loss, value] : known) {
    Trainer trainer(Device("reference"), singleWeight(1), {.loss = loss});
    trainer.step(Floats{-2.5F, -0.5F, 0.25F, 3}, Floats{-1, -0.25F, 0.25F, 1});
    EXPECT_NEAR(trainer.status().loss, value, 1e-8);
  }
}

TEST(KnownValues, OfOptimizers) {
  EXPECT_THAT(weightsUnder({.kind = OptimizerKind::Sgd, .learningRate = 0.1F, .weightDecay = 0.5F}),
              near({0.75F, 1.3125F, 1.08125F}));
  EXPECT_THAT(weightsUnder({.learningRate = 0.1F, .beta1 = 0.8F, .beta2 = 0.9F, .epsilon = 1e-3F, .weightDecay = 0.5F}),
              near({0.850049975F, 0.857336718F, 0.832454061F}));
  // The gradients are 2, -4.8 and 1.4, and their blends with the momentum 0.2, 0.42 and -1.57.
  EXPECT_THAT(weightsUnder({.kind = OptimizerKind::Lion, .learningRate = 0.1F, .beta1 = 0.9F, .beta2 = 0.5F}),
              near({0.9F, 0.8F, 0.9F}));
}

TEST(KnownValues, OfSchedules) {
  const auto factors = [](ScheduleKind kind) {
    Floats values;
    for (const int step : {0, 1, 2, 3, 4, 6, 100}) {
      values.push_back(static_cast<float>(scheduleFactor({kind, 2, 6, 0.0625F}, step)));
    }
    return values;
  };
  EXPECT_THAT(factors(ScheduleKind::Constant), near({0.5F, 1, 1, 1, 1, 1, 1}));
  EXPECT_THAT(factors(ScheduleKind::Linear), near({0.5F, 1, 1, 0.765625F, 0.53125F, 0.0625F, 0.0625F}));
  EXPECT_THAT(factors(ScheduleKind::Cosine), near({0.5F, 1, 1, 0.8627063F, 0.53125F, 0.0625F, 0.0625F}));
  EXPECT_THAT(factors(ScheduleKind::Exponential), near({0.5F, 1, 1, 0.5F, 0.25F, 0.0625F, 0.0625F}));
}

TEST(KnownValues, OfThePositionalEncoding) {
  constexpr float kRoot = std::numbers::sqrt2_v<float> / 2;
  EXPECT_THAT(encodedBy(PositionalEncoding{2}, {0.25F, -0.5F}), near({kRoot, kRoot, -1, 0, 1, 0, 0, -1}));
}

TEST(KnownValues, OfThePositionalEncodingInputByInput) {
  constexpr float kRoot = std::numbers::sqrt2_v<float> / 2;
  EXPECT_THAT(encodedBy(PositionalEncoding{2, WaveOrder::ByInput}, {0.25F, -0.5F}),
              near({kRoot, kRoot, 1, 0, -1, 0, 0, -1}));
}

TEST(KnownValues, OfTriangleWaves) {
  // The fractions of the periods are 0.15, 0.55 and 0.1; and then 0.9, 0.05 and 0.1.
  EXPECT_THAT(encodedBy(TriangleWaveEncoding{3}, {0.3F, -0.2F}), near({0.4F, -0.8F, 0.6F, 0.6F, 0.8F, 0.6F}));
}

TEST(KnownValues, OfOneBlob) {
  // Beyond half its radius the bump has 53/512 of its weight on each side. The first and the last bin are neighbours.
  constexpr float kTail = 53.0F / 512;
  EXPECT_THAT(encodedBy(OneBlobEncoding{4}, {0.5F, 0.125F}), near({0, 0.5F, 0.5F, 0, 1 - 2 * kTail, kTail, 0, kTail}));
  EXPECT_THAT(encodedBy(OneBlobEncoding{4}, {-1, 2.5F}), near({0.5F, 0, 0, 0.5F, 0, 0, 0, 1}));
}

TEST(KnownValues, OfSphericalHarmonics) {
  // The usual polynomials, at a vector that is not of unit length.
  const float x = 0.5F;
  const float y = -0.25F;
  const float z = 0.75F;
  EXPECT_THAT(
      encodedBy(SphericalHarmonicsEncoding{3}, {(x + 1) / 2, (y + 1) / 2, (z + 1) / 2}),
      near({0.2820948F, -0.4886025F * y, 0.4886025F * z, -0.4886025F * x, 1.0925484F * x * y, -1.0925484F * y * z,
            0.3153916F * (3 * z * z - 1), -1.0925484F * x * z, 0.5462742F * (x * x - y * y)}));

  // All 64, from the standard library's associated Legendre functions, which have the Condon-Shortley sign too.
  const double polar = 1.1;
  const double azimuth = 2.3;
  Floats expected;
  for (int l = 0; l < 8; ++l) {
    for (int m = -l; m <= l; ++m) {
      const double around = m == 0 ? 1 : std::numbers::sqrt2 * (m > 0 ? std::cos(m * azimuth) : std::sin(-m * azimuth));
      expected.push_back(static_cast<float>(std::sph_legendre(l, std::abs(m), polar) * around));
    }
  }
  const auto input = [](double component) { return static_cast<float>((component + 1) / 2); };
  EXPECT_THAT(
      encodedBy(SphericalHarmonicsEncoding{8}, {input(std::sin(polar) * std::cos(azimuth)),
                                                input(std::sin(polar) * std::sin(azimuth)), input(std::cos(polar))}),
      near(expected));
}

TEST(KnownValues, OfAComposite) {
  const CompositeEncoding composite{{{DenseGridEncoding{3, 1}, 2, 1},
                                     {IdentityEncoding{2, -1}, 1, 2},
                                     {ConstantEncoding{2, 7}},
                                     {DenseGridEncoding{2, 1}, 1, 1}}};
  EXPECT_THAT(encodedBy(composite, {9, 0.25F, 0.75F}), near({1.5F, -0.5F, 0.5F, 7, 7, 3.25F}));
}

TEST(KnownValues, OfInterpolations) {
  // At vertex 1.25 and 1.625 of 0 to 2. Smoothstep makes 5/32 of a quarter.
  EXPECT_THAT(encodedBy(DenseGridEncoding{3, 1, Edge::Clamp, Interpolation::Smoothstep}, {0.625F}),
              near({1 + 5.0F / 32}));
  EXPECT_THAT(encodedBy(DenseGridEncoding{3, 1, Edge::Clamp, Interpolation::Nearest}, {0.625F, 0.8125F}),
              near({1 + 3 * 2}));
  EXPECT_THAT(encodedBy(DenseGridEncoding{4, 1, Edge::Wrap, Interpolation::Nearest}, {0.9F}), near({0}));
}

TEST(KnownValues, OfStaggeredGrids) {
  const auto grid = [](int levels, int log2Entries, GridStorage storage,
                       Interpolation interpolation = Interpolation::Nearest) {
    return StaggeredGridEncoding{levels, 1, log2Entries, 3, 2, storage, interpolation};
  };
  // Level 0 has 2 cells and 9 vertices, padded to 16 entries. Level 1 has 5 cells and 6 x 6 vertices.
  EXPECT_THAT(encodedBy(grid(2, 9, GridStorage::Hashed, Interpolation::Linear), {0.125F, 0.5F}),
              near({0.75F + 3 * 1.5F, 16 + 1.125F + 6 * 3}));
  // Vertex (1, 3) hashes to 1 xor (3 * 2654435761 mod 16) = 2. Tiled, it is number 19, in a table of 9.
  EXPECT_THAT(encodedBy(grid(2, 4, GridStorage::Hashed), {0.125F, 0.5F}), near({3, 16 + 2}));
  EXPECT_THAT(encodedBy(grid(2, 4, GridStorage::Tiled), {0.125F, 0.5F}), near({3, 9 + 1}));
  // Vertex (-1, 0) is number 2^32 - 1, which leaves 15 of 16 and 3 of 9.
  EXPECT_THAT(encodedBy(grid(1, 4, GridStorage::Dense), {-0.5F, 0}), near({15}));
  EXPECT_THAT(encodedBy(grid(1, 4, GridStorage::Tiled), {-0.5F, 0}), near({3}));
  // The fourth axis has the factor 3674653429, which leaves 5 of 16.
  EXPECT_THAT(encodedBy(grid(1, 4, GridStorage::Hashed), {0, 0, 0, 0.5F}), near({5}));
}

TEST(KnownValues, OfDenseGrids) {
  // Entries are linear in the vertex, so blending gives 2 (x + 3 y) and one more, at x = 0.5 and y = 1.5.
  EXPECT_THAT(encodedBy(DenseGridEncoding{3, 2}, {0.25F, 0.75F}), near({10, 11}));
  EXPECT_THAT(encodedBy(DenseGridEncoding{3, 1}, {-4, 7, 0.5F}), near({0 + 3 * 2 + 9 * 1}));
  // A quarter of the way from the last vertex back to the first.
  EXPECT_THAT(encodedBy(DenseGridEncoding{4, 1, Edge::Wrap}, {-0.1875F}), near({2.25F}));
}

TEST(KnownValues, OfHashGrids) {
  // Level 0 is dense, with 9 entries. Vertex (3, 6) of level 1 hashes to 3 xor (6 * 2654435761 mod 16) = 5.
  EXPECT_THAT(encodedBy(HashGridEncoding{2, 1, 4, 3, 3}, {0.375F, 0.75F}), near({0.75F + 3 * 1.5F, 9 + 5}));
}

TEST(KnownValues, OfLatentGrids) {
  // Texel (1, 6) of 8 x 8 lies in cell (0, 3) of 4 x 4, a quarter of a cell right of its centre and above it.
  const auto tapsOf = [](Taps taps, Edge edge) {
    Floats values = encodedBy(QuantizedGridEncoding{8, 8, 1, {{2, 1, 4, taps}}, edge}, {1.5F / 8, 6.5F / 8});
    EXPECT_THAT(Floats(values.end() - 8, values.end()), near({0, 1, 0, 0, 0, 0, 1, 0}));
    values.resize(values.size() - 8);
    return values;
  };
  EXPECT_THAT(tapsOf(Taps::Nearest, Edge::Clamp), near({12}));
  EXPECT_THAT(tapsOf(Taps::Bilinear, Edge::Clamp), near({0.25F + 4 * 2.75F}));
  EXPECT_THAT(tapsOf(Taps::Block2x2, Edge::Clamp), near({8, 9, 12, 13}));
  EXPECT_THAT(tapsOf(Taps::Block3x3, Edge::Clamp), near({8, 8, 9, 12, 12, 13, 12, 12, 13}));
  EXPECT_THAT(tapsOf(Taps::Block3x3, Edge::Wrap), near({11, 8, 9, 15, 12, 13, 3, 0, 1}));
}

TEST(KnownValues, OfLatentMips) {
  // The first table has 4 x 4 cells for mips 0 and 1, and the second one cell for mips 2 and 3.
  const QuantizedGridEncoding encoding{8, 8, 4, {{2, 1, 4, Taps::Nearest, 2}}};
  EXPECT_THAT(encodedBy(encoding, {0.6F, 0.3F, 1}), near({6, 0, 0, 1, 0, 0, 1, 0, 0, 0, 1, 0, 0}));
  EXPECT_THAT(encodedBy(encoding, {0.6F, 0.3F, 2}), near({16, 0, 1, 0, 0, 1, 0, 0, 0, 0, 0, 1, 0}));
}

TEST(KnownValues, OfSettledLatents) {
  Model model({.inputs = 2, .encoding = QuantizedGridEncoding{4, 1, 1, {{1, 1, 2, Taps::Nearest}}}, .outputs = 1});
  const Floats latents{-0.9F, -0.1F, 0.4F, 0.7F};
  std::copy(latents.begin(), latents.end(), model.encodingParameters().begin());
  Trainer trainer(Device("reference"), model, {.optimizer = {.learningRate = 0}, .quantization = {1, 0, 2}});
  const auto afterStep = [&] {
    trainer.step(Floats{0.5F, 0.5F}, Floats{0});
    const Floats parameters = parametersOf(trainer);
    return Floats(parameters.end() - 4, parameters.end());
  };
  // The levels are -1, -1/3, 1/3 and 1. Half way, latents within a quarter of their spacing have settled.
  EXPECT_THAT(afterStep(), near(latents));
  EXPECT_THAT(afterStep(), near({-1, -0.1F, 1.0F / 3, 0.7F}));
  EXPECT_THAT(afterStep(), near({-1, -1.0F / 3, 1.0F / 3, 1}));
}

}  // namespace
}  // namespace minidxnn::test
