// The varieties of each format that painting tools and renderers write.

#include <ImfChannelList.h>
#include <ImfDeepScanLineOutputFile.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfMultiPartOutputFile.h>
#include <ImfOutputPart.h>
#include <ImfPartType.h>

#include "image/image_files.hpp"
#include "support/test_images.hpp"

namespace minidxnn::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Tiff, KeepsEverySampleInEveryLayout) {
  for (const SampleType type : {SampleType::Uint8, SampleType::Uint16, SampleType::Float32}) {
    for (int channels = 1; channels <= 4; ++channels) {
      const Image image = waves(21, 19, channels, type);
      for (int layout = 0; layout < 8; ++layout) {
        const TiffStyle style{layout < 4 ? "wl" : "wb8", layout % 2 == 1, layout % 4 >= 2, [&](TIFF* tiff) {
                                TIFFSetField(tiff, TIFFTAG_COMPRESSION,
                                             layout < 4 ? COMPRESSION_LZW : COMPRESSION_NONE);
                              }};
        EXPECT_TRUE(loadBytes(tiffFile(image, style)) == image) << channels << " channels in layout " << layout;
      }
    }
  }
}

TEST(Tiff, FollowsTheTagsThatSayWhatSamplesMean) {
  const auto read = [](const Image& image, auto... field) {
    return samplesOf(loadBytes(tiffFile(image, {.setFields = [&](TIFF* tiff) { TIFFSetField(tiff, field...); }})));
  };
  EXPECT_EQ(read(imageOf(1, bytesOf({0, 55})), TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISWHITE), bytesOf({255, 200}));
  EXPECT_EQ(read(imageOf(1, "ab"), TIFFTAG_ORIENTATION, ORIENTATION_TOPRIGHT), "ba");
  EXPECT_EQ(read(imageOf(4, bytesOf({255, 0, 0, 0})), TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_SEPARATED),
            bytesOf({0, 255, 255}));
  const std::uint16_t premultiplied = EXTRASAMPLE_ASSOCALPHA;
  EXPECT_EQ(read(imageOf(2, bytesOf({20, 51})), TIFFTAG_EXTRASAMPLES, 1, &premultiplied), bytesOf({100, 51}));
}

/// One row of 8-bit texels, whose last samples are of these kinds.
ImageFile tiffWithExtras(int colors, int perTexel, std::vector<std::uint16_t> extras, bool planar,
                         std::string samples) {
  const ScratchFolder folder;
  TIFF* tiff = TIFFOpen((folder / "image").string().c_str(), "w");
  const int width = static_cast<int>(samples.size()) / perTexel;
  TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, width);
  TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, 1);
  TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, perTexel);
  TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 8);
  TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, colors);
  TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, planar ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG);
  TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, static_cast<int>(extras.size()), extras.data());
  std::array<std::uint16_t, 256> ramp{};
  for (std::size_t i = 0; i < ramp.size(); ++i) ramp[i] = static_cast<std::uint16_t>(257 * i);
  if (colors == PHOTOMETRIC_PALETTE) TIFFSetField(tiff, TIFFTAG_COLORMAP, ramp.data(), ramp.data(), ramp.data());
  const int strips = planar ? perTexel : 1;
  const auto size = std::ssize(samples) / strips;
  for (int strip = 0; strip < strips; ++strip) TIFFWriteEncodedStrip(tiff, strip, &samples[strip * size], size);
  TIFFClose(tiff);
  return decodeBytes(readBytes(folder / "image"));
}

TEST(Tiff, KeepsAlphaBesideInksAPaletteOrGrey) {
  const auto read = [](int colors, int perTexel, std::uint16_t kind, bool planar, std::initializer_list<int> samples) {
    const ImageFile file = tiffWithExtras(colors, perTexel, {kind}, planar, bytesOf(samples));
    EXPECT_THAT(file.notes, testing::IsEmpty());
    return samplesOf(file.image);
  };
  const std::string cyanAndWhite = bytesOf({0, 255, 255, 51, 255, 255, 255, 0});
  EXPECT_EQ(read(PHOTOMETRIC_SEPARATED, 5, EXTRASAMPLE_UNASSALPHA, false, {255, 0, 0, 0, 51, 0, 0, 0, 0, 0}),
            cyanAndWhite);
  EXPECT_EQ(read(PHOTOMETRIC_SEPARATED, 5, EXTRASAMPLE_ASSOCALPHA, true, {51, 0, 0, 0, 0, 0, 0, 0, 51, 0}),
            cyanAndWhite);
  EXPECT_EQ(read(PHOTOMETRIC_PALETTE, 2, EXTRASAMPLE_UNASSALPHA, false, {7, 9, 200, 255}),
            bytesOf({7, 7, 7, 9, 200, 200, 200, 255}));

  const ImageFile grey =
      tiffWithExtras(PHOTOMETRIC_MINISBLACK, 3, {EXTRASAMPLE_UNASSALPHA, EXTRASAMPLE_UNSPECIFIED}, false, "abc");
  EXPECT_EQ(samplesOf(grey.image), "ab");
  EXPECT_THAT(grey.notes, ElementsAre(HasSubstr("left out")));
}

