// The compute interface on the recorder, which fails a test whose calls break a rule.

#include <numeric>

#include "backends/shader/d3d12/work_queue.hpp"
#include "fixtures.hpp"

namespace minidxnn::test {
namespace {

using Words = std::vector<std::uint32_t>;

class D3d12Device : public testing::Test {
 protected:
  std::unique_ptr<compute::Buffer> bufferOf(const Words& words) {
    std::unique_ptr<compute::Buffer> buffer = device->createBuffer(4 * words.size());
    device->upload(std::as_bytes(std::span(words)), *buffer, 0);
    return buffer;
  }

  Words read(compute::Buffer& buffer, std::size_t count, std::size_t first = 0) {
    Words words(count);
    device->download(buffer, 4 * first, std::as_writable_bytes(std::span(words)));
    return words;
  }

  /// to[0] += from[0], by a pipeline that is released at once.
  void add(compute::Buffer& from, compute::Buffer& to) {
    device->dispatch(*device->createPipeline({"t0 u0"}), {.reads = {&from}, .writes = {&to}, .groups = 1});
  }

  Recorder recorder;
  std::unique_ptr<compute::Device> device = d3d12::Session(recorder.runtime()).open(0);
};

TEST_F(D3d12Device, BindsEveryRegisterAndAllTheConstants) {
  std::vector<std::unique_ptr<compute::Buffer>> buffers;
  compute::Dispatch dispatch{.groups = 2};
  for (std::uint32_t i = 0; i < compute::kMaxBuffers; ++i) {
    dispatch.reads[i] = buffers.emplace_back(bufferOf({i, 10 * i})).get();
    dispatch.writes[i] = buffers.emplace_back(bufferOf({100, 200})).get();
  }
  Words constants(compute::kMaxConstantBytes / 4);
  constants.back() = 5000;
  dispatch.constants = std::as_bytes(std::span(constants));
  for (std::uint32_t i = 0; i < compute::kMaxBuffers; ++i) {
    device->dispatch(*device->createPipeline({"t" + std::to_string(i) + " u" + std::to_string(7 - i)}), dispatch);
    EXPECT_EQ(read(*dispatch.writes[7 - i], 2), (Words{5100 + i, 5200 + 10 * i}));
  }
}

TEST_F(D3d12Device, PutsOneBarrierBetweenCommandsThatDepend) {
  const auto a = device->createBuffer(4);
  const auto b = device->createBuffer(4);
  add(*a, *b);
  add(*a, *b);
  add(*b, *a);
  device->finish();
  add(*b, *a);  // Both have decayed.
  device->finish();
  EXPECT_EQ(recorder.callsTo({"Transition", "Uav", "Dispatch", "Execute"}),
            (Strings{"Transition b1 COMMON NON_PIXEL", "Transition b2 COMMON UAV", "Dispatch", "UavBarrier b2",
                     "Dispatch", "Transition b2 UAV NON_PIXEL", "Transition b1 NON_PIXEL UAV", "Dispatch", "Execute",
                     "Transition b2 COMMON NON_PIXEL", "Transition b1 COMMON UAV", "Dispatch", "Execute"}));
}

TEST_F(D3d12Device, KeepsWhatQueuedWorkUsesAcrossManyBatches) {
  const auto sum = bufferOf({0});
  for (std::uint32_t i = 1; i <= 200; ++i) add(*bufferOf({i}), *sum);
  EXPECT_GT(recorder.callsTo({"Execute"}).size(), 6U);
  EXPECT_EQ(read(*sum, 1), Words{200 * 201 / 2});
}

TEST_F(D3d12Device, WaitsForSubmittedWorkWhenItIsDestroyed) {
  {
    const auto a = bufferOf({1});
    const auto b = bufferOf({1});
    for (int i = 0; i < 50; ++i) add(*a, *b);
  }
  device.reset();
  EXPECT_EQ(recorder.callsTo({"Execute"}).size(), 1U);  // The recorder checks that it has run.
}

TEST_F(D3d12Device, MovesMoreThanItsStagingBuffersHold) {
  Words words(d3d12::WorkQueue::kStagingBytes + 3);  // Four times as many bytes.
  std::iota(words.begin(), words.end(), 0);
  const auto little = bufferOf({7});
  const auto large = bufferOf(words);
  words.erase(words.begin());
  EXPECT_TRUE(read(*large, words.size(), 1) == words);
  EXPECT_EQ(read(*little, 1), Words{7});
}

TEST_F(D3d12Device, CopiesWithinOneBuffer) {
  const auto buffer = bufferOf({1, 2, 3, 4, 5});
  device->copy(*buffer, 0, *buffer, 12, 8);
  EXPECT_EQ(read(*buffer, 5), (Words{1, 2, 3, 1, 2}));
}

TEST_F(D3d12Device, ConvertsThereAndBack) {
  const PackedMatrix rows{.shape = {5, 8}, .offset = 128, .stride = 16, .size = 80};
  PackedMatrix optimal{.shape = rows.shape, .layout = MatrixLayout::OuterProductOptimal, .offset = 256};
  optimal.size = static_cast<std::uint32_t>(device->optimalSize(optimal));
  EXPECT_EQ(optimal.size, MatrixConverter::emulated().size(optimal));
  Words words(52);
  std::iota(words.begin() + 32, words.end(), 1);

  const auto source = bufferOf(words);
  const auto converted = device->createBuffer(1024);
  const auto back = device->createBuffer(1024);
  for (int i = 0; i < 2; ++i) device->convert(*source, *converted, {{{rows, optimal}}});
  device->convert(*converted, *back, {{{optimal, rows}}});
  EXPECT_EQ(read(*back, 52), words);
  EXPECT_EQ(recorder.callsTo({"Transition b3", "Uav", "Convert"}),
            (Strings{"Transition b3 COMMON UAV", "Convert 1", "UavBarrier b3", "Convert 1",
                     "Transition b3 UAV NON_PIXEL", "Convert 1"}));
}

TEST_F(D3d12Device, RefusesAConversionThatWouldBeUndefined) {
  const auto from = device->createBuffer(4096);
  const auto to = device->createBuffer(4096);
  const PackedMatrix rows{.shape = {8, 8}, .stride = 16, .size = 128};
  const auto errorFor = [&](PackedMatrix target) {
    target.shape = rows.shape;
    return errorOf([&] { device->convert(*from, *to, {{{rows, target}}}); });
  };
  constexpr MatrixLayout kOptimal = MatrixLayout::MulOptimal;
  EXPECT_TRUE(says(errorFor({.layout = kOptimal, .offset = 64, .size = 128}), "at a multiple of 128 bytes"));
  EXPECT_TRUE(says(errorFor({.layout = kOptimal, .size = 112}), "smaller than the driver asks"));
  EXPECT_TRUE(says(errorFor({.layout = kOptimal, .size = 136}), "multiples of 16 bytes"));
  EXPECT_TRUE(says(errorFor({.stride = 24, .size = 256}), "multiples of 16 bytes"));
  EXPECT_TRUE(says(errorFor({.type = DataType::Float32, .layout = kOptimal, .size = 256}), "cannot change the type"));
  recorder.machine.mostConvertedRows = 4;
  EXPECT_EQ(device->optimalSize({.shape = rows.shape, .layout = kOptimal, .size = 128}), 0U);
  EXPECT_TRUE(says(errorFor({.layout = kOptimal, .size = 128}), "no such layout"));
  EXPECT_EQ(recorder.callsTo({"Convert"}), Strings{});
}

TEST_F(D3d12Device, FreesReleasedBuffersBeforeItRunsOutOfMemory) {
  recorder.machine.memory = 1000;
  bufferOf(Words(200));
  const auto second = bufferOf(Words(200, 9));
  EXPECT_TRUE(says(errorOf([&] { device->createBuffer(800); }),
                   "could not create a buffer of 800 bytes: it is out of memory (0x8007000E); use a smaller batch"));
  EXPECT_TRUE(says(errorOf([&] { device->createBuffer(SIZE_MAX); }), "beyond Direct3D 12's 2 GiB"));
  EXPECT_EQ(read(*second, 1), Words{9});
}

TEST_F(D3d12Device, ReportsARemovalInPlaceOfResults) {
  const auto buffer = bufferOf({1});
  recorder.machine.removalOnRun = DXGI_ERROR_DEVICE_HUNG;
  constexpr std::string_view kMessage =
      "the Direct3D 12 device was removed: a shader faulted or ran too long (0x887A0006); use a smaller batch, or "
      "raise Windows' TdrDelay; then start again";
  EXPECT_EQ(errorOf([&] { read(*buffer, 1); }), kMessage);
  EXPECT_EQ(errorOf([&] { device->createBuffer(4); }), kMessage);
  EXPECT_EQ(errorOf([&] { add(*buffer, *buffer); }), kMessage);
  EXPECT_EQ(errorOf([&] { device->finish(); }), kMessage);
}

TEST_F(D3d12Device, SaysWhatToDoAboutARefusedShader) {
  const auto errorFor = [&](HRESULT result, compute::MatrixPath path) {
    recorder.machine.pipelineCreation = result;
    return errorOf([&] { device->createPipeline({"u0", path}); });
  };
  EXPECT_TRUE(says(errorFor(E_INVALIDARG, compute::MatrixPath::Plain), "use DXC 1.8.2502 or later"));
  EXPECT_TRUE(says(errorFor(E_INVALIDARG, compute::MatrixPath::Thread), "refused a LinAlg shader; use the DXC"));
  EXPECT_TRUE(says(errorFor(DXGI_ERROR_INVALID_CALL, compute::MatrixPath::Wave), "turn on the debug layer"));
  recorder.machine.removal = DXGI_ERROR_DRIVER_INTERNAL_ERROR;
  EXPECT_TRUE(says(errorFor(E_INVALIDARG, compute::MatrixPath::Thread), "removed: the driver failed"));
}

}  // namespace
}  // namespace minidxnn::test
