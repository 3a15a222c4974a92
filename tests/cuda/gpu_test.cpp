// What only a GPU can show: streams, the cache in use, and the choice of gather.

#include <array>
#include <chrono>
#include <future>
#include <random>

#include "backends/cuda/gpu.hpp"
#include "cuda/sample_models.hpp"
#include "minidxnn/minidxnn.hpp"
#include "support/shared_library.hpp"
#include "support/test_support.hpp"

namespace minidxnn::test {
namespace {

std::vector<float> uniformValues(std::size_t count) {
  std::mt19937 random(3);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random() >> 8) * 0x1p-24F;
  return values;
}

/// A stream that does not wait for the default one, as an application would make it.
class ApplicationStream {
 public:
  ApplicationStream() {
    const SharedLibrary library(std::array<std::string, 2>{"libcuda.so.1", "nvcuda.dll"});
    int (*create)(void**, unsigned) = nullptr;
    library.bind(create, "cuStreamCreate");
    library.bind(destroy_, "cuStreamDestroy_v2");
    library.bind(callHost_, "cuLaunchHostFunc");
    cuda::check(create(&stream_.handle, /*nonBlocking=*/1), "make a stream");
  }
  ApplicationStream(const ApplicationStream&) = delete;
  ApplicationStream& operator=(const ApplicationStream&) = delete;
  ~ApplicationStream() { destroy_(stream_.handle); }

  operator Stream() const { return stream_; }

  /// Stops the stream while `queueWork` runs. False if that waited for the stream, which then goes on by itself.
  template <typename QueueWork>
  bool queuesWithoutWaiting(QueueWork queueWork) {
    struct Gate {
      std::promise<void> opened;
      bool timedOut = false;
    } gate;
    const auto wait = [](void* data) {
      auto& own = *static_cast<Gate*>(data);
      own.timedOut = own.opened.get_future().wait_for(std::chrono::seconds(20)) == std::future_status::timeout;
    };
    cuda::check(callHost_(stream_.handle, wait, &gate), "stop a stream");
    queueWork();
    gate.opened.set_value();
    gpu_.synchronize(stream_);
    return !gate.timedOut;
  }

 private:
  cuda::Gpu gpu_{cuda::propertiesOf(0), false};
  cuda::Gpu::Scope scope_{gpu_};
  Stream stream_;
  int (*destroy_)(void*) = nullptr;
  int (*callHost_)(void*, void (*)(void*), void*) = nullptr;
};

class OnGpu : public testing::Test {
 protected:
  void SetUp() override {
    const DeviceInfo info = listDevices().front();
    if (!info.available) GTEST_SKIP() << info.description;
  }
};

TEST_F(OnGpu, ATrainingLoopOnlyQueuesWorkOnTheCallersStream) {
  const Device device("cuda");
  const Model model(hashGridModel());
  const Buffer inputs(device, uniformValues(2 * 5000));
  const Buffer targets(device, uniformValues(3 * 5000));
  const TrainingImage image(device, {8, 8, 1, 3, std::vector<std::uint16_t>(8 * 8 * 3, 9), {1, 1, 1}, {0, 0, 0}});

  const auto outputsAfterLoop = [&](Stream stream, auto runRest) {
    Trainer trainer(device, model);
    Network network(device, model);
    const Buffer outputs(device, 3 * 5000);
    const auto round = [&] {
      trainer.step(inputs, targets, stream);
      trainer.step(image, 100, stream);
      network.setParameters(trainer.parameters(), stream);
      network.infer(inputs, outputs, stream);
    };
    round();  // The first compiles and allocates.
    runRest([&] {
      for (int i = 0; i < 10; ++i) round();
    });
    std::vector<float> result(3 * 5000);
    device.copy(outputs, result, stream);
    return result;
  };
  ApplicationStream stream;
  const auto onStream = outputsAfterLoop(stream, [&](auto rest) { EXPECT_TRUE(stream.queuesWithoutWaiting(rest)); });
  EXPECT_EQ(onStream, outputsAfterLoop({}, [](auto rest) { rest(); }));
}

TEST_F(OnGpu, HostMemoryCalledDeviceMemoryIsRefusedAndHarmsNothing) {
  Network network(Device("cuda"), Model(threeLayersOf(32)));
  const std::vector<float> inputs(32);
  std::vector<float> outputs(16, 1);
  EXPECT_THROWS_WITH(network.infer({inputs.data(), inputs.size(), DataType::Float32, Memory::Device}, outputs),
                     ArgumentError, "the inputs are marked Memory::Device");
  network.infer(inputs, outputs);
  EXPECT_THAT(outputs, testing::Each(0));
}

TEST_F(OnGpu, RunningOutOfMemoryIsAnErrorThatLeavesTheDeviceUsable) {
  const Device device("cuda");
  EXPECT_THROWS_WITH(Buffer(device, std::size_t{1} << 42), DeviceError, "has no room for");
  EXPECT_EQ(Buffer(device, 5).array().size, 5U);
}

// Small batches never gather by level, and the engine's suite compares those with the reference.
TEST_F(OnGpu, AnUnorderedBatchGatheredByLevelHasTheBitsOfSmallBatches) {
  const HashGridEncoding wide{.levels = 5, .features = 4, .log2Entries = 13, .baseResolution = 19, .edge = Edge::Wrap};
  const ModelConfig streamed{3, wide, std::vector(24, 16), 1, Activation::LeakyRelu};
  for (const ModelConfig& config : {hashGridModel(), ModelConfig{3, wide, {16}, 1}, streamed}) {
    Model model(config);
    std::ranges::copy(uniformValues(model.encodingParameters().size()), model.encodingParameters().begin());
    Network network(Device("cuda"), model);
    constexpr std::size_t kBatch = 150001;
    const std::vector<float> inputs = uniformValues(kBatch * config.inputs);
    std::vector<float> whole(kBatch * config.outputs);
    network.infer(inputs, whole);

    std::vector<float> inParts(whole.size());
    for (const auto& [first, count] : {std::pair<std::size_t, std::size_t>{0, 80000}, {80000, kBatch - 80000}}) {
      network.infer(std::span(inputs).subspan(first * config.inputs, count * config.inputs),
                    std::span(inParts).subspan(first * config.outputs, count * config.outputs));
    }
    ASSERT_NE(whole[0], whole[config.outputs]) << "a layer is dead";
    EXPECT_EQ(whole, inParts);
  }
}

#ifndef _WIN32
TEST_F(OnGpu, ADamagedKernelCacheIsRebuilt) {
  const std::filesystem::path usual = KernelCache::defaultFolder();
  const ScratchFolder folder;
  const auto infer = [&] {
    setenv("MINIDXNN_CACHE_DIR", folder.path().c_str(), 1);
    const Device device("cuda");
    setenv("MINIDXNN_CACHE_DIR", usual.c_str(), 1);
    std::vector<float> outputs(16);
    Network(device, Model(threeLayersOf(32))).infer(uniformValues(32), outputs);
    return outputs;
  };
  const std::vector<float> expected = infer();
  const std::vector<std::filesystem::path> entries(std::filesystem::directory_iterator(folder.path()), {});
  ASSERT_FALSE(entries.empty());
  for (const auto& entry : entries) std::filesystem::resize_file(entry, 1000);

  EXPECT_EQ(infer(), expected);
  for (const auto& entry : entries) EXPECT_GT(std::filesystem::file_size(entry), 1000U);
}
#endif

}  // namespace
}  // namespace minidxnn::test
