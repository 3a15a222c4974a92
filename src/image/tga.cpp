// Truevision TGA. It is read here because stb_image takes a truncated file for a whole one.

#include <algorithm>
#include <optional>

#include "image/color_profile.hpp"
#include "image/formats.hpp"

namespace minidxnn {
namespace {

constexpr std::size_t kHeaderBytes = 18;
constexpr int kLongestRun = 128;
enum Kind { kMapped = 1, kTrueColor = 2, kGrey = 3 };

int littleEndian16(FileBytes bytes, std::size_t at) { return static_cast<int>(littleEndian(bytes.subspan(at, 2))); }

struct TgaHeader {
  explicit TgaHeader(FileBytes bytes)
      : idBytes(bytes[0]),
        hasPalette(bytes[1]),
        kind(bytes[2] & ~8),
        runLengthCoded((bytes[2] & 8) != 0),
        firstEntry(littleEndian16(bytes, 3)),
        entries(hasPalette != 0 ? littleEndian16(bytes, 5) : 0),
        entryBits(bytes[7]),
        width(littleEndian16(bytes, 12)),
        height(littleEndian16(bytes, 14)),
        texelBits(bytes[16]),
        alphaBits(bytes[17] & 15),
        fromRight((bytes[17] & 0x10) != 0),
        fromTop((bytes[17] & 0x20) != 0),
        interleaved((bytes[17] & 0xC0) != 0) {}

