// The shader back end's own training steps on the recorder. Its shaders do nothing there, but every call is checked.

#include "backends/shader/shader_trainer.hpp"
#include "fixtures.hpp"

namespace minidxnn::test {
namespace {

struct Outcome {
  Strings conversions;  ///< Of the second step.
  bool usesOptimalWeights = false;
  std::set<compute::MatrixPath> paths;
};

Outcome trainOn(const Machine& machine) {
  static Outcome outcome;
  outcome = {};
  Recorder recorder;
  recorder.machine = machine;
  d3d12::Runtime runtime = recorder.runtime();
  runtime.compile = [](const compute::Shader& shader, const compute::Features&) {
    outcome.usesOptimalWeights |= shader.source.find("MulOptimal") != std::string::npos;
    outcome.paths.insert(shader.path);
    return std::string("no registers");
  };
  shader::Context context(d3d12::Session(runtime).open(0), compute::MatrixPath::Thread);

  constexpr std::size_t kBatch = 100;
  const Model model({.inputs = 2, .hidden = {20, 20}, .outputs = 2});
  const auto trainer = shader::makeTrainer(context, ModelLayout(model.config()), {}, initialState(model));
  const std::shared_ptr<void> memory = context.allocate(2 * kBatch * sizeof(float));
  const ConstArray samples(memory.get(), 2 * kBatch, DataType::Float32, Memory::Device);
  for (int step = 0; step < 2; ++step) {
    recorder.calls.clear();
    trainer->step(samples, samples, kBatch, step, {});
  }
  context.device()->finish();
  outcome.conversions = recorder.callsTo({"Convert"});
  return outcome;
}

TEST(D3d12Training, AStepConvertsOnceForAllWeights) {
  const Outcome outcome = trainOn({});
  EXPECT_EQ(outcome.conversions.size(), 1U);
  EXPECT_TRUE(outcome.usesOptimalWeights && outcome.paths.contains(compute::MatrixPath::Thread));
}

TEST(D3d12Training, StaysRowMajorWhereTheDriverCannotConvert) {
  for (const Machine& machine : {Machine{.listsConvert = false}, Machine{.mostConvertedRows = 16}}) {
    const Outcome outcome = trainOn(machine);
    EXPECT_EQ(outcome.conversions, Strings{});
    EXPECT_TRUE(!outcome.usesOptimalWeights && outcome.paths.contains(compute::MatrixPath::Wave));
  }
}

TEST(D3d12Training, TakesTheNextPathWithoutAnOptionalFeature) {
  using enum compute::MatrixPath;
  EXPECT_TRUE(trainOn({.transposes = false}).paths == (std::set{Wave, Plain}));
  EXPECT_TRUE(trainOn({.outerProducts = {}, .constructions = {}}).paths == std::set{Plain});
}

}  // namespace
}  // namespace minidxnn::test
