#include "decoder/opened.hpp"
#include "decoder/tiled_cases.hpp"
#include "decoder/tiled_reference.hpp"
#include "support/test_support.hpp"

namespace minidxnn::test {
namespace {

std::vector<double> referenceOf(const TiledData& data, const Texture& texture, int mip) {
  std::vector<double> all;
  const TiledReference reference(data, mip);
  for (int y = 0; y < texture.height(mip); ++y) {
    for (int x = 0; x < texture.width(mip); ++x) std::ranges::copy(reference.texel(x, y), std::back_inserter(all));
  }
  return all;
}

TEST(TiledProfiles, EveryInstructionSetGivesTheReference) {
  int index = 0;
  for (const TiledData& data : tiledCases()) {
    const Texture texture = makeTiledTexture(data);
    for (int mip = 0; mip < texture.mips(); ++mip) {
      const std::vector<double> expected = referenceOf(data, texture, mip);
      for (const mdxn_instructions set : availableInstructions()) {
        SCOPED_TRACE(testing::Message() << "case " << index << ", mip " << mip << ", " << mdxn_instructions_name(set));
        const Opened opened(texture.bytes(), {.instructions = set});
        const mdxn_info& info = opened.info();
        const std::vector<float> actual = opened.values(mip);
        ASSERT_EQ(actual.size(), expected.size());
        for (std::size_t i = 0; i < actual.size(); ++i) {
          const float top = info.maps[info.channels[i % info.channel_count].map].type == MDXN_UINT8 ? 255 : 65535;
          if (data.integer) {
            ASSERT_EQ(actual[i], static_cast<float>(expected[i]) / top) << "at " << i;
          } else {
            ASSERT_NEAR(actual[i], expected[i], 1e-5 * (1 + std::abs(expected[i]))) << "at " << i;
          }
        }
      }
    }
    ++index;
  }
}

TEST(TiledProfiles, TheRandomTexturesSeldomSaturate) {
  for (const bool integer : {true, false}) {
    const Texture texture = makeTiledTexture(RandomTiled{.integer = integer}.make());
    const std::vector<float> values = Opened(texture.bytes()).values(0);
    EXPECT_LT(std::ranges::count(values, 0.0F) + std::ranges::count(values, 1.0F), values.size() / 5);
  }
}

TEST(TiledProfiles, ARegionOrATexelIsThatPartOfTheWhole) {
  for (const bool integer : {true, false}) {
    const Texture texture = makeTiledTexture(RandomTiled{.integer = integer, .patches = 40}.make());
    const Opened opened(texture.bytes());
    const std::size_t channels = opened.info().channel_count;
    for (const int mip : {0, 2}) {
      const std::vector<float> whole = opened.values(mip);
      const auto width = static_cast<std::uint32_t>(texture.width(mip));
      const mdxn_region region{3, 5, width - 4, static_cast<std::uint32_t>(texture.height(mip)) - 6};
      const std::vector<float> part = opened.decode<float>(mip, region, MDXN_FLOAT32);
      for (std::uint32_t texel = 0; texel < region.width * region.height; ++texel) {
        const std::uint32_t x = region.x + texel % region.width;
        const std::uint32_t y = region.y + texel / region.width;
        const auto expected = testing::ElementsAreArray(&whole[(y * width + x) * channels], channels);
        ASSERT_THAT(std::vector(&part[texel * channels], &part[texel * channels] + channels), expected);
        ASSERT_THAT(texture.texel(x, y, mip), expected);
      }
    }
  }
}

TEST(TiledProfiles, TheCpuAndCudaDevicesGiveTheSamplesOfTheCApi) {
  for (const DeviceInfo& info : listDevices()) {
    if (!info.available || info.runsShaders) continue;
    const Device device(info.name);
    int index = 0;
    for (const TiledData& data : tiledCases()) {
      const Texture texture = makeTiledTexture(data);
      const Opened opened(texture.bytes());
      TextureDecoder decoder(device, texture);
      for (int mip = 0; mip < texture.mips(); ++mip) {
        SCOPED_TRACE(testing::Message() << info.name << ", case " << index << ", mip " << mip);
        const std::vector<float> expected = opened.values(mip);
        const int left = texture.width(mip) / 5;
        const int top = texture.height(mip) / 3;
        const std::vector<Image> images =
            decoder.decode(mip, {left, top, texture.width(mip) - left, texture.height(mip) - top});
        for (std::size_t map = 0; map < images.size(); ++map) {
          const mdxn_map& stored = opened.info().maps[map];
          const float step = stored.type == MDXN_UINT8 ? 1.0F / 255 : stored.type == MDXN_UINT16 ? 1.0F / 65535 : 0;
          for (int y = 0; y < images[map].height(); ++y) {
            const std::vector<float> row = images[map].row(y);
            for (std::size_t i = 0; i < row.size(); ++i) {
              const std::size_t texel = (top + y) * texture.width(mip) + left + i / stored.channel_count;
              const float value =
                  expected[texel * opened.info().channel_count + stored.first_channel + i % stored.channel_count];
              ASSERT_NEAR(row[i], value, data.integer ? 1e-6F : step / 2 + 2e-5F * (1 + std::abs(value)));
            }
          }
        }
      }
      ++index;
    }
  }
}

}  // namespace
}  // namespace minidxnn::test
