// The calls for blocks in decoder.h and blocks.hpp. test_blocks.py checks what the blocks hold.

#include "decoder/opened.hpp"
#include "decoder/tiled_cases.hpp"
#include "minidxnn/blocks.hpp"
#include "support/test_support.hpp"

namespace minidxnn::test {
namespace {

using Bytes = std::vector<std::uint8_t>;

constexpr mdxn_block_format kFormats[] = {MDXN_BC1, MDXN_BC4, MDXN_BC5, MDXN_BC6H, MDXN_BC7};

mdxn_block_output outputOf(mdxn_block_format format, Bytes& bytes, int alpha = 3) {
  return {bytes.data(), bytes.size(), format, {0, 1, 2, alpha}, 0.5F};
}

Bytes blocksOf(const mdxn_texture* texture, mdxn_block_format format, mdxn_region region, int alpha = 3) {
  Bytes bytes(mdxn_block_bytes(format) * region.width * region.height);
  const mdxn_block_output output = outputOf(format, bytes, alpha);
  EXPECT_EQ(mdxn_decode_blocks(texture, 0, region, &output, 1, nullptr), MDXN_OK);
  return bytes;
}

Texture wideTexture() { return makeTiledTexture(RandomTiled{.width = 150, .height = 21, .mips = 3}.make()); }

TEST(Blocks, AreTheSameWithAnyInstructions) {
  for (const Texture& texture : {wideTexture(), makeTiledTexture(extremeTiled())}) {
    const mdxn_region whole = mdxn_mip_blocks(texture.handle(), 0);
    for (const mdxn_instructions set : availableInstructions()) {
      const Opened opened(texture.bytes(), {.instructions = set});
      for (const mdxn_block_format format : kFormats) {
        for (const int alpha : {3, MDXN_ONE}) {
          EXPECT_EQ(blocksOf(opened.texture.get(), format, whole, alpha),
                    blocksOf(texture.handle(), format, whole, alpha))
              << format << " with " << mdxn_instructions_name(set);
        }
      }
    }
  }
}

TEST(Blocks, AreTheSameInAnyRegionAndLeaveGapsAlone) {
  const Texture texture = wideTexture();
  const mdxn_region whole = mdxn_mip_blocks(texture.handle(), 0);
  ASSERT_EQ(whole.width, 38);
  for (const mdxn_block_format format : kFormats) {
    const Bytes all = blocksOf(texture.handle(), format, whole);
    const std::size_t size = mdxn_block_bytes(format);
    for (const mdxn_region region : {mdxn_region{37, 5, 1, 1}, {1, 1, 35, 4}, {20, 3, 18, 3}, {0, 0, 1, 6}}) {
      const std::size_t stride = size * region.width + 3;
      Bytes actual(stride * region.height + 1, 0xAB);
      Bytes expected = actual;
      for (std::size_t y = 0; y < region.height; ++y) {
        std::copy_n(&all[size * ((region.y + y) * whole.width + region.x)], stride - 3, &expected[1 + y * stride]);
      }
      const mdxn_block_output output{&actual[1], actual.size() - 4, format, {0, 1, 2, 3}, 0.5F, 0, stride};
      ASSERT_EQ(mdxn_decode_blocks(texture.handle(), 0, region, &output, 1, nullptr), MDXN_OK);
      EXPECT_EQ(actual, expected) << format << " at " << region.x;
    }
  }
}

TEST(Blocks, ManyOutputsInOneCallAreEachAsAlone) {
  const Texture texture = makeTiledTexture(RandomTiled{}.make());
  const mdxn_region whole = mdxn_mip_blocks(texture.handle(), 0);
  std::vector<Bytes> results(29);
  std::vector<mdxn_block_output> outputs;
  for (Bytes& result : results) {
    const mdxn_block_format format = kFormats[outputs.size() % 5];
    result.resize(mdxn_block_bytes(format) * whole.width * whole.height);
    outputs.push_back(outputOf(format, result));
  }
  ASSERT_EQ(mdxn_decode_blocks(texture.handle(), 0, whole, outputs.data(), outputs.size(), nullptr), MDXN_OK);
  for (std::size_t index = 0; index < results.size(); ++index) {
    EXPECT_EQ(results[index], blocksOf(texture.handle(), outputs[index].format, whole)) << index;
  }
}

TEST(Blocks, AWrongArgumentIsNamedAndNothingIsWritten) {
  const Texture texture = makeTiledTexture(RandomTiled{}.make());
  Bytes bytes(16 * 4, 0xAB);
  const mdxn_block_output good = outputOf(MDXN_BC7, bytes);
  const auto refusal = [&](const mdxn_block_output& second, std::uint32_t mip = 0, mdxn_region region = {0, 0, 2, 2}) {
    const mdxn_block_output outputs[] = {good, second};
    mdxn_error error;
    EXPECT_EQ(mdxn_decode_blocks(texture.handle(), mip, region, outputs, 2, &error), MDXN_BAD_ARGUMENT);
    EXPECT_EQ(bytes, Bytes(bytes.size(), 0xAB));
    return std::string(error.message);
  };
  using testing::HasSubstr;
  EXPECT_THAT(refusal(good, 6), HasSubstr("the mip is 6"));
  EXPECT_THAT(refusal(good, 0, {11, 0, 2, 2}), HasSubstr("leaves a mip of 12 x 8 blocks"));
  EXPECT_THAT(refusal(good, 0, {~0U, 0, 2, 2}), HasSubstr("leaves a mip"));
  EXPECT_THAT(refusal({nullptr, 64, MDXN_BC7}), HasSubstr("output 1 cannot be written: its data is a null"));
  EXPECT_THAT(refusal({bytes.data(), 63, MDXN_BC7}), HasSubstr("too small"));
  EXPECT_THAT(refusal({bytes.data(), 64, MDXN_BC7, {}, 0, 0, SIZE_MAX}), HasSubstr("too small"));
  EXPECT_THAT(refusal({bytes.data(), 64, MDXN_BC7, {}, 0, 0, 31}), HasSubstr("row stride"));
  EXPECT_THAT(refusal({bytes.data(), 64, MDXN_BC7, {0, 0, 0, 10}}), HasSubstr("a channel that the texture lacks"));
  EXPECT_THAT(refusal({bytes.data(), 64, MDXN_BC1, {}, NAN}), HasSubstr("cutoff"));
  EXPECT_THAT(refusal(mdxn_map_block_output(texture.handle(), 4, bytes.data(), 64)), HasSubstr("no block format"));
}

TEST(GpuMaps, HoldTheBlocksOfTheDecoderLibraryFromTheFirstMipOn) {
  const Texture texture = wideTexture();
  const Device cpu("cpu");
  const std::vector<GpuLayout> layouts{{GpuFormat::Bc7, true, {0, 1, 2, 3}},
                                       {GpuFormat::Bc1Cutout, false, {0, 1, 2, 3}}};
  const std::vector<GpuImage> images = decodeForGpu(cpu, texture, layouts);
  const mdxn_region whole = mdxn_mip_blocks(texture.handle(), 0);
  for (const auto& [index, format] : {std::pair(0, MDXN_BC7), {1, MDXN_BC1}}) {
    const Bytes expected = blocksOf(texture.handle(), format, whole);
    EXPECT_TRUE(std::ranges::equal(images[index].mips[0], std::as_bytes(std::span(expected))));
  }
  const Texture tail = Texture::fromBytes({texture.bytes().begin(), texture.bytes().end()}, 1);
  EXPECT_EQ(decodeForGpu(cpu, tail, layouts, 1)[0].mips, std::vector(images[0].mips.begin() + 1, images[0].mips.end()));

  EXPECT_THROWS_WITH(decodeForGpu(cpu, tail), ArgumentError, "the first mip");
  const std::vector<GpuLayout> absent{{GpuFormat::Bc4, false, {10}}};
  EXPECT_THROWS_WITH(decodeForGpu(cpu, texture, absent), ArgumentError, "channel");
  const std::vector<GpuLayout> impossible{{GpuFormat::Bc5, true}};
  EXPECT_THROWS_WITH(decodeForGpu(cpu, texture, impossible), ArgumentError, "no sRGB form");
}

TEST(GpuMaps, ArePremultipliedOnlyWithTheColourAndOpacityOfSuchAMap) {
  TiledData data = RandomTiled{}.make();
  data.maps[0].channels.push_back(data.maps[0].channels[2]);
  data.maps[0].premultiplied = true;
  const Texture texture = makeTiledTexture(data);
  for (const auto& [layout, expected] :
       std::initializer_list<std::pair<GpuLayout, bool>>{{{GpuFormat::Rgba16Float, false, {0, 1, 2, 3}}, true},
                                                         {{GpuFormat::Rgba16Float, false, {0, 1, 2, MDXN_ONE}}, false},
                                                         {{GpuFormat::Rgba16Float, false, {0, 0, 1, 2}}, false},
                                                         {{GpuFormat::Rgba16Float, false, {4, 5, 6, 3}}, false},
                                                         {{GpuFormat::Bc6h, false, {0, 1, 2, 3}}, false},
                                                         {{GpuFormat::Bc1Cutout, false, {0, 1, 2, 3}}, false}}) {
    EXPECT_EQ(decodeForGpu(Device("cpu"), texture, {&layout, 1})[0].premultiplied, expected)
        << nameOf(layout.format) << testing::PrintToString(layout.channels);
  }
}

}  // namespace
}  // namespace minidxnn::test
