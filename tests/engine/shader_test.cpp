// What is particular to the devices that run mlp.hlsl.

#include "backends/shader/paths.hpp"
#include "engine/model_cases.hpp"

namespace minidxnn::test {
namespace {

using testing::HasSubstr;

TEST(ShaderPaths, AMissingFeatureFallsBackToTheNextPathAndSaysSo) {
  using enum compute::MatrixPath;
  compute::Features features{.thread = {true, true, true}, .wave = {.lanes = 32, .tile = 16}};
  EXPECT_EQ(shader::trainingPath(features, Thread), Thread);
  EXPECT_EQ(shader::whyNotFastest(features), "");

  features.thread.floatGradients = false;
  EXPECT_EQ(shader::trainingPath(features, Thread), Wave);
  EXPECT_THAT(shader::whyNotFastest(features), HasSubstr("training takes the wave path: the driver sums outer"));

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

std::vector<Target> shaderTargets() {
  std::vector<Target> targets = targetsOf("Small");
  std::erase_if(targets, [](const Target& target) { return !target.runsShaders(); });
  return targets;
}

GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(ShaderDevice);
RUN_ON_TARGETS(ShaderDevice, shaderTargets());

}  // namespace
}  // namespace minidxnn::test
