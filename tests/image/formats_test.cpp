// Files that no common tool writes on demand, built by hand. tests/cli has those that Pillow writes.

#include <ImfChannelList.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfOutputFile.h>
#include <ImfRgbaFile.h>
#include <zlib.h>

#include "image/formats.hpp"
#include "image/image_files.hpp"
#include "support/test_images.hpp"
#include "support/test_support.hpp"

namespace minidxnn::test {
namespace {

using testing::ElementsAre;

const std::string kRunLengthTga = tgaHeader(10, 2, 2, 32, 0x28) + bytesOf({0x82, 1, 2, 3, 4, 0, 5, 6, 7, 8});

/// Eight texels of (1000, 500, 0), run-length coded, above eight plain ones of (1, 1, 0.5).
std::string radianceFile() {
  std::string file = "#?RADIANCE\n# A comment\nFORMAT=32-bit_rle_rgbe\n\n-Y 2 +X 8\n" +
                     bytesOf({2, 2, 0, 8, 136, 250, 2, 125, 125, 134, 125, 136, 0, 136, 138});
  for (int x = 0; x < 8; ++x) file += bytesOf({128, 128, 64, 129});
  return file;
}

/// Channel i holds i + 1 everywhere.
Image loadExrWith(const std::vector<const char*>& names, Imf::Header header = {2, 1}) {
  const ScratchFolder folder;
  std::vector<std::vector<float>> rows(names.size());
  Imf::FrameBuffer frame;
  for (std::size_t i = 0; i < names.size(); ++i) {
    rows[i].assign(header.dataWindow().size().x + 1, static_cast<float>(i + 1));
    header.channels().insert(names[i], Imf::Channel(Imf::FLOAT));
    frame.insert(names[i], Imf::Slice::Make(Imf::FLOAT, rows[i].data(), header.dataWindow()));
  }
  {
    Imf::OutputFile file((folder / "image").string().c_str(), header);
    file.setFrameBuffer(frame);
    file.writePixels(1);
  }
  return Image::load(folder / "image");
}

std::vector<std::string> oneFileOfEachFormat() {
  return {savedBytes(waves(9, 5, 3)),
          savedBytes(waves(9, 5, 3, SampleType::Float32)),
          jpegFile(noise(24, 16, 3, 1)),
          kRunLengthTga,
          radianceFile(),
          tiffFile(waves(9, 5, 3)),
          webpFile(waves(9, 5, 3)),
          bmpFile(2, 1, 24, 0, "", "abcdef..")};
}

TEST(Tga, IsReadFromWhicheverCornerItStartsIn) {
  const auto read = [](int descriptor) { return samplesOf(loadBytes(tgaHeader(3, 2, 2, 8, descriptor) + "abcd")); };
  EXPECT_EQ(read(0x20), "abcd");
  EXPECT_EQ(read(0x00), "cdab");
  EXPECT_EQ(read(0x30), "badc");
  EXPECT_EQ(read(0x10), "dcba");
}

TEST(Tga, RunsMayCrossRows) {
  EXPECT_EQ(samplesOf(loadBytes(kRunLengthTga)), bytesOf({3, 2, 1, 4, 3, 2, 1, 4, 3, 2, 1, 4, 7, 6, 5, 8}));
}

TEST(Tga, FiveBitColoursFillTheRange) {
  EXPECT_EQ(samplesOf(loadBytes(tgaHeader(2, 2, 1, 16, 0) + bytesOf({0x00, 0x7C, 0xFF, 0x03}))),
            bytesOf({255, 0, 0, 0, 255, 255}));
}

TEST(Radiance, ReadsCodedAndPlainRows) {
  const Image image = loadBytes(radianceFile());
  EXPECT_THAT(std::span<const float>(image.row(0)).last(3), ElementsAre(1000, 500, 0));
  EXPECT_THAT(std::span<const float>(image.row(1)).first(3), ElementsAre(1, 1, 0.5F));
}

TEST(Exr, FindsThePictureAmongItsChannels) {
  EXPECT_THAT(loadExrWith({"R", "G", "B", "Z"}).row(0), ElementsAre(1, 2, 3, 1, 2, 3));
  EXPECT_THAT(loadExrWith({"View.Combined.A", "View.Combined.B", "View.Combined.G", "View.Combined.R"}).row(0),
              ElementsAre(4, 3, 2, 1, 4, 3, 2, 1));
  EXPECT_THAT(loadExrWith({"height"}).row(0), ElementsAre(1, 1));
  EXPECT_THAT(loadExrWith({"R", "G"}).row(0), ElementsAre(1, 2, 0, 1, 2, 0));
  EXPECT_THROWS_WITH(loadExrWith({"U", "V"}), FileError, "none named R, G and B");
}

TEST(Exr, IsTheDisplayWindowWhenTheDataCoversLessOrMore) {
  const Imath::Box2i display({0, 0}, {2, 0});
  EXPECT_THAT(loadExrWith({"Y"}, {display, Imath::Box2i({1, 0}, {1, 0})}).row(0), ElementsAre(0, 1, 0));
  EXPECT_THAT(loadExrWith({"Y"}, {display, Imath::Box2i({-2, 0}, {1, 0})}).row(0), ElementsAre(1, 1, 0));
}

TEST(Exr, LuminanceAndChromaBecomeRgb) {
  const ScratchFolder folder;
  {
    const std::vector<Imf::Rgba> texels(16, Imf::Rgba(4, 2, 1));
    Imf::RgbaOutputFile file((folder / "image").string().c_str(), 4, 4, Imf::WRITE_YC);
    file.setFrameBuffer(texels.data(), 1, 4);
    file.writePixels(4);
  }
  const std::vector<float> row = Image::load(folder / "image").row(2);
  EXPECT_THAT(std::vector(row.begin(), row.begin() + 3),
              testing::Pointwise(testing::FloatNear(0.1F), {4.0F, 2.0F, 1.0F}));
}

TEST(ImageFiles, TheHeaderAloneGivesTheSize) {
  for (const std::string& file : oneFileOfEachFormat()) {
    const Image image = loadBytes(file);
    const ImageSize size = imageSizeOf(std::as_bytes(std::span(file)), "file");
    EXPECT_EQ(std::pair(size.width, size.height),
              (std::pair<std::int64_t, std::int64_t>(image.width(), image.height())));
    EXPECT_THROW(imageSizeOf(std::as_bytes(std::span(file).first(12)), "file"), FileError) << file.substr(0, 4);
  }
}

TEST(ImageFiles, EveryTruncationIsRefused) {
  for (const std::string& file : oneFileOfEachFormat()) {
    EXPECT_NO_THROW(loadBytes(file));
    EXPECT_THROWS_WITH(loadBytes(file.substr(0, file.size() - 4)), FileError, "it is truncated");
    // A JPEG that lacks only its closing marker has all its texels.
    for (std::size_t size = 0; size < file.size() - (file[0] == '\xFF' ? 2 : 0); ++size) {
      EXPECT_THROW(loadBytes(file.substr(0, size)), FileError) << size << " bytes of " << file.substr(0, 4);
    }
  }
}

TEST(ImageFiles, AHugeSizeInASmallFileIsRefusedByItsHeader) {
  const auto pngClaiming = [](int side) {
    std::string file = savedBytes(waves(1, 1, 4, SampleType::Uint16));
    const std::string size = bytesOf({side >> 24, side >> 16, side >> 8, side});
    file.replace(16, 8, size + size);
    const auto crc = static_cast<int>(crc32(0, reinterpret_cast<const Bytef*>(&file[12]), 17));
    return file.replace(29, 4, bytesOf({crc >> 24, crc >> 16, crc >> 8, crc}));
  };
  EXPECT_THROWS_WITH(loadBytes(pngClaiming(2000000)), FileError,
                     "2000000 x 2000000, but each side must be from 1 to 16384");
  EXPECT_THROWS_WITH(loadBytes(pngClaiming(16384)), FileError, "it is truncated");
  EXPECT_THROWS_WITH(loadBytes(tgaHeader(2, 65535, 9, 24, 0)), FileError, "65535 x 9");
  EXPECT_THROWS_WITH(loadBytes("#?RGBE\n\n-Y 99999 +X 8\n"), FileError, "8 x 99999");
}

TEST(ImageFiles, RandomDamageGivesAnImageOrAFileError) {
  const std::vector<std::string> files = oneFileOfEachFormat();
  std::mt19937 random(1);
  int refused = 0;
  const int rounds = fuzzRounds(3000);
  for (int round = 0; round < rounds; ++round) {
    std::string file = files[round % files.size()];
    for (auto edits = 1 + random() % 3; edits > 0; --edits) file[random() % file.size()] = static_cast<char>(random());
    try {
      loadBytes(file);
    } catch (const FileError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, rounds / 4);
}

}  // namespace
}  // namespace minidxnn::test
