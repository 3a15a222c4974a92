#include "texture/shader/buffer.hpp"

#include <algorithm>

#include "support/require.hpp"
#include "support/rounding.hpp"
#include "texture/surface.hpp"

namespace minidxnn::texture_buffer {
namespace {

/// As through an _SRGB view.
bool isSrgb(const TextureMap& map, std::size_t channel) {
  const bool alpha = map.channels.size() % 2 == 0 && channel + 1 == map.channels.size();
  return map.role == MapRole::Color && map.type != SampleType::Float32 && !alpha;
}

std::uint32_t normalFlags(const TextureMap& map) {
  return (map.normals == NormalConvention::DirectX ? kDirectXNormalsFlag : 0) |
         (hasSignedNormals(map) ? kSignedNormalsFlag : 0);
}

}  // namespace

std::uint32_t Writer::reserve(std::uint64_t bytes, std::uint32_t alignment) {
  const std::uint64_t offset = roundUp(std::uint64_t{bytes_.size()}, alignment);
  require(
      offset + bytes <= UINT32_MAX,
      "the texture would take over {} bytes, but a shader's buffer holds less than 4 GiB; leave out its largest mip",
      offset + bytes);
  bytes_.resize(offset + bytes);
  return static_cast<std::uint32_t>(offset);
}

std::vector<std::byte> Writer::finish(const Texture& texture, std::uint32_t profile, int firstMip,
                                      const Record& contents) && {
  std::array<std::uint8_t, kHeaderBytes - kMeaningsAt> firstChannels{};
  std::uint32_t channels = 0;
  std::uint32_t flags = texture.edge() == Edge::Clamp ? kClampsFlag : 0;
  std::uint64_t srgb = 0;
  for (const TextureMap& map : surfaceMaps(texture)) {
    for (std::size_t c = 0; c < map.channels.size(); ++c) {
      srgb |= static_cast<std::uint64_t>(isSrgb(map, c)) << channels++;
      const Meaning meaning = map.channels[c].meaning;
      std::uint8_t& first = firstChannels.at(static_cast<std::size_t>(meaning));
      if (first != 0) continue;
      first = static_cast<std::uint8_t>(channels);
      if (meaning == Meaning::NormalY) flags |= normalFlags(map);
      if (meaning == Meaning::Opacity) put(kCutoffAt, map.cutoff);
    }
  }

  // A shader reads up to two words past the last codes.
  reserve(3 * sizeof(std::uint32_t), 4);
  const std::uint32_t size = reserve(0, kBufferAlignment);
  const auto word = [](int value) { return static_cast<std::uint32_t>(value); };
  put(kIdentityAt, Record{kMagic, kBufferVersion, profile, size});
  put(kSizeAt, Record{word(texture.width()), word(texture.height()), word(texture.mips()), word(firstMip)});
  put(kChannelsAt, std::array{channels, flags});
  put(kChannelsAt + 8, srgb);
  put(kContentsAt, contents);
  put(kSignatureAt, signatureOf(texture.maps()));
  put(kMeaningsAt, firstChannels);
  put(size - sizeof kMagic, kMagic);
  return std::move(bytes_);
}

std::uint32_t hashOf(std::string_view bytes) {
  std::uint32_t hash = 2166136261;
  for (const unsigned char byte : bytes) hash = (hash ^ byte) * 16777619;
  return hash;
}

std::uint32_t signatureOf(std::span<const TextureMap> maps) {
  std::string bytes;
  for (const TextureMap& map : maps) {
    bytes += static_cast<char>(map.channels.size());
    for (const TextureChannel& channel : map.channels) bytes += static_cast<char>(channel.meaning);
    const auto isVague = [](const TextureChannel& channel) {
      return channel.meaning == Meaning::Data || channel.meaning == Meaning::Mask || channel.meaning == Meaning::Color;
    };
    const auto isAlike = [&](const TextureMap& other) {
      return std::ranges::equal(other.channels, map.channels, {}, &TextureChannel::meaning, &TextureChannel::meaning);
    };
    if (std::ranges::all_of(map.channels, isVague) || std::ranges::count_if(maps, isAlike) > 1)
      bytes += map.name + '\0';
  }
  return hashOf(bytes) | 1;
}

}  // namespace minidxnn::texture_buffer