TEST(Webp, KeepsColourAndAlpha) {
  for (const int channels : {3, 4}) {
    const Image image = waves(9, 5, channels);
    EXPECT_TRUE(loadBytes(webpFile(image)) == image) << channels;
  }
}

TEST(Bmp, IsReadFromEitherEndAndWithoutItsPadding) {
  EXPECT_EQ(samplesOf(loadBytes(bmpFile(1, 2, 24, 0, "", "abc.def."))), "fedcba");
  EXPECT_EQ(samplesOf(loadBytes(bmpFile(1, -2, 24, 0, "", "abc.def."))), "cbafed");
  EXPECT_EQ(samplesOf(loadBytes(bmpFile(1, 1, 32, 0, "", bytesOf({1, 2, 3, 0})))), bytesOf({3, 2, 1}));
}

TEST(Bmp, AGreyPaletteGivesOneChannelHoweverItIsCoded) {
  const std::string palette = "aaa.bbb.ccc.";
  EXPECT_EQ(samplesOf(loadBytes(bmpFile(5, 1, 8, 0, palette, bytesOf({1, 1, 0, 1, 2, 0, 0, 0})))), "bbabc");
  EXPECT_EQ(samplesOf(loadBytes(bmpFile(5, 1, 8, 1, palette, bytesOf({2, 1, 0, 3, 0, 1, 2, 0, 0, 1})))), "bbabc");
  EXPECT_EQ(samplesOf(loadBytes(bmpFile(5, 1, 4, 2, palette, bytesOf({2, 0x11, 0, 3, 0x01, 0x20, 0, 1})))), "bbabc");
}

std::string tgaExtension(std::size_t at, int alpha) {
  return std::string(494, '\0') + static_cast<char>(alpha) + wordOf(at) + wordOf(0) + "TRUEVISION-XFILE." + '\0';
}

TEST(Tga, HasAlphaOnlyIfItsHeaderDeclaresIt) {
  EXPECT_EQ(samplesOf(loadBytes(tgaHeader(2, 1, 1, 32, 0) + bytesOf({1, 2, 3, 0}))), bytesOf({3, 2, 1}));
  EXPECT_EQ(samplesOf(loadBytes(tgaHeader(2, 1, 1, 32, 8) + bytesOf({1, 2, 3, 0}))), bytesOf({3, 2, 1, 0}));
  EXPECT_EQ(samplesOf(loadBytes(tgaHeader(2, 2, 1, 16, 1) + bytesOf({0x00, 0x7C, 0x00, 0xFC}))),
            bytesOf({255, 0, 0, 0, 255, 0, 0, 255}));
  EXPECT_THAT(decodeBytes(tgaHeader(2, 2, 1, 32, 0) + "abcdefgh").notes, ElementsAre(HasSubstr("declares no alpha")));
}

TEST(Tga, ItsExtensionAreaOverrulesItsHeader) {
  const auto read = [](int alphaBits, int declared) {
    return samplesOf(
        loadBytes(tgaHeader(2, 1, 1, 32, alphaBits) + bytesOf({10, 20, 30, 51}) + tgaExtension(22, declared)));
  };
  EXPECT_EQ(read(8, 0), bytesOf({30, 20, 10}));
  EXPECT_EQ(read(8, 1), bytesOf({30, 20, 10}));
  EXPECT_EQ(read(0, 3), bytesOf({30, 20, 10, 51}));
  EXPECT_EQ(read(8, 4), bytesOf({150, 100, 50, 51}));
}

