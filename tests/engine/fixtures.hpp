#pragma once

// The devices that the suite runs on, and the data that it gives them.

#include <cstdint>
#include <ostream>
#include <span>
#include <string>
#include <vector>

#include "minidxnn/minidxnn.hpp"
#include "model/checkpoint.hpp"
#include "support/test_support.hpp"

namespace minidxnn::test {

using Floats = std::vector<float>;

/// One path of one device.
struct Target {
  std::string device;
  std::string path;
  bool software = false;

  /// Such as cuda_mma, for --gtest_filter.
  std::string name() const;
  /// Whether it computes with fp16 operands.
  bool usesHalves() const { return device != "cpu" && device != "reference"; }
  bool runsShaders() const { return path == "thread" || path == "wave" || path == "plain"; }
  /// Whether it may sum the layers' gradients in fp16, some hundreds of samples at a time.
  bool sumsInHalves() const { return path == "thread"; }
  /// Whether it is quick enough for batches that would fill a GPU.
  bool isGpu() const { return usesHalves() && !software; }
  /// Why it does not run the model case of this name; empty if it does.
  std::string whyNot(const std::string& caseName) const;
  /// Opened once for all tests.
  const Device& open() const;
};
std::ostream& operator<<(std::ostream& stream, const Target& target);

/// Every path of every available device.
const std::vector<Target>& allTargets();
/// Those that run a model case.
std::vector<Target> targetsOf(const std::string& caseName);
/// Without those that are too slow for large batches.
std::vector<Target> fastTargets();

class TargetTest : public testing::TestWithParam<Target> {
 protected:
  const Device& device() const { return GetParam().open(); }
};

#define SKIP_UNLESS_IT_RUNS(caseName) \
  if (const std::string reason = GetParam().whyNot(caseName); !reason.empty()) GTEST_SKIP() << reason

#define RUN_ON_TARGETS(Suite, targets) \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::ValuesIn(targets), [](const auto& each) { return each.param.name(); })

/// The same numbers on every platform.
class Random {
 public:
  explicit Random(std::uint32_t seed) : key_(seed) {}

  float between(float low, float high);
  Floats floats(std::size_t count, float low, float high);
  /// Values that fp16 holds exactly.
  Floats halves(std::size_t count, float low, float high);

 private:
  std::uint32_t key_;
  std::uint32_t index_ = 0;
};

float roundedToHalf(float value);

/// With biases and tables large enough to matter, and every parameter exact in fp16.
Model randomModel(const ModelConfig& config);

TexelData randomImage(int width, int height, int mips, int channels);

/// `pattern` again and again, cut off at `size` numbers.
Floats repeated(const Floats& pattern, std::size_t size);

Floats infer(const Device& device, const Model& model, const Floats& inputs);
Floats parametersOf(const Trainer& trainer);
/// By way of a checkpoint.
TrainerState stateOf(const Trainer& trainer);

/// Where a test puts its arrays.
struct Placement {
  Memory memory = Memory::Host;
  std::size_t offset = 0;  ///< Numbers past an aligned address.
};

/// An array between two zones of NaN, which spoil a result that reads them, and show a write.
class GuardedArray {
 public:
  GuardedArray(const Device& device, std::span<const float> values, DataType type, Placement placement);
  /// All NaN.
  GuardedArray(const Device& device, std::size_t size, DataType type, Placement placement);
  GuardedArray(const GuardedArray&) = delete;
  GuardedArray& operator=(const GuardedArray&) = delete;

  operator Array() const { return whole_.slice(first_, size_); }
  operator ConstArray() const { return whole_.slice(first_, size_); }

  /// Its values. The test fails if a guard zone has changed.
  Floats read() const;

 private:
  Device device_;
  std::size_t first_;
  std::size_t size_;
  Floats host_;
  Buffer buffer_;
  Array whole_;
};

}  // namespace minidxnn::test
