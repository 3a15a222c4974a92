#include "agreement.hpp"
#include "docs/docs_fixture.hpp"
#include "exported_models.hpp"
#include "minidxnn/cpp/hlsl_compat.hpp"
#include "minidxnn/network.hpp"

// Written by export_models.cpp.
#include "exported/composite.hlsl"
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
