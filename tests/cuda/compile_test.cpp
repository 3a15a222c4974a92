// Compiles every kernel file for both instructions. It needs NVRTC, and no GPU.

#include <optional>
#include <regex>

#include "backends/cuda/compiler.hpp"
#include "backends/cuda/filtered_trainer.hpp"
#include "backends/cuda/segmented_pass.hpp"
#include "backends/cuda/slice_scatter.hpp"
#include "cuda/sample_models.hpp"
#include "support/test_support.hpp"

namespace minidxnn::test {
namespace {

using testing::HasSubstr;
using testing::Not;

/// By all the kernels in a compiler's log.
int spilledBytes(const std::string& log) {
  const std::regex pattern("([0-9]+) bytes spill stores");
  EXPECT_TRUE(std::regex_search(log, pattern));
  int bytes = 0;
  for (std::sregex_iterator each(log.begin(), log.end(), pattern), end; each != end; ++each) {
    bytes += std::stoi(each->str(1));
  }
  return bytes;
}

class Compiling : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    try {
      compiler_.emplace(13);
    } catch (const DeviceError& error) {
      // Whoever names a compiler means these tests to run.
      ASSERT_EQ(std::getenv("MINIDXNN_NVRTC"), nullptr) << error.what();
      GTEST_SKIP() << error.what();
    }
  }

  static bool forHopper() { return GetParam(); }

  /// Returns the compiler's log.
  std::string compile(const cuda::KernelSource& source) const {
    const cuda::CompiledKernels result = compiler_->compile(source, forHopper() ? "sm_90a" : "sm_86");
    EXPECT_EQ(result.cubin.substr(1, 3), "ELF");
    EXPECT_THAT(result.log, Not(HasSubstr("warning")));
    EXPECT_THAT(result.log, Not(HasSubstr("instructions are serialized")));
    return result.log;
  }

  std::string compile(const ModelConfig& config, const cuda::PassKind& kind) const {
    const ModelLayout model(config);
    const cuda::PackedLayout packed(model);
    return compile(passSource(model, packed, kind, planKernel(model, packed, kind, forHopper() ? kHopper : kGeForce)));
  }

  static constexpr cuda::PassKind kInfer{};
  static constexpr cuda::PassKind kTrain{.purpose = cuda::Purpose::Train, .inputType = DataType::Float16};
  static constexpr cuda::PassKind kBackward{
      .purpose = cuda::Purpose::Backward, .inputGradients = true, .aligned = false};

 private:
  std::optional<cuda::Compiler> compiler_;
};

TEST_P(Compiling, AnNvrtcThatDoesNotKnowTheGpuIsRefusedBeforeAnyWork) {
  EXPECT_THROWS_WITH(cuda::Compiler(13, 990), DeviceError, "cannot compile for compute capability 99.0");
}

TEST_P(Compiling, TheKernelsThatAllModelsShare) {
  EXPECT_THAT(compile(cuda::parametersSource()), HasSubstr("'update'"));
  EXPECT_THAT(compile(cuda::drawTexelsSource()), HasSubstr("'drawTexels'"));
  EXPECT_THAT(compile(cuda::tiledTrainingSource(forHopper())), HasSubstr("'trainTiled'"));
  EXPECT_THAT(compile(cuda::ceilingsSource(forHopper())), HasSubstr("'multiplyRepeatedly'"));
}

TEST_P(Compiling, TheDecoderOfTiledTextures) {
  EXPECT_THAT(compile(cuda::decodeTiledSource(forHopper())), HasSubstr(" 0 bytes stack frame"));
}

TEST_P(Compiling, FusedKernels) {
  EXPECT_THAT(compile(threeLayersOf(64, true), kInfer), HasSubstr(" 0 bytes spill stores"));
  EXPECT_THAT(compile(threeLayersOf(64, true), kTrain), HasSubstr("'runPass'"));
}

TEST_P(Compiling, StreamedKernelsKeepTheirActivationsInRegisters) {
  EXPECT_EQ(spilledBytes(compile(threeLayersOf(256, true), kInfer)), 0);
  const std::string log = compile(threeLayersOf(256, true), kBackward);
  EXPECT_THAT(log, HasSubstr("'sumWeightGradients'"));
  EXPECT_EQ(spilledBytes(log), 0);
}

// The weights' gradients take 152 registers there, and the biases' 16 more.
TEST_P(Compiling, BiasesLeaveTheWidestFusedGradientsInRegisters) {
  EXPECT_LE(spilledBytes(compile(threeLayersOf(128, true), kTrain)), 64);
}

