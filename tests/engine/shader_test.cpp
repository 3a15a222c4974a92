// What is particular to the devices that run mlp.hlsl.

#include "backends/shader/emulated/emulated_api.hpp"
#include "backends/shader/kernel_source.hpp"
#include "backends/shader/paths.hpp"
#include "backends/shader/shader_compiler.hpp"
#include "backends/shader/shader_network.hpp"
#include "engine/error_model.hpp"
#include "engine/model_cases.hpp"

namespace minidxnn::test {
namespace {

using testing::HasSubstr;

TEST(ShaderPaths, AMissingFeatureFallsBackToTheNextPathAndSaysSo) {
  using enum compute::MatrixPath;
  compute::Features features{.thread = {true, true, true}, .wave = {.lanes = 32, .tile = 16}};
  EXPECT_EQ(shader::trainingPath(features, Thread), Thread);
  EXPECT_EQ(shader::whyNotFastest(features), "");

  EXPECT_EQ(shader::trainingPath(features, Thread, false), Wave);

  features.thread = {.inference = true, .whyNot = "no training"};
  EXPECT_EQ(shader::trainingPath(features, Thread), Wave);
  EXPECT_THAT(shader::whyNotFastest(features), HasSubstr("training takes the wave path: no training"));

  features = {.thread = {.inference = true, .whyNot = "no training"}, .wave = {.whyNot = "no tiles"}};
  EXPECT_EQ(shader::trainingPath(features, Thread), Plain);
  EXPECT_THAT(shader::whyNotFastest(features), HasSubstr("the plain path: no training; no wave path: no tiles"));

  features.thread = {.whyNot = "no vectors"};
  EXPECT_FALSE(shader::hasPath(features, Thread) || shader::hasPath(features, Wave));
  EXPECT_EQ(shader::whyNotFastest(features), "no thread path: no vectors; no wave path: no tiles");
}

TEST(ShaderPaths, AutoTakesNoneOfThemAndSoftwareIsListedLast) {
  EXPECT_THAT(Device().info().name, testing::AnyOf(testing::StartsWith("cuda"), "cpu"));
  EXPECT_TRUE(std::ranges::is_sorted(listDevices(), {}, &DeviceInfo::software));
}

/// The emulated device, as a driver with other features.
class OtherDriver final : public compute::Device {
 public:
  OtherDriver(bool floatGradients, bool converts, std::vector<compute::MatrixPath> refused = {})
      : converts_(converts), refused_(std::move(refused)) {
    features_.thread.floatGradients = floatGradients;
  }

  void dropWavePath() { features_.wave.lanes = 0; }

  const compute::Features& features() const override { return features_; }
  std::size_t optimalSize(const PackedMatrix& matrix) override { return converts_ ? whole_->optimalSize(matrix) : 0; }
  void convert(compute::Buffer& from, compute::Buffer& to,
               std::span<const compute::MatrixConversion> matrices) override {
    EXPECT_TRUE(converts_);
    whole_->convert(from, to, matrices);
  }

  std::unique_ptr<compute::Buffer> createBuffer(std::size_t bytes) override { return whole_->createBuffer(bytes); }
  void upload(std::span<const std::byte> from, compute::Buffer& to, std::size_t at) override {
    whole_->upload(from, to, at);
  }
  void download(compute::Buffer& from, std::size_t at, std::span<std::byte> to) override {
    whole_->download(from, at, to);
  }
  void copy(compute::Buffer& from, std::size_t fromAt, compute::Buffer& to, std::size_t toAt,
            std::size_t bytes) override {
    whole_->copy(from, fromAt, to, toAt, bytes);
  }
  std::unique_ptr<compute::Pipeline> createPipeline(const compute::Shader& shader) override {
    if (std::ranges::count(refused_, shader.path) > 0)
      throw DeviceError("it failed:\nnoise\na.hlsl:1: error: no\nnoise");
    return whole_->createPipeline(shader);
  }
  void dispatch(compute::Pipeline& pipeline, const compute::Dispatch& work) override {
    whole_->dispatch(pipeline, work);
  }
  void finish() override {}

