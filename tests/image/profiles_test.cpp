// The expected values are worked out from the colour spaces' definitions.

#include <ImfRgbaFile.h>
#include <ImfStandardAttributes.h>
#include <lcms2.h>
#include <zlib.h>

#include "image/color_profile.hpp"
#include "image/image_files.hpp"
#include "support/test_images.hpp"

namespace minidxnn::test {
namespace {

std::string bigEndianWord(std::size_t value) {
  const std::string little = wordOf(value);
  return {little.rbegin(), little.rend()};
}

std::string pngWithChunk(const Image& image, const std::string& chunk) {
  const uLong crc = crc32_z(0, reinterpret_cast<const Bytef*>(chunk.data()), chunk.size());
  return savedBytes(image).insert(33, bigEndianWord(chunk.size() - 4) + chunk + bigEndianWord(crc));
}

/// The same RGB image and profile in each format that can hold both.
std::vector<std::string> filesWithProfile(const Image& image, const std::string& profile) {
  std::string deflated(2 * profile.size(), '\0');
  uLongf size = deflated.size();
  compress2(reinterpret_cast<Bytef*>(deflated.data()), &size, reinterpret_cast<const Bytef*>(profile.data()),
            profile.size(), 0);
  const std::string marker = "ICC_PROFILE" + bytesOf({0, 1, 1}) + profile;
  const std::string webp = "WEBPVP8X" + wordOf(10) + wordOf(0x20) + wordOf(image.width() - 1).substr(0, 3) +
                           std::string(3, '\0') + "ICCP" + wordOf(profile.size()) + profile +
                           webpFile(image).substr(12);
  return {pngWithChunk(image, "iCCPa" + bytesOf({0, 0}) + deflated.substr(0, size)),
          tiffFile(image, {.setFields =
                               [&](TIFF* tiff) {
                                 TIFFSetField(tiff, TIFFTAG_ICCPROFILE, static_cast<std::uint32_t>(profile.size()),
                                              profile.data());
                               }}),
          "RIFF" + wordOf(webp.size()) + webp,
          jpegFile(image).insert(2, "\xFF\xE2" + bigEndianWord(marker.size() + 2).substr(2) + marker)};
}

std::vector<int> shown(const std::string& bytes) {
  ImageFile file = decodeBytes(bytes);
  file.convertToSrgb();
  const std::string samples = samplesOf(file.image);
  const std::vector<unsigned char> levels(samples.begin(), samples.end());
  return {levels.begin(), levels.end()};
}

TEST(ColorProfile, AdobeRgbBecomesSrgbOnRequestInEveryFormat) {
  const Image image = imageOf(3, bytesOf({180, 100, 60}));
  const std::vector<std::byte> adobe =
      profileOf(image, 563 / 256.0, {0.3127, 0.3290, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06});
  for (const std::string& file : filesWithProfile(image, {reinterpret_cast<const char*>(adobe.data()), adobe.size()})) {
    EXPECT_THAT(shown(file), testing::Pointwise(testing::FloatNear(3), {203, 100, 54})) << file.substr(0, 4);
    EXPECT_NEAR(255 * loadBytes(file).row(0)[0], 180, 2) << file.substr(0, 4);
  }
}

TEST(ColorProfile, SrgbsOwnChangesNoSample) {
  cmsHPROFILE srgb = cmsCreate_sRGBProfile();
  std::string profile(4096, '\0');
  auto size = static_cast<cmsUInt32Number>(profile.size());
  cmsSaveProfileToMem(srgb, profile.data(), &size);
  cmsCloseProfile(srgb);
  const Image image = noise(64, 1, 3, 1);
  std::vector<std::string> files = filesWithProfile(image, profile.substr(0, size));
  files.push_back(pngWithChunk(image, "gAMA" + bigEndianWord(45455)));
  for (const std::string& bytes : files) {
    ImageFile file = decodeBytes(bytes);
    file.convertToSrgb();
    EXPECT_TRUE(file.image == loadBytes(bytes));
    EXPECT_THAT(file.notes, testing::IsEmpty());
  }
}

TEST(ColorProfile, GammaChangesColourButNotAlpha) {
  const std::string linear = "gAMA" + bigEndianWord(100000);
  EXPECT_THAT(shown(pngWithChunk(imageOf(4, bytesOf({0, 55, 255, 55})), linear)),
              testing::ElementsAre(0, 128, 255, 55));
  EXPECT_THAT(shown(pngWithChunk(imageOf(2, bytesOf({55, 55, 55, 9})), linear)), testing::ElementsAre(128, 55, 128, 9));
  EXPECT_THAT(shown(pngWithChunk(imageOf(3, bytesOf({234, 51, 35})), "cICP" + bytesOf({12, 13, 0, 1}))),
              testing::Pointwise(testing::FloatNear(2), {255, 0, 0}));
}

TEST(ColorProfile, ExrPrimariesAreConvertedWithoutClippingTheRange) {
  const ScratchFolder folder;
  {
    Imf::Header header(1, 1);
    Imf::addChromaticities(header, {{0.708F, 0.292F}, {0.170F, 0.797F}, {0.131F, 0.046F}, {0.3127F, 0.3290F}});
    const Imf::Rgba texel(100, 50, 50);
    Imf::RgbaOutputFile file((folder / "image").string().c_str(), header, Imf::WRITE_RGB);
    file.setFrameBuffer(&texel, 1, 1);
    file.writePixels(1);
  }
  ImageFile file = ImageFile::load(folder / "image");
  file.convertToSrgb();
  EXPECT_THAT(file.image.row(0), testing::Pointwise(testing::FloatNear(0.1F), {133.02F, 43.77F, 49.09F}));
}

TEST(ColorProfile, ADamagedOneIsNotedAndLeavesTheImage) {
  ImageFile file{waves(2, 2, 3), std::vector<std::byte>(200)};
  file.convertToSrgb();
  EXPECT_TRUE(file.image == waves(2, 2, 3));
  EXPECT_THAT(file.notes, testing::ElementsAre(testing::HasSubstr("damaged")));
}

}  // namespace
}  // namespace minidxnn::test
