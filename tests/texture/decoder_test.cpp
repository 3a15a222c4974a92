#include "support/test_support.hpp"
#include "texture/random_texture.hpp"
#include "texture/texture_data.hpp"

namespace minidxnn::test {
namespace {

/// The channels of all maps at one texel.
std::vector<float> texelOf(const std::vector<Image>& images, int x, int y) {
  std::vector<float> values;
  for (const Image& image : images) {
    const std::vector<float> row = image.row(y);
    values.insert(values.end(), row.begin() + x * image.channels(), row.begin() + (x + 1) * image.channels());
  }
  return values;
}

TEST(TextureDecoder, OneTexelDecodesAsInTheWholeImageAtOddSizesAndEveryMip) {
  const Device cpu("cpu", {.threads = 1});
  for (const auto& [width, height] : {std::pair(1, 1), {1, 257}, {94, 94}, {1023, 517}}) {
    for (const Edge edge : {Edge::Clamp, Edge::Wrap}) {
      const Texture texture = randomTexture(width, height, edge);
      TextureDecoder decoder(cpu, texture);
      for (int mip = 0; mip < texture.mips(); ++mip) {
        const std::vector<Image> whole = decoder.decode(mip);
        for (const int x : {0, texture.width(mip) / 3, texture.width(mip) - 1}) {
          for (const int y : {0, texture.height(mip) / 2, texture.height(mip) - 1}) {
            SCOPED_TRACE(testing::Message() << width << " x " << height << ", mip " << mip << " at " << x << ", " << y);
            EXPECT_EQ(texelOf(decoder.decode(mip, {x, y, 1, 1}), 0, 0), texelOf(whole, x, y));
            EXPECT_THAT(texture.texel(x, y, mip),
                        testing::Pointwise(testing::FloatNear(0.501F / 255), texelOf(whole, x, y)));
          }
        }
      }
    }
  }
}

TEST(TextureDecoder, ARegionIsThatPartOfTheWhole) {
  TextureDecoder decoder(Device("cpu"), randomTexture(94, 50, Edge::Wrap));
  const std::vector<Image> whole = decoder.decode(1);
  const std::vector<Image> part = decoder.decode(1, {5, 3, 42, 17});
  for (int y = 0; y < 17; ++y) {
    for (int x = 0; x < 42; ++x) ASSERT_EQ(texelOf(part, x, y), texelOf(whole, 5 + x, 3 + y));
  }
}

/// The first four channels are of 8 bits. `level` is a step of the last two.
void expectEveryPathToAgree(const Texture& texture, float level) {
  for (const DeviceInfo& info : listDevices()) {
    for (const std::string& path : info.available ? info.paths : std::vector<std::string>{}) {
      // lavapipe takes a minute over a kernel with matrices.
      if (info.software && info.name != "emulated" && path == "wave" && !std::getenv("MINIDXNN_TEST_ALL_SHADERS"))
        continue;
      SCOPED_TRACE(info.name + " " + path);
      TextureDecoder decoder(Device(info.name, {.path = path}), texture);
      EXPECT_EQ(texelOf(decoder.decode(1, {5, 3, 9, 2}), 7, 1), texelOf(decoder.decode(1), 12, 4));
      for (int mip = 0; mip < texture.mips(); ++mip) {
        const std::vector<Image> images = decoder.decode(mip);
        for (int y = 0; y < texture.height(mip); ++y) {
          for (int x = 0; x < texture.width(mip); ++x) {
            std::vector<float> actual = texelOf(images, x, y);
            std::vector<float> expected = texture.texel(x, y, mip);
            // The curve of an HDR channel spans about 4.
            if (const float knee = texture.maps().back().channels.back().knee; knee > 0) {
              for (float* value : {&actual.back(), &expected.back()}) *value = onCurve(*value, knee) / 4;
            }
            for (int c = 0; c < 6; ++c) ASSERT_NEAR(actual[c], expected[c], c < 4 ? 1.0F / 255 : level) << c;
          }
        }
      }
    }
  }
}

TEST(TextureDecoder, EveryPathOfEveryDeviceAgreesWithinOne8BitLevel) {
  const Texture deep = randomTexture(37, 22, Edge::Clamp);
  std::vector<TextureMap> maps = deep.maps();
  maps[1].type = maps[2].type = SampleType::Uint8;
  maps[2].channels = {{3, 0.25F, 0.5F, 0, 0.1F, 0.9F}};
  expectEveryPathToAgree(packTexture(unpackTexture(deep), maps), 1.0F / 255);
}

TEST(TextureDecoder, EveryPathOfEveryDeviceKeepsThePrecisionOfDeepMaps) {
  expectEveryPathToAgree(randomTexture(37, 22, Edge::Clamp), 1.0F / 65535);
}

TEST(TextureDecoder, RefusesWhatLiesOutsideTheTexture) {
  const Texture texture = randomTexture(8, 4, Edge::Wrap);
  TextureDecoder decoder(Device("cpu"), texture);
  EXPECT_THROWS_WITH(decoder.decode(4), ArgumentError, "the mip is 4, but must be from 0 to 3");
  EXPECT_THROWS_WITH(decoder.decode(1, {2, 0, 3, 1}), ArgumentError, "the region's width is 3");
  EXPECT_THROWS_WITH(decoder.decode(0, {0, -1, 1, 1}), ArgumentError, "the region's y is -1");
  EXPECT_THROWS_WITH(texture.texel(4, 0, 1), ArgumentError, "x is 4");
}

TEST(Texture, EachRowOfLatentsStartsAWordAndASpareWordEndsThem) {
  const Texture texture = randomTexture(23, 9, Edge::Wrap);
  const auto fields = [&](int grid, int mip) {
    const PackedLatentTable table = texture.data().version1().table(grid, mip);
    return std::vector<std::int64_t>{table.cellsX, table.cellsY, table.firstWord, table.wordsPerRow};
  };
  EXPECT_THAT(fields(0, 1), testing::ElementsAre(23, 9, 0, 3));  // 69 bits.
  EXPECT_THAT(fields(0, 2), testing::ElementsAre(5, 2, 27, 1));
  const PackedLatentTable last = texture.data().version1().table(3, 4);
  EXPECT_EQ(texture.data().version1().words.size(), last.firstWord + last.wordsPerRow * last.cellsY + 1);
}

}  // namespace
}  // namespace minidxnn::test
