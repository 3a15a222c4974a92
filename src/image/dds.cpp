// Writes DirectDraw Surface files, as Microsoft's "Programming Guide for DDS" lays them out.

#include "image/gpu_formats.hpp"

namespace minidxnn {
namespace {

constexpr std::size_t kPixelFormatOffset = 76;
constexpr std::size_t kHeaderEnd = 128;

/// Every reader knows the older names, so they are used wherever one says all that the DX10 header would.
std::string_view fourCcOf(const GpuImage& image) {
  switch (image.format) {
    case GpuFormat::Bc1:
    case GpuFormat::Bc1Cutout: return image.srgb || image.premultiplied ? "DX10" : "DXT1";
    case GpuFormat::Bc4: return "ATI1";
    case GpuFormat::Bc5: return "ATI2";
    case GpuFormat::R8: return "";
    default: return "DX10";
  }
}

}  // namespace

std::vector<std::byte> encodeDds(const GpuImage& image) {
  requireSound(image);
  const GpuFormatFacts& facts = factsOf(image.format);
  const auto width = static_cast<std::uint32_t>(image.width);
  const auto mips = static_cast<std::uint32_t>(image.mips.size());
  const bool blocks = facts.side > 1;

  constexpr std::uint32_t kAlwaysPresent = 0x21007;  // Caps, height, width, pixel format and the number of mips.
  constexpr std::uint32_t kHasPitch = 0x8;
  constexpr std::uint32_t kHasLinearSize = 0x80000;
  ByteWriter file;
  file.text("DDS ");
  file.words({kHeaderEnd - 4, kAlwaysPresent | (blocks ? kHasLinearSize : kHasPitch),
              static_cast<std::uint32_t>(image.height), width,
              blocks ? static_cast<std::uint32_t>(image.mipBytes(0)) : width * facts.bytes, /*depth*/ 0, mips});
  file.text(kOutputStamp);  // Writers put their own marks in these reserved words.
  file.padTo(kPixelFormatOffset);

  constexpr std::uint32_t kHasFourCc = 0x4;
  constexpr std::uint32_t kLuminance = 0x20000;
  const std::string_view fourCc = fourCcOf(image);
  if (fourCc.empty()) {
    file.words({32, kLuminance, 0, /*bits*/ 8, /*masks*/ 0xFF, 0, 0, 0});
  } else {
    file.words({32, kHasFourCc});
    file.text(fourCc);
    file.words({0, 0, 0, 0, 0});
  }
  constexpr std::uint32_t kTexture = 0x1000;
  constexpr std::uint32_t kMipChain = 0x400008;
  file.words({mips > 1 ? kTexture | kMipChain : kTexture});
  file.padTo(kHeaderEnd);

  constexpr std::uint32_t kTwoDimensions = 3;
  constexpr std::uint32_t kPremultiplied = 2;
  const std::uint32_t alphaMode = image.premultiplied ? kPremultiplied : 0;
  if (fourCc == "DX10") file.words({facts.dxgi[image.srgb], kTwoDimensions, 0, /*layers*/ 1, alphaMode});
  for (const std::vector<std::byte>& mip : image.mips) file.bytes(mip);
  return file.take();
}

}  // namespace minidxnn
