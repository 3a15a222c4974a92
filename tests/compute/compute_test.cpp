// The compute interface, on the first adapter of every implementation.

#include <numeric>

#include "backends/shader/shader_compiler.hpp"
#include "minidxnn/error.hpp"
#include "support/test_support.hpp"

namespace minidxnn::compute {

std::ostream& operator<<(std::ostream& stream, const NamedApi& api) { return stream << api.name; }

namespace {

using Words = std::vector<std::uint32_t>;

/// Each group reverses its words, and uses the last register of each kind.
const Shader kReverse{R"(
#include "kernel.hlsli"
struct Constants { uint factor; uint addend; };
CONSTANTS(Constants, g_constants);
READ_BUFFER(g_from, 7);
WRITE_BUFFER(g_to, 7);
groupshared uint g_words[8];
KERNEL(8) {
  g_words[thread] = g_from.Load(4 * (8 * group + thread));
  GroupMemoryBarrierWithGroupSync();
  g_to.Store(4 * (8 * group + thread), g_words[7 - thread] * g_constants.factor + g_constants.addend);
})",
                      MatrixPath::Plain, 8};

Words counting(std::size_t count) {
  Words words(count);
  std::iota(words.begin(), words.end(), 1U);
  return words;
}

class Compute : public testing::TestWithParam<NamedApi> {
 protected:
  void SetUp() override {
    const std::vector<Adapter> adapters = GetParam().api.adapters();
    ASSERT_FALSE(adapters.empty());
    const std::string& reason = adapters[0].whyUnusable;
    if (!reason.empty() && (compiles() || reason != whyNoCompiler())) GTEST_SKIP() << GetParam().name << ": " << reason;
    device_ = GetParam().api.open(0);
  }

  /// Whether the test needs DXC as well as a driver.
  virtual bool compiles() const { return false; }

  std::unique_ptr<Buffer> bufferOf(const Words& words) const {
    std::unique_ptr<Buffer> buffer = device_->createBuffer(4 * words.size());
    device_->upload(std::as_bytes(std::span(words)), *buffer, 0);
    return buffer;
  }

  Words read(Buffer& buffer, std::size_t count) const {
    Words words(count);
    device_->download(buffer, 0, std::as_writable_bytes(std::span(words)));
    return words;
  }

  void reverse(Pipeline& pipeline, Buffer& from, Buffer& to, const Words& constants, std::uint32_t groups) const {
    Dispatch dispatch{.constants = std::as_bytes(std::span(constants)), .groups = groups};
    dispatch.reads.back() = &from;
    dispatch.writes.back() = &to;
    device_->dispatch(pipeline, dispatch);
  }

  std::unique_ptr<Device> device_;
};

class Shaders : public Compute {
  bool compiles() const override { return true; }
};

TEST_P(Compute, SaysWhyItLacksAPath) {
  const Features& features = device_->features();
  EXPECT_FALSE(features.description.empty());
  EXPECT_TRUE(features.thread.training || !features.thread.whyNot.empty());
  EXPECT_TRUE(features.wave.lanes > 0 ? features.wave.lanes % features.wave.tile == 0 : !features.wave.whyNot.empty());
  EXPECT_GE(features.groupsharedBytes, kLeastGroupsharedBytes);
}

TEST_P(Compute, MovesBytesAtAnyOffset) {
  const auto buffer = bufferOf(Words(4, 0x2E2E2E2E));
  device_->upload(std::as_bytes(std::span(std::string_view("abc"))), *buffer, 1);
  device_->copy(*buffer, 2, *buffer, 7, 3);
  std::string text(11, ' ');
  device_->download(*buffer, 1, std::as_writable_bytes(std::span(text)));
  EXPECT_EQ(text, "abc...bc...");
}

TEST_P(Compute, MovesMoreThanItStagesAtOnce) {
  const Words words = counting(9'000'001);
  const auto copy = device_->createBuffer(4 * words.size());
  device_->copy(*bufferOf(words), 0, *copy, 0, 4 * words.size());
  EXPECT_TRUE(read(*copy, words.size()) == words);
}

TEST_P(Shaders, EachDispatchSeesTheOneBeforeAndItsOwnConstants) {
  Words expected = counting(24);
  auto from = bufferOf(expected);
  auto to = device_->createBuffer(4 * expected.size());
  auto pipeline = device_->createPipeline(kReverse);
  for (std::uint32_t round = 0; round < 151; ++round) {
    reverse(*pipeline, *from, *to, {3, round}, 3);
    std::swap(from, to);
    for (auto group = expected.begin(); group != expected.end(); group += 8) std::reverse(group, group + 8);
    for (std::uint32_t& word : expected) word = 3 * word + round;
  }
  to.reset();  // Queued work may still use these two.
  pipeline.reset();
  EXPECT_EQ(read(*from, expected.size()), expected);
}

TEST_P(Compute, AMatrixReturnsFromEachOptimalLayout) {
  if (!device_->features().thread.training) GTEST_SKIP() << GetParam().name << " trains no thread-scope matrix";
  const DataType sums = device_->features().thread.floatGradients ? DataType::Float32 : DataType::Float16;
  for (const auto& [type, layout] :
       {std::pair{DataType::Float16, MatrixLayout::MulOptimal}, std::pair{sums, MatrixLayout::OuterProductOptimal}}) {
    const PackedMatrix linear = placeMatrix({20, 32}, false, {.weightType = type});
    PackedMatrix optimal{.shape = linear.shape, .type = type, .layout = layout, .offset = 128};
    optimal.size = static_cast<std::uint32_t>(device_->optimalSize(optimal));
    ASSERT_GE(optimal.size, linear.size);
    Words words = counting(linear.size / 4);
    for (std::uint32_t& word : words) word += 0x3C003C00;  // Ordinary numbers, in both types.
    const auto between = device_->createBuffer(optimal.offset + optimal.size);
    const auto back = bufferOf(Words(words.size()));
    device_->convert(*bufferOf(words), *between, std::array{MatrixConversion{linear, optimal}});
    device_->convert(*between, *back, std::array{MatrixConversion{optimal, linear}});
    EXPECT_EQ(read(*back, words.size()), words);
  }
}

TEST_P(Shaders, AFailureNamesItsCauseAndLeavesTheDeviceUsable) {
  EXPECT_THROWS_WITH(device_->createPipeline({"#include \"absent.hlsli\"\n", MatrixPath::Plain, 1}), DeviceError,
                     "absent.hlsli");
  EXPECT_THROWS_WITH(device_->createBuffer(std::size_t{1} << 50), DeviceError, "bytes");
  EXPECT_EQ(read(*bufferOf({5}), 1), Words{5});
}

INSTANTIATE_TEST_SUITE_P(On, Compute, testing::ValuesIn(apis().begin(), apis().end()),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(On, Shaders, testing::ValuesIn(apis().begin(), apis().end()),
                         testing::PrintToStringParamName());

class Emulation : public Shaders {};

TEST_P(Emulation, ReportsAnAccessOutOfBounds) {
  EXPECT_THROWS_WITH(
      reverse(*device_->createPipeline(kReverse), *bufferOf(counting(8)), *bufferOf(counting(16)), {1, 0}, 2),
      DeviceError, "at offset 32 passes the end of a 32-byte buffer");
}

INSTANTIATE_TEST_SUITE_P(On, Emulation, testing::Values(apis().back()));

}  // namespace
}  // namespace minidxnn::compute
