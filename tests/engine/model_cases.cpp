#include "engine/model_cases.hpp"

#include <stdexcept>

namespace minidxnn::test {
namespace {

using enum Activation;

constexpr DataType kF32 = DataType::Float32;
constexpr DataType kF16 = DataType::Float16;
constexpr Placement kOnHost{Memory::Host, 0};
constexpr Placement kOnDevice{Memory::Device, 0};
constexpr Placement kUnaligned{Memory::Device, 1};

constexpr Optimizer kPlainSgd{.kind = OptimizerKind::Sgd, .learningRate = 0.1F};
constexpr Optimizer kDecayingSgd{.kind = OptimizerKind::Sgd, .learningRate = 0.05F, .weightDecay = 0.1F};
constexpr Optimizer kPlainAdam{.learningRate = 0.003F};
constexpr Optimizer kDecayingAdam{
    .learningRate = 0.01F, .beta1 = 0.8F, .beta2 = 0.9F, .epsilon = 1e-3F, .weightDecay = 0.2F};
constexpr Optimizer kSparseAdam{
    .learningRate = 0.01F, .weightDecay = 0.1F, .encodingRateFactor = 5, .sparseEncoding = true};
constexpr Optimizer kDecayingLion{.kind = OptimizerKind::Lion, .learningRate = 0.003F, .weightDecay = 0.5F};
constexpr Optimizer kSparseLion{
    .kind = OptimizerKind::Lion, .learningRate = 0.003F, .encodingRateFactor = 10, .sparseEncoding = true};

ModelConfig unbiased(ModelConfig config) {
  config.bias = false;
  return config;
}

// clang-format off
std::vector<ModelCase> shapeCases() {
  const Loss huber{.kind = LossKind::Huber, .delta = 0.5F};
  return {
      {"OneWeight", unbiased({1, {}, {}, 1}), {{}, kPlainSgd}},
      {"NoHiddenLayer", {7, {}, {}, 5, Relu, Softplus}, {huber, kDecayingAdam}, kF16, kF16, kUnaligned},
      {"Small", {5, {}, {24}, 3}, {{}, kPlainAdam}},
      {"MixedWidths", {3, {}, {17, 256, 48, 3, 1}, 3, Tanh, Identity}, {{.weights = {2, 0, 0.5F}}, kDecayingSgd},
       kF32, kF32, kUnaligned},
      {"WidestEnds", {256, {}, {17}, 256, Silu, Tanh}, {{}, kDecayingLion}, kF16, kF32, kOnHost, 70},
      {"Width32", unbiased({32, {}, {32, 32, 32}, 16}), {{}, kPlainAdam}, kF16, kF16, kOnDevice},
      {"Width64", {32, {}, {64, 64, 64}, 16}, {{}, kPlainSgd}, kF16, kF32, kOnDevice},
      {"Width128", unbiased({32, {}, {128, 128}, 16}), {{}, kPlainSgd}, kF16, kF16, {Memory::Device, 3}, 70},
      {"ThreeOf256", {20, {}, {256, 256, 256}, 9, CubicGelu, Identity}, {huber, kPlainSgd}, kF32, kF16, kOnHost, 40},
      {"EightOf128", unbiased({9, {}, std::vector(8, 128), 4, Gelu, Sigmoid}), {{LossKind::RelativeL2}, kPlainAdam},
       kF16, kF32, kUnaligned, 40},
      {"OddAndWide", {37, {}, {201, 129, 140, 131, 255}, 5, LeakyRelu}, {{}, kPlainSgd}, kF32, kF32, kUnaligned, 40},
      {"Uv", unbiased({2, {}, {64, 64, 64, 64}, 2, LeakyRelu, Sigmoid}), {{LossKind::L1}, kPlainAdam}, kF32, kF32,
       kOnDevice, 70},
  };
}

std::vector<ModelCase> encodingCases() {
  const Schedule cosine{ScheduleKind::Cosine, 1, 4, 0.1F};
  return {
      {"Positional1d", {1, PositionalEncoding{12}, {48}, 1, Sigmoid, Sine, 1, 2.5F}, {{}, kPlainAdam, cosine}},
      {"Positional3d", {3, PositionalEncoding{5}, {32, 17}, 2, Sine, Exp, 4}, {{LossKind::RelativeL2}, kPlainAdam},
       kF16, kF16, kOnHost},
      {"Dense1dWrap", {1, DenseGridEncoding{9, 3, Edge::Wrap}, {16}, 4, Exp, Silu}, {{}, kDecayingSgd}},
      {"Dense2dClamp", {2, DenseGridEncoding{200, 8}, {20}, 3, Softplus, Gelu},
       {{.kind = LossKind::Huber, .delta = 0.3F, .weights = {1, 3, 0.25F}}, kSparseAdam}, kF32, kF16, kUnaligned},
      {"Dense3dWrap", {3, DenseGridEncoding{5, 1, Edge::Wrap}, {8, 8}, 3, Identity, LeakyRelu},
       {{.kind = LossKind::L1, .weights = {0.5F, 1, 2}}, kDecayingLion}, kF16, kF32, kOnDevice},
      {"Hash1dClamp", {1, HashGridEncoding{3, 6, 4, 8, 2}, {}, 6, Relu, Relu}, {{}, kSparseLion}},
      {"Hash2dClamp", {2, HashGridEncoding{16, 2, 10, 4, 1.4}, {64, 64}, 3},
       {{.kind = LossKind::RelativeL2, .epsilon = 0.1F, .weights = {1, 2, 3}}, kSparseAdam}, kF32, kF32, kOnDevice},
      {"Hash2dWrap", unbiased({2, HashGridEncoding{5, 1, 6, 2, 2, Edge::Wrap}, {33}, 2, LeakyRelu, CubicGelu}),
       {{}, kDecayingAdam}},
      {"Hash3dWrap", {3, HashGridEncoding{3, 4, 16, 6, 3, Edge::Wrap}, {32}, 1, Silu}, {{}, kPlainSgd}, kF32, kF32,
       kUnaligned},
  };
}

std::vector<ModelCase> componentCases() {
  using enum Interpolation;
  // Runs overlap, and input 5 is not read.
  const CompositeEncoding waves{{{PositionalEncoding{3, WaveOrder::ByInput}, 1, 2}, {TriangleWaveEncoding{7}, 0, 3},
                                 {OneBlobEncoding{5}, 3, 2}, {IdentityEncoding{-1.5F, 0.25F}, 4, 1},
                                 {ConstantEncoding{1, 0.5F}}, {NoEncoding{}, 0, 3}}};
  const CompositeEncoding radiance{{{StaggeredGridEncoding{4, 2, 9, 4, 1.6F}, 0, 3}, {ConstantEncoding{7}},
                                    {SphericalHarmonicsEncoding{4}, 3, 3}}};
  // Columns and tables start at odd places.
  const CompositeEncoding grids{{{OneBlobEncoding{1}, 0, 1}, {DenseGridEncoding{5, 3, Edge::Clamp, Nearest}, 1, 2},
                                 {StaggeredGridEncoding{3, 2, 1, 3, 2, GridStorage::Tiled, Smoothstep}, 0, 2},
                                 {StaggeredGridEncoding{2, 4, 1, 3, 1.5F, GridStorage::Dense, Nearest}, 1, 2},
                                 {DenseGridEncoding{4, 2, Edge::Clamp, Smoothstep}, 0, 3}}};
  const CompositeEncoding gridLast{{{TriangleWaveEncoding{3}, 0, 1}, {StaggeredGridEncoding{2, 3, 7, 3, 2}, 1, 4}}};
  return {
      {"Waves", {6, waves, {24}, 2, Tanh}, {{}, kPlainAdam}},
      {"Harmonics", {3, SphericalHarmonicsEncoding{8}, {}, 3}, {{}, {.kind = OptimizerKind::Sgd}}},
      {"Radiance", unbiased({6, radiance, {32}, 4}), {{}, kSparseAdam}, kF32, kF32, kOnDevice},
      {"GridsSideBySide", {3, grids, {16}, 2, Softplus}, {{}, kPlainSgd}},
      {"Staggered4d", {5, gridLast, {16}, 1, Silu}, {{}, kPlainAdam}, kF32, kF32, kUnaligned},
      {"Smooth4dWrap", {4, HashGridEncoding{2, 2, 8, 3, 2, Edge::Wrap, Smoothstep}, {16}, 2, Tanh}, {{}, kSparseLion}},
      {"PaddedInputs", unbiased({19, CompositeEncoding{{{NoEncoding{}, 0, 19}, {ConstantEncoding{12, 0.75F}}}}, {16}, 3}),
       {{}, kPlainAdam}, kF16},
  };
}

std::vector<ModelCase> layerCases() {
  return {
      {"SkipOfInputs", {.inputs = 5, .hidden = {24, 17, 20}, .outputs = 3, .hiddenActivation = LeakyRelu,
                        .outputActivation = Elu, .hiddenParameter = 0.2F, .outputParameter = 0.5F, .skipLayer = 2},
       {{}, kPlainAdam}, kF16, kF32, kUnaligned},
      {"SkipOf32Inputs", {.inputs = 32, .hidden = {32, 32}, .outputs = 2, .hiddenActivation = ExactGelu,
                          .outputActivation = Squareplus, .bias = false, .skipLayer = 1},
       {{}, kPlainSgd}, kF16, kF16, kOnDevice, 70},
      {"SkipPast256", {.inputs = 3, .encoding = PositionalEncoding{4}, .hidden = {250, 20, 9}, .outputs = 2,
                       .hiddenActivation = Elu, .outputActivation = ExactGelu, .skipLayer = 1},
       {{}, kPlainSgd}, kF32, kF32, kOnHost, 40},
      // In 100 KB of shared memory its second derivatives leave room for only the smallest ring of weights.
      {"WidestSkip", {.inputs = 3, .encoding = CompositeEncoding{{{TriangleWaveEncoding{4}, 0, 3}, {ConstantEncoding{241, 0.1F}}}},
                      .hidden = {256, 40}, .outputs = 2, .hiddenActivation = Tanh, .skipLayer = 1},
       {{}, kPlainSgd}, kF32, kF32, kOnHost, 40},
      {"Distance", {.inputs = 3, .encoding = HashGridEncoding{4, 2, 9, 4, 2}, .hidden = {32, 32}, .outputs = 1,
                    .hiddenActivation = Softplus, .hiddenParameter = 10, .skipLayer = 1},
       {{}, kSparseAdam}, kF32, kF32, kOnDevice, 70},
      {"WideDistance", {.inputs = 3, .encoding = HashGridEncoding{5, 2, 15, 4, 2}, .hidden = {200, 200, 200}, .outputs = 1,
                        .hiddenActivation = Softplus, .hiddenParameter = 10, .skipLayer = 2},
       {{}, kSparseAdam}, kF32, kF32, kOnDevice, 40},
      {"SinesByLayer", {.inputs = 2, .hidden = {16, 9, 16}, .outputs = 2, .hiddenActivation = Sine,
                        .hiddenFrequencies = {6, 2, 3}}, {{}, kPlainAdam}},
      {"Squareplus", {.inputs = 4, .hidden = {20}, .outputs = 3, .hiddenActivation = Squareplus,
                      .outputActivation = LeakyRelu, .hiddenParameter = 10, .outputParameter = 0.3F}, {{}, kPlainSgd}},
  };
}

std::vector<ModelCase> latentCases() {
  using enum Taps;
  const QuantizedGridEncoding photo{37, 22, 1, {{2, 2, 3, Block3x3}, {8, 5, 4, Bilinear}}};
  const QuantizedGridEncoding wrapping{
      94, 67, 7, {{1, 1, 2, Block3x3, 1}, {2, 3, 4, Block2x2, 2}, {8, 12, 8, Bilinear, 4}, {4, 9, 1, Nearest, 2}},
      Edge::Wrap};
  const QuantizedGridEncoding clamped{
      5, 41, 6, {{1, 2, 5, Nearest, 1}, {4, 4, 4, Block2x2, 4}, {2, 3, 3, Bilinear, 2}, {256, 3, 4, Block3x3, 4}}};
  const Optimizer quickLatents{.learningRate = 0.01F, .weightDecay = 0.1F, .encodingRateFactor = 10};
  return {
      // Its steps go from all latents free, through some settled, to all settled.
      {"LatentsOfAPhoto", {2, photo, {48, 32}, 3, CubicGelu}, {{}, quickLatents, {}, {1, 0, 2}, 7}},
      {"LatentMipsWrap", {3, wrapping, {64, 64}, 9, Gelu}, {{}, kSparseAdam, {}, {0.5F, 0, 5}, 8}, kF32, kF32, kOnDevice},
      {"LatentMipsClamp", {3, clamped, {16}, 2, CubicGelu}, {{}, kPlainSgd, {}, {0}}, kF32, kF16, kUnaligned},
  };
}
// clang-format on

}  // namespace

std::ostream& operator<<(std::ostream& stream, const ModelCase& modelCase) { return stream << modelCase.name; }

const std::vector<ModelCase>& modelCases() {
  static const std::vector<ModelCase> cases = [] {
    std::vector<ModelCase> all;
    for (const auto& group : {shapeCases(), layerCases(), encodingCases(), componentCases(), latentCases()}) {
      all.insert(all.end(), group.begin(), group.end());
    }
    return all;
  }();
  return cases;
}

const ModelCase& modelCase(const std::string& name) {
  for (const ModelCase& each : modelCases()) {
    if (each.name == name) return each;
  }
  throw std::logic_error("there is no case " + name);
}

}  // namespace minidxnn::test
