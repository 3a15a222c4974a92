#include "minidxnn/gpu_image.hpp"

#include <algorithm>
#include <bit>

#include "image/formats.hpp"
#include "image/gpu_formats.hpp"
#include "support/rounding.hpp"

namespace minidxnn {

const GpuFormatFacts& factsOf(GpuFormat format) {
  static constexpr auto kFacts = std::to_array<GpuFormatFacts>({
      {"bc1", 4, 8, 3, false, {71, 72}, {131, 132}},
      {"bc1-cutout", 4, 8, 4, false, {71, 72}, {133, 134}},
      {"bc4", 4, 8, 1, false, {80}, {139}},
      {"bc5", 4, 16, 2, false, {83}, {141}},
      {"bc6h", 4, 16, 3, true, {95}, {143}},
      {"bc7", 4, 16, 4, false, {98, 99}, {145, 146}},
      {"r8", 1, 1, 1, false, {61}, {9}},
      {"rgba8", 1, 4, 4, false, {28, 29}, {37, 43}},
      {"r16", 1, 2, 1, false, {56}, {70}},
      {"rgba16", 1, 8, 4, false, {11}, {91}},
      {"rgba16f", 1, 8, 4, true, {10}, {97}},
      {"r32f", 1, 4, 1, true, {41}, {100}},
      {"rgba32f", 1, 16, 4, true, {2}, {109}},
  });
  requireRange<std::size_t>("the GPU format", static_cast<std::size_t>(format), 0, kFacts.size() - 1);
  return kFacts[static_cast<std::size_t>(format)];
}

std::size_t GpuImage::mipBytes(int mip) const {
  requireRange("the mip", mip, 0, 30);
  const GpuFormatFacts& facts = factsOf(format);
  const auto blocks = [&](int texels) { return divideUp<std::size_t>(std::max(1, texels >> mip), facts.side); };
  return blocks(width) * blocks(height) * facts.bytes;
}

std::string_view nameOf(GpuFormat format) { return factsOf(format).name; }

void GpuImage::save(const std::filesystem::path& path, GpuContainer container, const OutputOptions& output) const {
  writeOutput(path, OutputKind::Image, container == GpuContainer::Dds ? encodeDds(*this) : encodeKtx2(*this), output);
}

void requireSound(const GpuImage& image) {
  const GpuFormatFacts& facts = factsOf(image.format);
  require(facts.dxgi[image.srgb] != 0, "{} has no sRGB form", facts.name);
  require(facts.channels == 4 || !image.premultiplied, "{} has no alpha, so it cannot be premultiplied", facts.name);
  requireImageSize(image.width, image.height);
  requireRange<std::size_t>("the number of mips", image.mips.size(), 1,
                            std::bit_width(static_cast<unsigned>(std::max(image.width, image.height))));
  for (int mip = 0; mip < std::ssize(image.mips); ++mip) {
    require(image.mips[mip].size() == image.mipBytes(mip), "mip {} has {} bytes, but in {} it takes {}", mip,
            image.mips[mip].size(), facts.name, image.mipBytes(mip));
  }
}

}  // namespace minidxnn
