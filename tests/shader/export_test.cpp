#include "agreement.hpp"
#include "docs/docs_fixture.hpp"
#include "exported_models.hpp"
#include "minidxnn/cpp/hlsl_compat.hpp"
#include "minidxnn/network.hpp"

// Written by export_models.cpp.
#include "exported/composite.hlsl"
#include "exported/distance.hlsl"
#include "exported/hashed.hlsl"
#include "exported/plain.hlsl"
#include "exported/siren.hlsl"
#include "exported/texture.hlsl"

namespace minidxnn::test {
namespace {

/// Calls the exported function with its files, in the order of their `extensions`.
template <typename Output, typename Input, typename... Buffers, typename... Extensions>
void expectExportAgrees(int index, Output (*evaluate)(Input, Buffers...), Extensions... extensions) {
  const ExportedModel exported = exportedModels().at(index);
  std::vector<float> inputs(exported.config.inputs);
  std::vector<float> actual(exported.config.outputs);
  std::vector<float> expected(actual.size());
  Network network(Device("reference"), exported.model());
  std::mt19937 random(1);
  for (int sample = 0; sample < 8; ++sample) {
    fillWithHalves(inputs, random, -0.2F, 1.2F);
    network.infer(inputs, expected);
    Input input;
    std::memcpy(static_cast<void*>(&input), inputs.data(), inputs.size() * sizeof(float));
    const std::string stem = std::string(MINIDXNN_EXPORTED "/") + exported.name;
    const Output output = evaluate(input, readBytes(stem + extensions)...);
    std::memcpy(actual.data(), &output, actual.size() * sizeof(float));
    EXPECT_TRUE(agrees(actual, widened(expected), exported.options.weightType == DataType::Float16 ? 5e-3 : 2e-5));
  }
}

TEST(Export, AgreesWithoutBiasesOrHiddenLayers) { expectExportAgrees(0, plain_model::evaluate, ".weights"); }

TEST(Export, AgreesWithPositionalEncodingAndSineFrequencies) {
  expectExportAgrees(1, siren_model::evaluate, ".weights", ".biases");
}

TEST(Export, AgreesWithADenseGridAndMixedWidths) {
  expectExportAgrees(2, texture_model::evaluate, ".weights", ".biases", ".encoding");
}

TEST(Export, AgreesWithAHashGrid) { expectExportAgrees(3, hashed_model::evaluate, ".weights", ".biases", ".encoding"); }

TEST(Export, AgreesWithACompositeEncoding) {
  expectExportAgrees(4, composite_model::evaluate, ".weights", ".biases", ".encoding");
}

TEST(Export, AgreesWithASkipConnectionAndParameters) {
  expectExportAgrees(5, distance_model::evaluate, ".weights", ".biases");
}

template <typename Output, typename Input, typename... Buffers, typename... Extensions>
void expectGradientAgrees(int index, Output (*differentiate)(Input, Output, Input&, Buffers...),
                          Extensions... extensions) {
  const ExportedModel exported = exportedModels().at(index);
  const std::string stem = std::string(MINIDXNN_EXPORTED "/") + exported.name;
  Network network(Device("reference"), exported.model());
  std::mt19937 random(2);
  constexpr std::size_t kSamples = 8;
  std::vector<float> inputs(kSamples * exported.config.inputs);
  std::vector<float> factors(kSamples * exported.config.outputs);
  fillWithHalves(inputs, random, 0, 1);
  fillWithHalves(factors, random);

  std::vector<float> outputs(factors.size());
  std::vector<float> gradients(inputs.size());
  for (std::size_t sample = 0; sample < kSamples; ++sample) {
    Input input;
    Output factor;
    std::memcpy(static_cast<void*>(&input), &inputs[sample * exported.config.inputs], sizeof(Input));
    std::memcpy(static_cast<void*>(&factor), &factors[sample * exported.config.outputs], sizeof(Output));
    Input gradient;
    const Output output = differentiate(input, factor, gradient, readBytes(stem + extensions)...);
    std::memcpy(&outputs[sample * exported.config.outputs], &output, sizeof(Output));
    std::memcpy(&gradients[sample * exported.config.inputs], &gradient, sizeof(Input));
  }
  const double tolerance = exported.options.weightType == DataType::Float16 ? 1e-2 : 2e-5;
  std::vector<float> expected(outputs.size());
  network.infer(inputs, expected);
  EXPECT_TRUE(agrees(outputs, widened(expected), tolerance));
  expected.resize(gradients.size());
  network.backward(inputs, factors, {}, expected);
  EXPECT_TRUE(agrees(gradients, widened(expected), tolerance));
}

TEST(Export, GivesTheInputGradient) {
  expectGradientAgrees(5, distance_model::differentiate<distance_model::Output>, ".weights", ".biases");
  expectGradientAgrees(4, composite_model::differentiate<composite_model::Output>, ".weights", ".biases", ".encoding");
}

TEST_F(Docs, TheIntegrationPagePacksAModelAndChecksIt) {
  exportedModels().at(2).model().save("texture.mdxn");
  const auto upload = [](const auto&...) {};
  const auto setConstants = upload;
#include "integration.inc"
  std::vector<float> expected(3);
  Network(Device("reference"), model).infer(std::vector{0.5F, 0.25F}, expected);
  EXPECT_TRUE(agrees(std::vector{colour[0], colour[1], colour[2]}, widened(expected), 5e-3));
}

TEST(Export, ARefusalWritesNothing) {
  const ScratchFolder folder;
  const Model model({.inputs = 2, .outputs = 2});
  const Model codec({.inputs = 2, .encoding = QuantizedGridEncoding{4, 4}, .outputs = 2});
  EXPECT_THROWS_WITH(exportShader(codec, folder / "out", "net"), ArgumentError, "quantised grid");
  EXPECT_THROWS_WITH(exportShader(model, folder / "out", "../net"), ArgumentError, "letters, digits and underscores");
  EXPECT_THROWS_WITH(exportShader(model, folder / "out", "net", {.layout = MatrixLayout::MulOptimal}), ArgumentError,
                     "driver to driver");
  EXPECT_FALSE(std::filesystem::exists(folder / "out"));

  std::filesystem::create_directory(folder / "net.hlsl");
  EXPECT_THROWS_WITH(exportShader(model, folder.path(), "net"), FileError, "net.hlsl");
  EXPECT_FALSE(std::filesystem::exists(folder / "net.weights"));
}

}  // namespace
}  // namespace minidxnn::test