TEST_P(Compiling, ASegmentWithABoundaryAtEachEnd) {
  const ModelLayout model(ModelConfig{32, {}, std::vector(14, forHopper() ? 128 : 64), 16});
  const cuda::Segment segment =
      planSegments(model, cuda::PackedLayout(model), kTrain, forHopper() ? kHopper : kGeForce).at(1);
  ASSERT_TRUE(segment.packed.startsInside() && segment.packed.endsInside);
  EXPECT_LE(spilledBytes(compile(passSource(model, segment.packed, kInfer, segment.forward))), 64);
  EXPECT_LE(spilledBytes(compile(passSource(model, segment.packed, kTrain, segment.training))), 64);
}

TEST_P(Compiling, EachEncoding) {
  ModelConfig grid = hashGridModel();
  grid.encoding = HashGridEncoding{.levels = 12, .log2Entries = 14};
  EXPECT_THAT(compile(grid, kInfer), HasSubstr("'gatherLevel'"));
  EXPECT_THAT(compile(grid, kBackward), HasSubstr("'scatterLevel'"));
  EXPECT_THAT(compile(codecModel(), kTrain), HasSubstr("'runPass'"));
  EXPECT_THAT(compile({3, PositionalEncoding{}, {17}, 1, Activation::Sine}, kBackward), HasSubstr("'runPass'"));
}

TEST_P(Compiling, ALargeGrid) {
  EXPECT_THAT(compile(nerfModel(), kInfer),
              testing::AllOf(HasSubstr("'fillBins'"), Not(testing::ContainsRegex("[1-9][0-9]* bytes spill"))));
  const ModelLayout model(nerfModel());
  const cuda::KernelSource pass = passSource(model, cuda::PackedLayout(model), kTrain,
                                             planFor(model.config, kTrain.purpose, forHopper() ? kHopper : kGeForce));
  EXPECT_LE(spilledBytes(compile(sliceSource(pass, cuda::SlicePlan(model.encoding.grids[0])))), 32);
}

// A column or an input whose number is not folded to a constant would send the sample through local memory.
TEST_P(Compiling, ACompositeKeepsItsSamplesInRegisters) {
  const CompositeEncoding parts{{{StaggeredGridEncoding{4, 2, 12}, 0, 3},
                                 {SphericalHarmonicsEncoding{4}, 3, 3},
                                 {OneBlobEncoding{4}, 6, 1},
                                 {TriangleWaveEncoding{3}, 6, 1},
                                 {ConstantEncoding{}}}};
  EXPECT_THAT(compile({7, parts, {32}, 3}, kInfer), Not(testing::ContainsRegex("[1-9][0-9]* bytes stack frame")));
}

TEST_P(Compiling, SecondDerivativesThroughASkipConnection) {
  constexpr cuda::PassKind kDoubleBackward{.purpose = cuda::Purpose::DoubleBackward, .inputGradients = true};
  ModelConfig config{.inputs = 3,
                     .encoding = HashGridEncoding{.levels = 2},
                     .hidden = {32, 32},
                     .outputs = 1,
                     .hiddenActivation = Activation::Softplus,
                     .hiddenParameter = 100.0F,
                     .skipLayer = 1};
  EXPECT_THAT(compile(config, kDoubleBackward), Not(HasSubstr("'sumWeightGradients'")));
  config.encoding = NoEncoding{};
  config.hidden = {256, 256};
  EXPECT_THAT(compile(config, kDoubleBackward), HasSubstr("'sumWeightGradients'"));
}

TEST_P(Compiling, TheFilteredProfilesTrainer) {
  EXPECT_THAT(compile(cuda::filteredSource(forHopper() ? 16 : 4)), HasSubstr("'sumTexels'"));
}

TEST_P(Compiling, AnErrorIsReportedOnOneLine) {
  EXPECT_THAT(
      [&] {
        compile({"fused_inference.cu", {{"model_plan.cuh", "#error no plan\n"}}});
      },
      testing::ThrowsMessage<DeviceError>(testing::AllOf(HasSubstr("no plan"), Not(HasSubstr("\n")))));
}

INSTANTIATE_TEST_SUITE_P(For, Compiling, testing::Bool(),
                         [](const auto& each) { return each.param ? "wgmma" : "mma"; });

}  // namespace
}  // namespace minidxnn::test
