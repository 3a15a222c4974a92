// Writes KTX 2.0 files, whose format descriptor is that of the Khronos Data Format Specification 1.3.

#include <algorithm>
#include <bit>

#include "image/gpu_formats.hpp"
#include "support/rounding.hpp"

namespace minidxnn {
namespace {

std::uint32_t colorModelOf(GpuFormat format) {
  switch (format) {
    case GpuFormat::Bc1:
    case GpuFormat::Bc1Cutout: return 128;
    case GpuFormat::Bc4: return 131;
    case GpuFormat::Bc5: return 132;
    case GpuFormat::Bc6h: return 133;
    case GpuFormat::Bc7: return 134;
    default: return 1;  // RGBA.
  }
}

/// Says which bits of a block hold one channel, or all the colour of a block format, and what range they span.
void describeSample(ByteWriter& out, const GpuImage& image, std::uint32_t index, std::uint32_t bits) {
  constexpr std::uint32_t kAlpha = 15;
  constexpr std::uint32_t kLinear = 0x10;
  constexpr std::uint32_t kSigned = 0x40;
  constexpr std::uint32_t kFloat = 0x80;
  const GpuFormatFacts& facts = factsOf(image.format);
  std::uint32_t channel = image.format == GpuFormat::Bc1Cutout ? 1 : index;
  if (index == 3) channel = image.srgb ? kAlpha | kLinear : kAlpha;
  std::uint32_t lowest = 0;
  std::uint32_t highest = bits < 32 ? (1U << bits) - 1 : ~0U;
  if (facts.floats) {
    const bool isSigned = image.format != GpuFormat::Bc6h;
    channel |= isSigned ? kFloat | kSigned : kFloat;
    lowest = std::bit_cast<std::uint32_t>(isSigned ? -1.0F : 0.0F);
    highest = std::bit_cast<std::uint32_t>(1.0F);
  }
  out.words({index * bits | (bits - 1) << 16 | channel << 24, 0, lowest, highest});
}

std::vector<std::byte> descriptorOf(const GpuImage& image) {
  const GpuFormatFacts& facts = factsOf(image.format);
  const std::uint32_t samples = facts.side == 1 || image.format == GpuFormat::Bc5 ? facts.channels : 1;
  const std::uint32_t size = 24 + 16 * samples;
  const std::uint32_t last = facts.side - 1;
  constexpr std::uint32_t kVersion = 2;
  constexpr std::uint32_t kBt709 = 1;
  // Normals and other data have no primaries, and glTF forbids them any.
  const std::uint32_t primaries = image.srgb || image.format == GpuFormat::Bc6h ? kBt709 : 0;
  const std::uint32_t transfer = image.srgb ? 2 : 1;
  constexpr std::uint32_t kAlphaPremultiplied = 1;
  const std::uint32_t flags = image.premultiplied ? kAlphaPremultiplied : 0;
  ByteWriter out;
  out.words({size + 4, 0, kVersion | size << 16,
             colorModelOf(image.format) | primaries << 8 | transfer << 16 | flags << 24, last | last << 8,
             static_cast<std::uint32_t>(facts.bytes), 0});
  for (std::uint32_t index = 0; index < samples; ++index) describeSample(out, image, index, 8 * facts.bytes / samples);
  return out.take();
}

/// Keys must be added in the order of their bytes.
void addKey(ByteWriter& out, std::string_view key, std::string_view value) {
  out.words({static_cast<std::uint32_t>(key.size() + value.size() + 2)});
  out.text(key);
  out.padTo(out.size() + 1);
  out.text(value);
  out.padTo(roundUp(out.size() + 1, 4));
}

}  // namespace

std::vector<std::byte> encodeKtx2(const GpuImage& image) {
  requireSound(image);
  const GpuFormatFacts& facts = factsOf(image.format);
  const auto mips = static_cast<std::uint32_t>(image.mips.size());
  const std::vector<std::byte> descriptor = descriptorOf(image);
  ByteWriter keys;
  addKey(keys, "KTXwriter", "minidxnn");
  addKey(keys, "minidxnnStamp", kOutputStamp);

  const std::uint32_t descriptorOffset = 80 + 24 * mips;
  const auto keysOffset = static_cast<std::uint32_t>(descriptorOffset + descriptor.size());
  // The smallest mip comes first in the file, though last in the index.
  std::vector<std::size_t> offsets(mips);
  std::size_t end = keysOffset + keys.size();
  for (std::size_t mip = mips; mip-- > 0;) {
    offsets[mip] = roundUp(end, std::max(4, facts.bytes));
    end = offsets[mip] + image.mips[mip].size();
  }

  ByteWriter file;
  file.text("\xABKTX 20\xBB\r\n\x1A\n");
  const std::uint32_t sampleBytes = facts.side == 1 ? facts.bytes / facts.channels : 1;
  file.words({facts.vulkan[image.srgb], sampleBytes, static_cast<std::uint32_t>(image.width),
              static_cast<std::uint32_t>(image.height), /*depth*/ 0, /*layers*/ 0, /*faces*/ 1, mips,
              /*supercompression*/ 0});
  file.words({descriptorOffset, keysOffset - descriptorOffset, keysOffset, static_cast<std::uint32_t>(keys.size()),
              /*no data for supercompression*/ 0, 0, 0, 0});
  for (std::size_t mip = 0; mip < mips; ++mip) {
    for (const std::size_t value : {offsets[mip], image.mips[mip].size(), image.mips[mip].size()}) file.longWord(value);
  }
  file.bytes(descriptor);
  file.bytes(keys.take());
  for (std::size_t mip = mips; mip-- > 0;) {
    file.padTo(offsets[mip]);
    file.bytes(image.mips[mip]);
  }
  return file.take();
}

}  // namespace minidxnn
