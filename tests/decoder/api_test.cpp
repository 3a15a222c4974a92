// What decoder.h promises, apart from the picture.

#include <cstring>
#include <set>
#include <thread>

#include "decoder/frozen.hpp"
#include "decoder/opened.hpp"
#include "decoder/tiled_cases.hpp"

#ifdef __linux__
#include <pthread.h>
#endif

namespace minidxnn::test {
namespace {

using testing::HasSubstr;

TEST(DecoderApi, DescribesATexture) {
  const std::vector<std::byte> file = frozenTexture("v2-default.mdxn");
  const Opened opened(file);
  const mdxn_info& info = opened.info();
  EXPECT_STREQ(info.profile, "default");
  EXPECT_THAT((std::array{info.version, info.exact, info.width, info.height, info.mip_count, info.wraps, info.map_count,
                          info.channel_count}),
              testing::ElementsAre(2, 1, 19, 26, 5, 0, 4, 11));
  EXPECT_EQ(info.multiply_adds, 64 * 63 + 32 * 64 + 9 * (32 + 63));
  EXPECT_EQ(info.maps[0].cutoff, 0.5F);
  EXPECT_EQ(info.maps[1].normals, MDXN_NORMALS_DIRECTX);
  EXPECT_EQ(info.maps[1].type, MDXN_UINT16);
  EXPECT_EQ(info.maps[2].width, 10);
  EXPECT_EQ(mdxn_find_channel(opened.texture.get(), MDXN_MEANING_NORMAL_Y), 5);
  EXPECT_EQ(mdxn_find_channel(opened.texture.get(), MDXN_MEANING_ROUGHNESS), -1);
  EXPECT_STREQ(mdxn_meaning_name(info.channels[3].meaning), "opacity");
  EXPECT_EQ(mdxn_mip_region(opened.texture.get(), 5).width, 0);
}

TEST(DecoderApi, EachSampleTypeIsTheNearestToTheValue) {
  for (const char* name : {"v2-default.mdxn", "v2-default-float.mdxn"}) {
    const std::vector<std::byte> file = frozenTexture(name);
    const Opened opened(file);
    const mdxn_region region = mdxn_mip_region(opened.texture.get(), 0);
    const std::vector<float> values = opened.values(0);
    const auto bytes = opened.decode<std::uint8_t>(0, region, MDXN_UINT8);
    const auto shorts = opened.decode<std::uint16_t>(0, region, MDXN_UINT16);
    const auto halves = opened.decode<std::uint16_t>(0, region, MDXN_FLOAT16);
    for (std::size_t i = 0; i < values.size(); ++i) {
      ASSERT_NEAR(bytes[i], std::clamp(values[i], 0.0F, 1.0F) * 255.0, 0.5001);
      ASSERT_NEAR(shorts[i], std::clamp(values[i], 0.0F, 1.0F) * 65535.0, 0.51);
      ASSERT_EQ(halves[i], toHalf(values[i]));
    }
  }
}

TEST(DecoderApi, WritesAnyChannelsAtAnyStridesAndNothingElse) {
  const std::vector<std::byte> file = frozenTexture("v2-default.mdxn");
  const Opened opened(file);
  const mdxn_region region{0, 3, 18, 11};
  const auto all = opened.decode<std::uint8_t>(0, region, MDXN_UINT8);
  for (std::uint32_t count = 1; count <= 4; ++count) {
    for (const std::size_t texelStride : {count, count + 1}) {
      const std::size_t rowStride = texelStride * region.width + 3;
      std::vector<std::uint8_t> actual(rowStride * region.height + 1, 0x55);
      std::vector<std::uint8_t> expected = actual;
      const std::size_t size = rowStride * (region.height - 1) + texelStride * (region.width - 1) + count;
      const mdxn_output output{&actual[1],  size,     MDXN_UINT8, count, {8, MDXN_ONE, 0, MDXN_ZERO},
                               texelStride, rowStride};
      ASSERT_EQ(mdxn_decode(opened.texture.get(), 0, region, &output, 1, nullptr), MDXN_OK);
      for (std::size_t texel = 0; texel < std::size_t{region.width} * region.height; ++texel) {
        const std::uint8_t samples[] = {all[texel * 11 + 8], 255, all[texel * 11], 0};
        std::memcpy(&expected[1 + texel / region.width * rowStride + texel % region.width * texelStride], samples,
                    count);
      }
      EXPECT_EQ(actual, expected);
    }
  }
}

TEST(DecoderApi, AWrongArgumentIsNamedAndNothingIsWritten) {
  const std::vector<std::byte> file = frozenTexture("v2-default.mdxn");
  const Opened opened(file);
  std::vector<std::uint8_t> pixels(64, 7);
  const mdxn_output good = mdxn_map_output(opened.texture.get(), 0, pixels.data(), pixels.size());
  const auto refusal = [&](std::uint32_t mip, mdxn_region region, const auto& change) {
    std::array outputs{good, good};
    change(outputs[1]);
    mdxn_error error;
    EXPECT_EQ(mdxn_decode(opened.texture.get(), mip, region, outputs.data(), 2, &error), MDXN_BAD_ARGUMENT);
    return std::string(error.message);
  };
  const auto same = [](mdxn_output& /*output*/) {};
  const mdxn_region block{0, 0, 4, 4};
  EXPECT_THAT(refusal(5, block, same), HasSubstr("the mip is 5"));
  EXPECT_THAT(refusal(0, {UINT32_MAX, 0, 4, 4}, same), HasSubstr("leaves a mip of 19 x 26"));
  EXPECT_THAT(refusal(0, block, [](mdxn_output& output) { --output.size; }), HasSubstr("too small"));
  EXPECT_THAT(refusal(0, block, [](mdxn_output& output) { output.row_stride = SIZE_MAX / 3 + 1; }),
              HasSubstr("too small"));
  EXPECT_THAT(refusal(0, block, [](mdxn_output& output) { output.texel_stride = 3; }), HasSubstr("texel stride"));
  EXPECT_THAT(refusal(0, block, [](mdxn_output& output) { output.channels[2] = 11; }), HasSubstr("names a channel"));
  EXPECT_THAT(refusal(0, block, [](mdxn_output& output) { output.data = nullptr; }), HasSubstr("null pointer"));
  EXPECT_THAT(pixels, testing::Each(7));
  EXPECT_EQ(Opened(file, {.instructions = MDXN_INSTRUCTIONS_WASM_SIMD}).status, MDXN_UNSUPPORTED);
}

/// Gives odd addresses, and only so many.
struct CountingAllocator {
  mdxn_options options() {
    const auto allocate = [](void* user, std::size_t size) -> void* {
      auto& self = *static_cast<CountingAllocator*>(user);
      if (self.allowed-- <= 0) return nullptr;
      self.bytes += size;
      char* block = new char[size + 1];
      return *self.blocks.insert(block + 1).first;
    };
    const auto release = [](void* user, void* memory) {
      EXPECT_EQ(static_cast<CountingAllocator*>(user)->blocks.erase(memory), 1);
      delete[](static_cast<char*>(memory) - 1);
    };
    return {.allocator = {allocate, release, this}};
  }

