#include <thread>

#include "engine/model_cases.hpp"

namespace minidxnn::test {
namespace {

/// Steps `first` to `end` of a run whose batches depend on the step alone.
void trainSteps(Trainer& trainer, const ModelConfig& config, int first, int end, std::size_t batch) {
  for (int step = first; step < end; ++step) {
    Random random(step);
    const Floats inputs = random.floats(batch * config.inputs, 0, 1);
    trainer.step(inputs, random.floats(batch * config.outputs, 0, 1));
  }
}

std::string checkpointBytes(const Trainer& trainer) {
  const ScratchFolder folder;
  trainer.saveCheckpoint(folder / "checkpoint.mdxn");
  return readBytes(folder / "checkpoint.mdxn");
}

std::string bytesAfterTraining(const Device& device, const ModelCase& trained, std::size_t batch) {
  Trainer trainer(device, Model(trained.model, 3), trained.training);
  trainSteps(trainer, trained.model, 0, 4, batch);
  return checkpointBytes(trainer);
}

class Reproducibility : public TargetTest {
 protected:
  void SetUp() override {
    if (GetParam().runsShaders() && GetParam().device != "emulated") {
      GTEST_SKIP() << "the shaders' atomic sums come in any order";
    }
  }

  std::vector<const char*> trainedCases() const {
    std::vector<const char*> names{"Small", "Hash2dClamp", "LatentMipsWrap"};
    std::erase_if(names, [](const char* name) { return !GetParam().whyNot(name).empty(); });
    return names;
  }

  /// Enough for many blocks or threads to add to each gradient.
  std::size_t batch() const { return GetParam().isGpu() ? 50000 : (GetParam().device == "reference" ? 20 : 700); }
};

TEST_P(Reproducibility, AResumedRunEndsWithTheBytesOfAnUnbrokenOne) {
  for (const char* name : trainedCases()) {
    const ModelCase& trained = modelCase(name);
    const ScratchFolder folder;
    Trainer first(device(), Model(trained.model, 3), trained.training);
    trainSteps(first, trained.model, 0, 2, batch());
    first.saveCheckpoint(folder / "half-way.mdxn");
    Trainer resumed = Trainer::resume(device(), folder / "half-way.mdxn");
    trainSteps(resumed, trained.model, 2, 4, batch());
    EXPECT_TRUE(checkpointBytes(resumed) == bytesAfterTraining(device(), trained, batch())) << name;
  }
}

TEST_P(Reproducibility, OnlyTheSameSeedGivesTheSameParameters) {
  SKIP_UNLESS_IT_RUNS("LatentsOfAPhoto");
  const ModelCase& trained = modelCase("LatentsOfAPhoto");
  const TrainingImage image(device(), randomImage(37, 22, 1, 3));
  const auto parametersFor = [&](std::uint64_t seed) {
    Trainer trainer(device(), Model(trained.model), {.seed = seed});
    for (int step = 0; step < 3; ++step) trainer.step(image, batch());
    return parametersOf(trainer);
  };
  EXPECT_EQ(parametersFor(1), parametersFor(1));
  EXPECT_NE(parametersFor(1), parametersFor(2));
}

TEST_P(Reproducibility, TrainersOnSeveralThreadsDoNotDisturbEachOther) {
  const Device& shared = device();
  std::vector<const char*> names = trainedCases();
  names.resize(3, "Small");
  std::vector<std::string> bytes(names.size());
  std::vector<std::thread> threads;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    threads.emplace_back([&, i] { bytes[i] = bytesAfterTraining(shared, modelCase(names[i]), batch()); });
  }
  for (std::thread& thread : threads) thread.join();
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    EXPECT_TRUE(bytes[i] == bytesAfterTraining(shared, modelCase(names[i]), batch())) << names[i];
  }
}

RUN_ON_TARGETS(Reproducibility, targetsOf("Small"));

TEST(ThreadCount, ChangesNoByte) {
  for (const std::string& path : Target{"cpu", ""}.open().info().paths) {
    for (const char* name : {"Small", "Dense2dClamp", "Hash2dClamp", "LatentMipsWrap"}) {
      const auto bytesWith = [&](int threads) {
        return bytesAfterTraining(Device("cpu", {threads, path}), modelCase(name), 1500);
      };
      const std::string alone = bytesWith(1);
      EXPECT_TRUE(bytesWith(3) == alone && bytesWith(16) == alone) << name << " on " << path;
    }
  }
}

}  // namespace
}  // namespace minidxnn::test