  int idBytes;
  int hasPalette;
  int kind;
  bool runLengthCoded;
  int firstEntry;
  int entries;
  int entryBits;
  int width;
  int height;
  int texelBits;
  int alphaBits;
  bool fromRight;
  bool fromTop;
  bool interleaved;
};

/// What version 2 of the format adds after the texels.
struct TgaExtension {
  enum Alpha { kNone, kIgnored, kRetained, kStraight, kPremultiplied };
  int alpha = kNone;
  double gamma = 0;
};

std::optional<TgaExtension> extensionOf(FileBytes file) {
  constexpr std::size_t kFooterBytes = 26;
  constexpr std::size_t kExtensionBytes = 495;
  constexpr std::string_view kSignature = "TRUEVISION-XFILE";
  if (file.size() < kHeaderBytes + kExtensionBytes + kFooterBytes) return {};
  const FileBytes footer = file.last(kFooterBytes);
  const std::size_t at = littleEndian(footer.first(4));
  if (!std::equal(kSignature.begin(), kSignature.end(), &footer[8]) || at < kHeaderBytes ||
      at > file.size() - kExtensionBytes) {
    return {};
  }
  const int denominator = littleEndian16(file, at + 480);
  return TgaExtension{file[at + 494], denominator > 0 ? 1.0 * littleEndian16(file, at + 478) / denominator : 0};
}

/// `image` has every stored channel, and what is not declared as alpha is taken away.
ImageFile asDeclared(Image image, const TgaHeader& header, const std::optional<TgaExtension>& extension) {
  ImageFile file{std::move(image)};
  // Programs write a gamma of 1 to say that they have corrected nothing.
  if (extension && extension->gamma != 1) file.profile = profileOf(file.image, extension->gamma);
  const int channels = file.image.channels();
  if (channels % 2 != 0) return file;

  const std::span<const std::byte> bytes = file.image.bytes();
  bool varies = false;
  for (std::size_t i = channels - 1; i < bytes.size(); i += channels) varies |= bytes[i] != bytes[channels - 1];
  // The header's depth is of the texels, so it does not speak of a palette's alpha.
  bool isAlpha = header.alphaBits > 0 || (header.kind == kMapped && header.entryBits == 32 && varies);
  if (extension && extension->alpha != TgaExtension::kRetained) isAlpha = extension->alpha > TgaExtension::kRetained;
  if (!isAlpha) {
    if (varies) file.notes.emplace_back("declares no alpha, so what it stores in alpha's place is left out");
    file.image = firstChannels(file.image, channels - 1);
  } else if (extension && extension->alpha == TgaExtension::kPremultiplied) {
    unpremultiply(file.image);
  }
  return file;
}

bool isColorDepth(int bits) { return bits == 15 || bits == 16 || bits == 24 || bits == 32; }

/// Stored colours are BGR, BGRA, or five bits each with blue lowest and one of alpha.
void storeColor(FileBytes color, std::uint8_t* texel) {
  for (int channel = 0; channel < 3; ++channel) {
    texel[channel] =
        color.size() > 2 ? color[2 - channel] : (littleEndian16(color, 0) >> (10 - 5 * channel) & 31) * 255 / 31;
  }
  if (color.size() == 4) texel[3] = color[3];
  if (color.size() == 2) texel[3] = color[1] >= 128 ? 255 : 0;
}

}  // namespace

bool looksLikeTga(FileBytes start) {
  if (start.size() < kHeaderBytes) return false;
  const TgaHeader header(start);
  if (header.hasPalette > 1 || header.width == 0 || header.height == 0 || header.interleaved) return false;
  const bool wholeBytes = header.texelBits == 8 || header.texelBits == 16;
  if (header.kind == kMapped) return wholeBytes && header.entries > 0 && isColorDepth(header.entryBits);
  return header.kind == kGrey ? wholeBytes : header.kind == kTrueColor && isColorDepth(header.texelBits);
}

ImageSize sizeOfTga(FileBytes file) {
  const TgaHeader header(ByteReader(file).take(kHeaderBytes));
  return {header.width, header.height};
}

ImageFile decodeTga(FileBytes file) {
  require(looksLikeTga(file), "its header is damaged");
  ByteReader reader(file);
  const TgaHeader header(reader.take(kHeaderBytes));
  requireImageSize(header.width, header.height);
  reader.take(header.idBytes);
  const std::size_t entryBytes = (header.entryBits + 7) / 8;
  const FileBytes palette = reader.take(header.entries * entryBytes);

  const std::size_t texelBytes = (header.texelBits + 7) / 8;
  const std::size_t texels = static_cast<std::size_t>(header.width) * header.height;
  require((header.runLengthCoded ? texels / kLongestRun : texels) * texelBytes <= reader.rest().size(),
          "it is truncated");
  const std::size_t colorBytes = header.kind == kMapped ? entryBytes : texelBytes;
  const auto channels = static_cast<int>(header.kind == kGrey || colorBytes == 3 ? colorBytes : 4);
  Image image(header.width, header.height, channels, SampleType::Uint8);

  FileBytes stored;
  int leftInPacket = 0;
  bool repeating = false;
  const auto nextTexel = [&] {
    const bool startsPacket = header.runLengthCoded && leftInPacket-- == 0;
    if (startsPacket) {
      const int packet = reader.next();
      repeating = packet >= kLongestRun;
      leftInPacket = packet % kLongestRun;
    }
    if (startsPacket || !repeating) stored = reader.take(texelBytes);
    if (header.kind != kMapped) return stored;
    const int entry = (texelBytes == 2 ? littleEndian16(stored, 0) : stored[0]) - header.firstEntry;
    require(entry >= 0 && entry < header.entries, "a texel lies outside its palette");
    return palette.subspan(entry * entryBytes, entryBytes);
  };

  for (int y = 0; y < header.height; ++y) {
    std::uint8_t* row = rowBytes(image, header.fromTop ? y : header.height - 1 - y);
    for (int x = 0; x < header.width; ++x) {
      std::uint8_t* texel = row + (header.fromRight ? header.width - 1 - x : x) * channels;
      const FileBytes color = nextTexel();
      if (header.kind == kGrey) {
        std::copy(color.begin(), color.end(), texel);
      } else {
        storeColor(color, texel);
      }
    }
  }
  return asDeclared(std::move(image), header, extensionOf(file));
}

}  // namespace minidxnn