  int allowed = INT_MAX;
  std::size_t bytes = 0;
  std::set<void*> blocks;
};

TEST(DecoderApi, AnyAllocationMayFailAndNothingLeaks) {
  for (const char* name : {"v1-random.mdxn", "v2-small.mdxn"}) {
    const std::vector<std::byte> file = frozenTexture(name);
    mdxn_status status = MDXN_OUT_OF_MEMORY;
    int allowed = 0;
    for (; status == MDXN_OUT_OF_MEMORY; ++allowed) {
      CountingAllocator allocator{allowed};
      status = Opened(file, allocator.options()).status;
      EXPECT_THAT(allocator.blocks, testing::IsEmpty());
    }
    EXPECT_EQ(status, MDXN_OK);
    EXPECT_GT(allowed, 5);
  }
}

TEST(DecoderApi, ATinyFileOfTheLargestSizeTakesLittleMemory) {
  TiledData data =
      RandomTiled{.width = 8, .height = 8, .mips = 1, .codedMips = 1, .features = {0, 0, 0, 0}, .palette = 1}.make();
  data.width = data.height = MDXN_MAX_SIZE;
  const Texture texture = makeTiledTexture(data);
  CountingAllocator allocator;
  const Opened opened(texture.bytes(), allocator.options());
  EXPECT_LT(allocator.bytes, 100'000);
  EXPECT_THAT(opened.decode<float>(0, {MDXN_MAX_SIZE - 1, MDXN_MAX_SIZE - 1, 1, 1}, MDXN_FLOAT32), testing::SizeIs(10));
}

TEST(DecoderApi, ThreadsShareATexture) {
  const Texture texture = makeTiledTexture(RandomTiled{.width = 100, .height = 90}.make());
  const Opened opened(texture.bytes());
  std::vector<std::vector<float>> results(4);
  std::vector<std::thread> threads;
  threads.reserve(results.size());
  for (std::vector<float>& result : results) threads.emplace_back([&] { result = opened.values(0); });
  for (std::thread& thread : threads) thread.join();
  EXPECT_THAT(results, testing::Each(opened.values(0)));
}

#ifdef __linux__
TEST(DecoderStack, IsWithinThePromise) {
  std::vector<std::uint8_t> stack(1 << 20, 0xA5);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack.data(), stack.size());
  const auto decodeAll = [](void* /*unused*/) -> void* {
    for (const std::string& name : frozenTextureNames()) {
      const std::vector<std::byte> file = frozenTexture(name);
      for (const mdxn_instructions set : availableInstructions()) {
        const Opened opened(file, {.instructions = set});
        opened.values(0);
        for (const mdxn_block_format format : {MDXN_BC6H, MDXN_BC7}) opened.block(0, 0, 0, format);
      }
    }
    return __builtin_frame_address(0);
  };
  pthread_t thread;
  ASSERT_EQ(pthread_create(&thread, &attributes, decodeAll, nullptr), 0);
  void* top = nullptr;
  pthread_join(thread, &top);
  pthread_attr_destroy(&attributes);
  const std::uint8_t* deepest = &*std::ranges::find_if(stack, [](std::uint8_t byte) { return byte != 0xA5; });
  EXPECT_LT(static_cast<std::uint8_t*>(top) - deepest, MDXN_STACK_BYTES);
}
#endif

}  // namespace
}  // namespace minidxnn::test
