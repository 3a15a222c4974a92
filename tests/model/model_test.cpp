#include "minidxnn/model.hpp"

#include <algorithm>
#include <cmath>

#include "model/layout.hpp"
#include "support/test_support.hpp"

namespace minidxnn::test {
namespace {

void expectRefused(const ModelConfig& config, const std::string& message) {
  EXPECT_THROWS_WITH(Model{config}, ArgumentError, message);
}

TEST(Model, KeepsEachLayersWeightsThenBiasesAndThenTheEncoding) {
  Model model({2, DenseGridEncoding{5, 3}, {4}, 6});
  const float* first = model.parameters().data();
  const auto place = [&](std::span<float> part) { return std::pair<int, int>(part.data() - first, part.size()); };
  EXPECT_EQ(place(model.weights(0)), std::pair(0, 12));
  EXPECT_EQ(place(model.biases(0)), std::pair(12, 4));
  EXPECT_EQ(place(model.weights(1)), std::pair(16, 24));
  EXPECT_EQ(place(model.biases(1)), std::pair(40, 6));
  EXPECT_EQ(place(model.encodingParameters()), std::pair(46, 75));
  EXPECT_EQ(model.layerShape(1).rows, 6);
  EXPECT_EQ(model.layerShape(1).columns, 4);
  EXPECT_THROWS_WITH(model.weights(2), ArgumentError, "is 2, but must be from 0 to 1");
  EXPECT_TRUE(Model({.inputs = 2, .outputs = 3, .bias = false}).biases(0).empty());
}

TEST(Model, StartsRectifierLayersAtTheVarianceThatKeepsTheSignal) {
  const ModelConfig config{.inputs = 200, .hidden = {256}, .outputs = 1};
  const Model model(config, 5);
  double sum = 0;
  double squares = 0;
  for (const double weight : model.weights(0)) {
    sum += weight;
    squares += weight * weight;
  }
  EXPECT_NEAR(sum / (200 * 256), 0, 2e-3);
  EXPECT_NEAR(squares / (200 * 256), 2.0 / 200, 2e-4);
  EXPECT_THAT(std::vector(model.biases(0).begin(), model.biases(0).end()), testing::Each(0));
  EXPECT_EQ(model, Model(config, 5));
  EXPECT_NE(model, Model(config, 5 + (std::uint64_t{1} << 32)));
}

TEST(Model, StartsSinesAsSirenDoes) {
  const Model model({.inputs = 2,
                     .hidden = {200, 200},
                     .outputs = 50,
                     .hiddenActivation = Activation::Sine,
                     .hiddenFrequencies = {60, 30}});
  const auto expectBound = [](std::span<const float> values, double bound) {
    EXPECT_NEAR(std::ranges::max(values) / bound, 0.97, 0.03);
    EXPECT_NEAR(std::ranges::min(values) / bound, -0.97, 0.03);
  };
  expectBound(model.weights(0), 1.0 / 2);
  expectBound(model.biases(0), 1 / std::sqrt(2));
  expectBound(model.weights(1), std::sqrt(6.0 / 200) / 30);
  expectBound(model.weights(2), std::sqrt(6.0 / 200) / 30);
}

TEST(Model, RefusesAParameterOrASkipThatItCannotUse) {
  using enum Activation;
  expectRefused({.inputs = 1, .outputs = 1, .hiddenParameter = 2.0F}, "only leaky ReLU, softplus, ELU and squareplus");
  expectRefused({.inputs = 1, .outputs = 1, .outputActivation = LeakyRelu, .outputParameter = 2.0F},
                "the output activation's slope is 2, but must be from 0 to 1");
  expectRefused({.inputs = 1, .outputs = 1, .hiddenActivation = Softplus, .hiddenParameter = NAN}, "sharpness is nan");
  expectRefused({.inputs = 1, .hidden = {4}, .outputs = 1, .hiddenFrequencies = {30}}, "only a sine takes them");
  expectRefused({.inputs = 1, .hidden = {4, 4}, .outputs = 1, .hiddenActivation = Sine, .hiddenFrequencies = {30}},
                "1 hidden frequencies are given for 2 hidden layers");
  expectRefused({.inputs = 1, .hidden = {4, 4}, .outputs = 1, .skipLayer = 2}, "the skip layer is 2");
  expectRefused({.inputs = 1, .hidden = {4, 4}, .outputs = 1, .skipLayer = -1}, "the skip layer is -1");
}

TEST(Model, RefusesWhatBreaksALimitAndNamesIt) {
  expectRefused({.inputs = 0, .outputs = 1}, "the number of inputs is 0, but must be from 1 to 256");
  expectRefused({.inputs = 1, .outputs = 257}, "the number of outputs is 257");
  expectRefused({.inputs = 1, .hidden = {8, -1}, .outputs = 1}, "width is -1");
  expectRefused({.inputs = 1, .outputs = 1, .hiddenFrequency = NAN}, "the hidden frequency is nan");
  expectRefused({40, PositionalEncoding{4}, {}, 1}, "the encoding yields is 320");
  expectRefused({5, HashGridEncoding{}, {}, 1}, "inputs to a grid is 5");
  expectRefused({2, SphericalHarmonicsEncoding{}, {}, 1}, "are given 2 inputs, but need 3");
  expectRefused({3, SphericalHarmonicsEncoding{9}, {}, 1}, "harmonics is 9, but must be from 1 to 8");
  expectRefused({1, OneBlobEncoding{0}, {}, 1}, "the number of bins is 0");
  expectRefused({1, IdentityEncoding{INFINITY}, {}, 1}, "scale is inf, but must be finite");
  expectRefused({3, StaggeredGridEncoding{.storage = GridStorage::Dense}, {}, 1}, "parameters, but the limit");
  expectRefused({2, StaggeredGridEncoding{.levels = 40}, {}, 1}, "a grid's resolution");
  expectRefused({2, CompositeEncoding{}, {}, 1}, "the number of parts in a composite encoding is 0");
  const auto composite = [](const EncodingPart& part) { return ModelConfig{3, CompositeEncoding{{part}}, {}, 1}; };
  expectRefused(composite({NoEncoding{}, 2, 2}), "part 0 of a composite encoding reads 2 inputs from number 2 on");
  expectRefused(composite({NoEncoding{}, -1, 2}), "from number -1 on");
  expectRefused(composite({NoEncoding{}}), "must read at least 1");
  expectRefused(composite({CompositeEncoding{}, 0, 3}), "is itself a composite");
  expectRefused(composite({QuantizedGridEncoding{8, 8}, 0, 2}), "must be a model's only encoding");
  expectRefused({2, HashGridEncoding{.levels = 32, .levelScale = 2}, {}, 1}, "a grid's resolution");
  expectRefused({3, DenseGridEncoding{1 << 22, 256}, {}, 1}, "parameters, but the limit is 2147483647");
  expectRefused({2, QuantizedGridEncoding{8, 8, 2}, {}, 1}, "with mips need 3");
  expectRefused({3, QuantizedGridEncoding{8, 8, 5}, {}, 1}, "the number of mips is 5, but must be from 1 to 4");
  expectRefused({2, QuantizedGridEncoding{8, 8, 1, {{.cellSize = 3}}}, {}, 1}, "a power of two");
  expectRefused({2, QuantizedGridEncoding{32768, 32768, 1, {{1, 200}}}, {}, 1}, "parameters, but the limit");
  EXPECT_THROWS_WITH(Model({.inputs = 2, .outputs = 1}, std::vector<float>(2)), ArgumentError, "configuration has 3");
}

TEST(HashGrid, HashesOnlyTheLevelsThatOutgrowTheTable) {
  const ModelLayout layout({2, HashGridEncoding{5, 2, 10, 16, std::sqrt(2.0)}, {}, 1});
  std::vector<std::tuple<int, int, bool>> levels;
  for (const GridLevel& level : layout.encoding.grids[0].levels)
    levels.emplace_back(level.resolution, level.entries, level.indexing == formulas::kHashed);
  const decltype(levels) expected{
      {16, 256, false}, {23, 529, false}, {32, 1024, false}, {46, 1024, true}, {64, 1024, true}};
  EXPECT_EQ(levels, expected);
}

}  // namespace
}  // namespace minidxnn::test
