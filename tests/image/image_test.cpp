#include "minidxnn/image.hpp"

#include "support/test_images.hpp"
#include "support/test_support.hpp"

namespace minidxnn::test {
namespace {

using testing::ElementsAre;

TEST(Image, ComesBackFromAFileUnchangedForEveryTypeAndChannelCount) {
  const ScratchFolder folder;
  for (const SampleType type : {SampleType::Uint8, SampleType::Uint16, SampleType::Float32}) {
    for (int channels = 1; channels <= 4; ++channels) {
      const Image image = waves(13, 7, channels, type);
      image.save(folder / "no extension");
      EXPECT_TRUE(Image::load(folder / "no extension") == image) << static_cast<int>(type) << " x " << channels;
    }
  }
}

TEST(Image, RoundsAndClampsValuesWhenItHoldsIntegers) {
  Image image(5, 1, 1, SampleType::Uint8);
  image.setRow(0, std::vector<float>{-1, 100.4F / 255, 100.6F / 255, 2, NAN});
  EXPECT_THAT(image.row(0), ElementsAre(0, 100.0F / 255, 101.0F / 255, 1, 0));
}

TEST(Image, RefusesSizesAndRowsOutOfRange) {
  EXPECT_THROWS_WITH(Image(16385, 1, 1, SampleType::Uint8), ArgumentError, "from 1 to 16384");
  EXPECT_THROWS_WITH(Image(1, 0, 1, SampleType::Uint8), ArgumentError, "is 1 x 0");
  EXPECT_THROWS_WITH(Image(1, 1, 5, SampleType::Uint8), ArgumentError, "channels");
  Image image(2, 2, 3, SampleType::Uint8);
  EXPECT_THROWS_WITH(image.row(2), ArgumentError, "the row is 2");
  EXPECT_THROWS_WITH(image.setRow(0, std::vector<float>(5)), ArgumentError, "a row has 6");
}

TEST(Image, NamesTheFileAndTheCauseWhenItIsNoImage) {
  const ScratchFolder folder;
  writeBytes(folder / "empty.png", "");
  writeBytes(folder / "notes.tga", "These are notes, and no picture at all.");
  EXPECT_THROWS_WITH(Image::load(folder / "absent.png"), FileError, "absent.png: no such file");
  EXPECT_THROWS_WITH(Image::load(folder / "empty.png"), FileError, "empty.png: is empty");
  EXPECT_THROWS_WITH(Image::load(folder / "notes.tga"), FileError, "notes.tga: is not a PNG, JPEG");
  EXPECT_FALSE(Image::recognizes(folder / "notes.tga"));
}

TEST(Image, ReadsRealHdrAnd16BitFiles) {
  SKIP_WITHOUT_TEST_DATA();
  const auto brightest = [](const Image& image) {
    float value = 0;
    for (int y = 0; y < image.height(); ++y) {
      for (const float each : image.row(y)) value = std::max(value, each);
    }
    return value;
  };
  const std::filesystem::path folder = *testData() / "data" / "hdr";
  for (const auto& [name, width, height] :
       {std::tuple("arboretum.exr", 768, 768), {"spiaggia_di_mondello_1k.hdr", 1024, 512}}) {
    const Image image = Image::load(folder / name);
    EXPECT_EQ(std::tuple(image.width(), image.height(), image.channels()), std::tuple(width, height, 3));
    EXPECT_GT(brightest(image), 1.5F) << name;
  }
  EXPECT_EQ(Image::load(folder / "bricks104_height16.png").type(), SampleType::Uint16);
}

}  // namespace
}  // namespace minidxnn::test
