#pragma once

// Compressed textures, and decoding them. docs/texture-format.md specifies what is stored.

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "minidxnn/decoder.h"
#include "minidxnn/image.hpp"
#include "minidxnn/model.hpp"
#include "minidxnn/network.hpp"
#include "minidxnn/packing.hpp"

namespace minidxnn {

namespace detail {
class BandDecoder;
struct TextureData;
}  // namespace detail

/// The most channels in all the maps of one texture.
inline constexpr int kMaxTextureChannels = MDXN_MAX_CHANNELS;

/// What a map's values mean, which decides how its mips are filtered. Alpha is always data.
enum class MapRole {
  Color,   ///< sRGB if its samples are integers, and linear if they are floats.
  Normal,  ///< A unit vector in RGB.
  Data,
};

/// What one channel stands for. Files store these numbers.
enum class Meaning : std::uint8_t {
  Data,  ///< None of the others.
  BaseColorR,
  BaseColorG,
  BaseColorB,
  BaseColorGrey,
  Opacity,
  NormalX,
  NormalY,
  NormalZ,
  Roughness,
  Smoothness,
  Metalness,
  Occlusion,
  Height,
  EmissiveR,
  EmissiveG,
  EmissiveB,
  EmissiveGrey,
  SpecularR,
  SpecularG,
  SpecularB,
  SpecularGrey,
  Mask,
  Color,  ///< A channel of any other colour.
};

/// Which way a normal map's Y points: up the image for OpenGL, and down it for DirectX.
enum class NormalConvention : std::uint8_t { Unknown, OpenGl, DirectX };

/// How a channel follows from the network. With y = offset + scale * (that output, or 0 if there is none), its value is
/// y, or knee * sinh(y) if knee > 0, clamped to [lowest, highest].
struct TextureChannel {
  int output = -1;  ///< -1 for a constant channel. Equal channels share one.
  float scale = 0;
  float offset = 0;
  float knee = 0;
  float lowest = 0;
  float highest = 0;
  Meaning meaning = Meaning::Data;
};

struct TextureMap {
  std::string name;  ///< UTF-8 with no slash, backslash or control character, and unique in the texture.
  MapRole role = MapRole::Data;
  SampleType type = SampleType::Uint8;
  std::vector<TextureChannel> channels;
  int width = 0;   ///< The original's, if it was smaller than the texture; otherwise 0.
  int height = 0;  ///< Likewise.
  NormalConvention normals = NormalConvention::Unknown;
  float cutoff = 0;            ///< Above 0, its opacity is for an alpha test at this value.
  bool premultiplied = false;  ///< Its colour has been multiplied by its opacity, which is its last channel.
};

/// The maps of a material, compressed together. It never changes: copies share it, and any threads may use it at once.
/// An argument out of range throws ArgumentError.
class Texture {
 public:
  /// Throws FileError. The file may come from anyone: loading takes about twice its size, whatever it claims.
  /// The mips before `firstMip` are left out, and as far as the profile allows they are not read. The others keep their
  /// numbers. A value past the last mip means the last.
  static Texture load(const std::filesystem::path& path, int firstMip = 0);
  /// The same, from the bytes of a file: all of them, or as many as mdxn_bytes_needed says.
  static Texture fromBytes(std::vector<std::byte> bytes, int firstMip = 0);
  /// Whether a .mdxn file holds a texture rather than a model. Throws FileError if it is not a sound .mdxn file.
  static bool recognizes(const std::filesystem::path& path);
  /// If writing fails, with FileError, a file already at `path` is left whole. Throws ArgumentError if only a
  /// part of the texture's own file was read.
  void save(const std::filesystem::path& path, const OutputOptions& output = {}) const;
  /// Throws the FileError that save would, so that a bad path is found before the work is done.
  /// A texture replaces another only if one has all the other's maps, which is checked if `mapNames` are given.
  static void checkWritable(const std::filesystem::path& path, const OutputOptions& options = {},
                            std::span<const std::string> mapNames = {});
  /// Those that it was made from, which save writes.
  std::span<const std::byte> bytes() const;
  std::uint64_t fileSize() const { return bytes().size(); }

  /// The same texture for the calls of decoder.h. It lasts as long as any copy of this one.
  const mdxn_texture* handle() const;

  /// Of the texture format.
  int version() const { return static_cast<int>(mdxn_describe(handle())->version); }
  /// As docs/texture-format.md names them: "default" and so on, or "version-1". One shader reads all of a profile.
  std::string_view profile() const { return mdxn_describe(handle())->profile; }

  int width(int mip = 0) const;
  int height(int mip = 0) const;
  int mips() const { return static_cast<int>(mdxn_describe(handle())->mip_count); }
  /// The largest mip that was loaded, and so can be decoded.
  int firstMip() const { return static_cast<int>(mdxn_describe(handle())->first_mip); }
  /// How a shader samples past the edges, unless it chooses otherwise.
  Edge edge() const { return mdxn_describe(handle())->wraps != 0 ? Edge::Wrap : Edge::Clamp; }
  const std::vector<TextureMap>& maps() const;

  /// The channels of all maps at one texel, straight from the packed latents; unrounded, unless the profile is an
  /// integer one. For many, use TextureDecoder.
  std::vector<float> texel(int x, int y, int mip = 0) const;

  /// Of a texture of version 1 alone: the grids, the edges, and the order in which their values enter the network.
  const QuantizedGridEncoding& encoding() const;
  /// Likewise, the layers: their inputs are the encoded values. Every parameter is an fp16 value.
  const Model& network() const;

  // For the library's own use.
  explicit Texture(std::shared_ptr<const detail::TextureData> data) : data_(std::move(data)) {}
  const detail::TextureData& data() const { return *data_; }

 private:
  std::shared_ptr<const detail::TextureData> data_;
};

/// The one buffer that texture.hlsl reads: see docs/texture-buffer.md. It leaves out the mips before `firstMip`, and
/// any that were not loaded. The options apply to version 1 alone, and are its network's. Throws ArgumentError as
/// packing a model does, and if the buffer would take 4 GiB or more.
std::vector<std::byte> pack(const Texture& texture, const PackingOptions& options = {}, int firstMip = 0);

/// Writes that buffer as NAME.texture, and NAME.hlsl, which samples it. Otherwise as for a model.
std::vector<std::filesystem::path> exportShader(const Texture& texture, const std::filesystem::path& folder,
                                                std::string_view name, const PackingOptions& options = {},
                                                const OutputOptions& output = {});

/// A rectangle of texels within one mip.
struct Region {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;
};

/// Decodes many texels on a device. A texel comes out the same whatever region it is decoded in. Different devices
/// give the same samples for an integer profile, and otherwise agree within one 8-bit level.
class TextureDecoder {
 public:
  TextureDecoder(const Device& device, Texture texture);
  TextureDecoder(TextureDecoder&&) noexcept;
  TextureDecoder& operator=(TextureDecoder&&) noexcept;
  ~TextureDecoder();

  /// An image for each of the texture's maps, with the map's channels and sample type.
  std::vector<Image> decode(int mip = 0);
  std::vector<Image> decode(int mip, Region region);

  /// The median time that the device takes to decode a whole mip into its own memory. It does so at least seven times.
  double measureSeconds(int mip = 0);

 private:
  Device device_;
  Texture texture_;
  std::unique_ptr<detail::BandDecoder> bands_;
};

}  // namespace minidxnn