TEST(Radiance, ReadsTheOldRunsAndColumns) {
  const std::string row = bytesOf({128, 64, 0, 129, 1, 1, 1, 42, 1, 1, 1, 1, 0, 0, 128, 130});
  const Image image = loadBytes("#?RADIANCE\n\n-Y 1 +X 300\n" + row);
  EXPECT_THAT(std::span<const float>(image.row(0)).last(6), ElementsAre(1, 0.5F, 0, 0, 0, 2));
  EXPECT_THAT(loadBytes("#?RADIANCE\n\n+X 1 -Y 300\n" + row).row(299), ElementsAre(0, 0, 2));
}

using ExrPart = std::pair<std::string, std::vector<std::string>>;

/// One texel, whose channels count from 1 through the parts.
std::string exrOf(const std::vector<ExrPart>& parts) {
  const ScratchFolder folder;
  std::vector<Imf::Header> headers;
  std::vector<Imf::FrameBuffer> frames(parts.size());
  std::array<float, 16> values{};
  std::size_t count = 0;
  for (const auto& [name, channels] : parts) {
    Imf::Header& header = headers.emplace_back(1, 1);
    header.setName(name);
    header.setType(Imf::SCANLINEIMAGE);
    for (const std::string& channel : channels) {
      values.at(count) = static_cast<float>(count + 1);
      header.channels().insert(channel, Imf::Channel(Imf::FLOAT));
      frames[headers.size() - 1].insert(channel, Imf::Slice::Make(Imf::FLOAT, &values[count++], header.dataWindow()));
    }
  }
  {
    Imf::MultiPartOutputFile file((folder / "image").string().c_str(), headers.data(),
                                  static_cast<int>(headers.size()));
    for (int index = 0; index < file.parts(); ++index) {
      Imf::OutputPart part(file, index);
      part.setFrameBuffer(frames[index]);
      part.writePixels(1);
    }
  }
  return readBytes(folder / "image");
}

TEST(Exr, TakesAndNamesTheMainColourLayerUnlessAnotherIsChosen) {
  const std::string file = exrOf({{"a",
                                   {"View.AO.R", "View.AO.G", "View.AO.B", "View.Combined.R", "View.Combined.G",
                                    "View.Combined.B", "View.Depth.Z"}}});
  EXPECT_THAT(decodeBytes(file).image.row(0), ElementsAre(4, 5, 6));
  EXPECT_THAT(decodeBytes(file).notes, ElementsAre(HasSubstr("took the layer View.Combined")));
  EXPECT_THAT(decodeBytes(file, "View.AO").image.row(0), ElementsAre(1, 2, 3));
  EXPECT_THAT(decodeBytes(file, "depth").image.row(0), ElementsAre(7));
  EXPECT_THROWS_WITH(decodeBytes(file, "Mist"), FileError, "its layers are View.AO, View.Combined, View.Depth");
}

TEST(Exr, LayersMayBeParts) {
  const std::string file = exrOf({{"normal", {"R", "G", "B"}}, {"rgba", {"R", "G", "B"}}});
  EXPECT_THAT(decodeBytes(file).image.row(0), ElementsAre(4, 5, 6));
  EXPECT_THAT(decodeBytes(file, "normal").image.row(0), ElementsAre(1, 2, 3));
}

TEST(Exr, ChannelsMayHaveLongOrLowerCaseNames) {
  EXPECT_THAT(loadBytes(exrOf({{"a", {"diffuse.red", "diffuse.green", "diffuse.blue"}}})).row(0), ElementsAre(1, 2, 3));
  EXPECT_THAT(loadBytes(exrOf({{"a", {"r", "g", "b", "a"}}})).row(0), ElementsAre(1, 2, 3, 4));
}

TEST(Exr, ADeepImageOrAnUnknownCompressionIsCalledUnsupported) {
  const ScratchFolder folder;
  Imf::Header header(1, 1);
  header.setType(Imf::DEEPSCANLINE);
  header.compression() = Imf::ZIPS_COMPRESSION;
  header.channels().insert("Z", Imf::Channel(Imf::FLOAT));
  { const Imf::DeepScanLineOutputFile file((folder / "deep").string().c_str(), header); }
  EXPECT_THROWS_WITH(Image::load(folder / "deep"), FileError, "a deep image is unsupported");

  std::string file = exrOf({{"a", {"Y"}}});
  file[file.rfind("compression") + sizeof "compression" + 4] = Imf::NUM_COMPRESSION_METHODS;  // HTJ2K, before 3.4.
  EXPECT_THROWS_WITH(loadBytes(file), FileError, "such as HTJ2K, is unsupported");
}

}  // namespace
}  // namespace minidxnn::test