 private:
  std::unique_ptr<compute::Device> whole_ = compute::emulatedApi().open(0);
  compute::Features features_ = whole_->features();
  bool converts_;
  std::vector<compute::MatrixPath> refused_;
};

void expectRightGradientsOn(std::unique_ptr<compute::Device> device, const std::vector<std::string>& failures = {}) {
  if (const std::string reason = compute::emulatedApi().adapters()[0].whyUnusable; !reason.empty())
    GTEST_SKIP() << reason;
  shader::Context context(std::move(device), compute::MatrixPath::Thread);
  // Its ends are narrow enough for an optimal layout to pad them.
  const Model model = randomModel({2, {}, {9, 6}, 3});
  const ErrorModel errors(model.config(), model.parameters(), true);
  Random random(2);
  const TestBatch batch = errors.draw(random, 20);

  std::vector<std::shared_ptr<void>> owners;
  const auto onDevice = [&](std::span<const float> values) {
    const Array array(owners.emplace_back(context.allocate(values.size_bytes())).get(), values.size(),
                      DataType::Float32, Memory::Device);
    compute::Buffer& buffer = *context.locate(array).buffer;
    context.device()->upload(std::as_bytes(values), buffer, 0);
    return array;
  };
  const Array parameters = onDevice(model.parameters());
  const auto network = shader::makeNetwork(context, ModelLayout(model.config()));
  network->setParameters(static_cast<float*>(parameters.data), {});
  network->backward(onDevice(batch.inputs), onDevice(batch.given), static_cast<float*>(parameters.data), {}, 20, {});

  Floats gradients(parameters.size);
  compute::Buffer& buffer = *context.locate(parameters).buffer;
  context.device()->download(buffer, 0, std::as_writable_bytes(std::span(gradients)));
  EXPECT_TRUE(within(gradients, errors.expect(batch).parameterGradients));
  EXPECT_EQ(context.pathFailures(), failures);
}

TEST(ShaderPaths, TheThreadPathSumsInFp32WhereItCan) {
  expectRightGradientsOn(std::make_unique<OtherDriver>(true, true));
}

TEST(ShaderPaths, WithoutConversionsTheWavePathGivesTheGradients) {
  expectRightGradientsOn(std::make_unique<OtherDriver>(true, false));
}

TEST(ShaderPaths, WithOnlyFp16OuterProductsTheWavePathGivesThemUnlessTheThreadPathIsChosen) {
  // A kernel of the thread path would be refused, and be listed as a failure.
  expectRightGradientsOn(std::make_unique<OtherDriver>(false, true, std::vector{compute::MatrixPath::Thread}));
  if (IsSkipped()) return;
  shader::Context chosen(std::make_unique<OtherDriver>(false, true), compute::MatrixPath::Thread, true);
  EXPECT_EQ(shader::ModelPlan(chosen, ModelLayout({2, {}, {9}, 3})).backwardPath, compute::MatrixPath::Thread);
}

TEST(ShaderPaths, AKernelThatFailsToLoadTakesTheNextPathAndSaysWhy) {
  expectRightGradientsOn(std::make_unique<OtherDriver>(true, true, std::vector{compute::MatrixPath::Thread}),
                         {"the thread path failed, so the wave path was taken: it failed: error: no"});
}

TEST(ShaderPaths, FallingBackFromFp16OuterProductsGivesRightGradients) {
  auto driver = std::make_unique<OtherDriver>(false, true, std::vector{compute::MatrixPath::Thread});
  driver->dropWavePath();
  expectRightGradientsOn(std::move(driver),
                         {"the thread path failed, so the plain path was taken: it failed: error: no"});
}

TEST(ShaderPaths, FallingBackEndsAtThePlainPathAndNeverLeavesOneThatWasChosen) {
  using enum compute::MatrixPath;
  for (const bool chosen : {false, true}) {
    shader::Context context(compute::emulatedApi().open(0), Thread, chosen);
    std::vector<compute::MatrixPath> tried;
    const auto fail = [&](compute::MatrixPath path) { throw DeviceError(shader::nameOf(tried.emplace_back(path))); };
    EXPECT_THROWS_WITH(context.onFirstWorkingPath(Thread, fail), DeviceError, chosen ? "thread" : "plain");
    EXPECT_EQ(tried, chosen ? std::vector{Thread} : (std::vector{Thread, Wave, Plain}));
  }
}

// No driver here need have the path, so this is the only check of some.
TEST(ShaderKernels, CompileForEveryPathOfEveryTarget) {
  if (const std::string reason = compute::whyNoCompiler(); !reason.empty()) GTEST_SKIP() << reason;
  const ModelLayout layout({2, DenseGridEncoding{4, 3}, {6}, 3});
  const shader::ArrayFormat floats(DataType::Float32, 2, {});
  const shader::ArrayFormat halves(DataType::Float16, 3, {});
  for (const auto& [target, magic] : {std::pair{compute::Target::Dxil, "DXBC"}, {compute::Target::SpirV, "\3\2#\7"}}) {
    for (const compute::MatrixPath path : shader::kPaths) {
      shader::Context context(compute::emulatedApi().open(0), path);
      const shader::ModelPlan plan(context, layout);
      for (const shader::Pass pass : {shader::Pass::Inference, shader::Pass::Backward}) {
        if (pass == shader::Pass::Backward && std::getenv("MINIDXNN_TEST_ALL_SHADERS") == nullptr) continue;
        EXPECT_THAT(
            compute::compile(shader::passShader(context, plan, pass, floats, halves), target, context.features()),
            testing::StartsWith(magic));
      }
    }
    for (const std::string name : {"collect", "copy", "draw_texels", "gather", "multiply", "pack", "update"}) {
      EXPECT_THAT(compute::compile({"#include \"" + name + ".hlsl\"\n"}, target, {}), testing::StartsWith(magic));
    }
  }
}

class ShaderDevice : public TargetTest {};

TEST_P(ShaderDevice, RefusesQuantisedGridsWithTheReason) {
  const Model model(modelCase("LatentsOfAPhoto").model);
  EXPECT_THROWS_WITH(Network(device(), model), ArgumentError, "quantised grid");
  EXPECT_THROWS_WITH(Trainer(device(), model), ArgumentError, "quantised grid");
}

TEST_P(ShaderDevice, RefusesAnArrayThatIsNotWithinOneOfItsBuffers) {
  Floats host(4);
  const Buffer own(device(), 3);
  const Buffer foreign(Device(GetParam().device), 4);
  const Array released = Buffer(device(), 4).array();
  for (const Array array :
       {Array(host.data(), 4, DataType::Float32, Memory::Device), own.array().slice(0, 4), foreign.array(), released}) {
    EXPECT_THROWS_WITH(device().copy(array, host), ArgumentError, "lies in no Buffer of this device");
  }
}

TEST_P(ShaderDevice, InputsAndOutputsMayShareABuffer) {
  const Model model = randomModel(modelCase("Small").model);
  Floats values = Random(1).floats(5 + 3, -1, 1);
  const Floats expected = infer(device(), model, {values.begin(), values.begin() + 5});
  const Buffer both(device(), values);
  Network(device(), model).infer(both.array().slice(0, 5), both.array().slice(5, 3));
  device().copy(both, values);
  EXPECT_EQ(Floats(values.begin() + 5, values.end()), expected);
}

/// Only the two ends of the batch have a gradient, so that rounding hides nothing.
void expectBothEndsToCount(Network& network, const Model& model, std::size_t size) {
  Random random(3);
  const Floats inputs = random.floats(5 * size, -1, 1);
  Floats given(3 * size);
  given.front() = given.back() = 1;
  Floats ends(inputs.begin(), inputs.begin() + 5);
  ends.insert(ends.end(), inputs.end() - 5, inputs.end());

  Floats expected(model.parameters().size());
  Floats actual(expected.size());
  Network(Device("reference"), model).backward(ends, Floats{1, 0, 0, 0, 0, 1}, expected, {});
  network.backward(inputs, given, actual, {});
  EXPECT_THAT(actual, testing::Pointwise(testing::FloatNear(5e-3F), expected));
}

TEST_P(ShaderDevice, ABatchTooLargeForOnePassAddsUp) {
  if (GetParam().software && !GetParam().sumsInHalves()) GTEST_SKIP() << "its passes are too large to fill in software";
  const Model model = randomModel(modelCase("Small").model);
  Network network(device(), model);
  expectBothEndsToCount(network, model, (GetParam().software ? 1 << 18 : 1 << 19) + 1);
}

TEST_P(ShaderDevice, ABatchWithMoreGroupsThanReplicasAddsUpAfterASmallOne) {
  if (GetParam().name() == "emulated_wave" && std::getenv("MINIDXNN_TEST_ALL_SHADERS") == nullptr) {
    GTEST_SKIP() << "its replicas are too large to fill in software, unless MINIDXNN_TEST_ALL_SHADERS is set";
  }
  const Model model = randomModel(modelCase("Small").model);
  Network network(device(), model);
  expectBothEndsToCount(network, model, 2);
  // On the wave path the last sample is in a later turn of the first group, whose 256 have 64 or 128 threads.
  expectBothEndsToCount(network, model, (GetParam().software ? 1 << 14 : 1 << 15) + 1);
}

TEST_P(ShaderDevice, BackwardGivesFiniteGradientsForLargeInputs) {
  const Model model = randomModel(modelCase("Small").model);
  // One group, whose samples all go to one sum.
  const Floats inputs(std::size_t{5} * 128, 3000);
  const Floats given(std::size_t{3} * 128, 1);
  Floats expected(model.parameters().size());
  Floats actual(expected.size());
  Network(Device("reference"), model).backward(inputs, given, expected, {});
  Network(device(), model).backward(inputs, given, actual, {});
  const float largest = std::abs(std::ranges::max(expected, {}, [](float value) { return std::abs(value); }));
  ASSERT_GT(largest, 65504);
  EXPECT_THAT(actual, testing::Pointwise(testing::FloatNear(0.05F * largest), expected));
}

std::vector<Target> shaderTargets() {
  std::vector<Target> targets = targetsOf("Small");
  std::erase_if(targets, [](const Target& target) { return !target.runsShaders(); });
  return targets;
}

GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(ShaderDevice);
RUN_ON_TARGETS(ShaderDevice, shaderTargets());

}  // namespace
}  // namespace minidxnn::test
