#pragma once

// Compressing textures, and judging the result. docs/texture.md is the guide.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "minidxnn/texture.hpp"

namespace minidxnn {

/// Takes one line that the user should read, such as why a file was passed over. It may be empty.
using Note = std::function<void(const std::string&)>;

/// What a map's alpha is, or a map that holds nothing but opacity.
enum class AlphaMode {
  Blend,   ///< Opacity. It weights the colour in the mips.
  Cutout,  ///< Opacity for an alpha test. Every mip also keeps the share of texels that pass.
  Data,    ///< Anything else, such as height or smoothness.
};

/// One map of a material. What is left unset is told from its name and its content.
struct SourceMap {
  std::string name;  ///< See TextureMap::name.
  Image image;       ///< Its values must be finite. It may be smaller than the other maps.
  std::optional<MapRole> role;
  float weight = 1;  ///< A factor on its squared error, relative to the other maps': 0.001 to 1000.
  /// None, or one for each channel. They imply the role.
  std::vector<Meaning> meanings;
  std::optional<AlphaMode> alpha;
  /// The least opacity that passes the alpha test: above 0, and at most 1. It implies AlphaMode::Cutout. Unset, 0.5.
  std::optional<float> cutoff;
  NormalConvention normals = NormalConvention::Unknown;
  /// None, or a further factor for each channel.
  std::vector<float> channelWeights;
  /// This map's floor, in place of CompressOptions::psnr.
  std::optional<double> psnr;
  /// Mips 1, 2 and so on, each half the size of the one before, rounded down. Those not given are made from the last.
  std::vector<Image> mips;
};

/// What a map is taken for.
struct Interpretation {
  MapRole role = MapRole::Data;
  std::vector<Meaning> meanings;  ///< One for each channel.
  NormalConvention normals = NormalConvention::Unknown;
  float cutoff = 0;           ///< See TextureMap::cutoff.
  bool roleIsGuess = false;   ///< Neither the name nor the content settles it.
  bool alphaIsGuess = false;  ///< Likewise.
};

/// What compress takes each of a material's maps for. Throws ArgumentError if a map's settings do not fit its image.
std::vector<Interpretation> interpret(std::span<const SourceMap> maps);

/// Edge::Wrap if the maps' opposite edges continue each other, along either axis.
Edge guessEdge(std::span<const SourceMap> maps);

/// The map at another size: reduced as its mips would be, or enlarged bilinearly.
Image resample(const SourceMap& map, int width, int height, Edge edge);

/// A whole decoded mip of a map that was smaller than its texture, reduced along each axis on which it is still larger
/// than the original.
Image atOwnSize(Image image, const TextureMap& map);

/// How long the encoder works, from least to most.
enum class Preset { Draft, Fast, Balanced, Best };

/// Fast on a CPU or an integrated GPU, and Balanced on any other GPU.
Preset defaultPreset(const Device& device);

enum class DecoderSize {
  Default,   ///< At most 8,192 multiply-adds for a texel.
  Small,     ///< Fewer than 2,000.
  Filtered,  ///< Latents in BC1 textures that the GPU filters, and one small network for each pixel.
};

/// The numbers that a texture's network computes with.
enum class NetworkType {
  Integer,  ///< Every decoder gives the same bytes.
  Float,    ///< For more than 8 bits of precision.
};

struct CompressProgress {
  int attempt = 1;             ///< A search for a PSNR compresses several times.
  double bitsPerTexel = 0;     ///< Of this attempt.
  double fraction = 0;         ///< How much of this attempt is done.
  std::optional<double> psnr;  ///< Estimated from the latest batch, once training has begun.
};

struct CompressOptions {
  /// Bounds the whole file, per texel of mip 0. With neither this nor a PSNR, the encoder picks a size.
  std::optional<double> bitsPerTexel;
  /// Makes the smallest file in which mip 0 of every map reaches this PSNR, within `bitsPerTexel` if that is set too.
  std::optional<double> psnr;
  std::optional<Preset> preset;  ///< Unset, defaultPreset.
  DecoderSize decoder = DecoderSize::Default;
  bool mips = true;
  std::optional<Edge> edge;  ///< Unset, guessEdge.
  std::uint64_t seed = 0;
  /// Called on the caller's thread, about a hundred times an attempt. It may throw to stop the work.
  std::function<void(const CompressProgress&)> progress;
  /// Called on the caller's thread, as when a budget is not spent.
  Note note;
  /// Unset, Integer if every map has 8 bits and it can reach the PSNR.
  std::optional<NetworkType> network;
};

/// Trains latents and a network on a material. The texture is as wide as its widest map, and as high as its highest.
/// The same maps and options give the same bytes on the same kind of device and path. Throws ArgumentError if a map or
/// an option breaks a rule, if the budget is too small (naming the smallest that works), or if no size reaches the
/// PSNR.
Texture compress(const Device& device, std::span<const SourceMap> maps, const CompressOptions& options = {});

/// What a PSNR hides, for one mip of one map.
struct MapErrors {
  /// The largest difference in any sample: in levels of an integer map, and as a value for a float one.
  double largest = 0;
  /// In degrees, between the original's normals and the decoded ones. Only a normal map has them.
  std::optional<double> meanAngle;
  std::optional<double> largestAngle;
  /// The share of texels that pass the alpha test. Only a map with opacity has them.
  std::optional<double> coverage;
  std::optional<double> originalCoverage;
  /// The map's PSNR without what thins its error out: constant channels, and texels of opacity 0. Floors apply to this.
  double strictPsnr = 0;
};

/// PSNR is in decibels, and infinite where there is no error. docs/texture.md defines the peak of a float map.
struct MipQuality {
  double psnr = 0;                   ///< Pooled over every channel of the maps.
  std::vector<double> mapPsnr;       ///< In the order of the originals.
  std::vector<MapErrors> mapErrors;  ///< Likewise.
};

/// Where a texture's PSNR is lowest.
struct WorstQuality {
  std::size_t map = 0;  ///< Among the originals.
  int mip = 0;
  double psnr = 0;
};
WorstQuality worstOf(std::span<const MipQuality> mips);

/// Decodes each mip and compares it with the originals', which are any of the texture's maps, found by name and
/// filtered by the meanings that the texture records. Throws ArgumentError if one does not match its map.
std::vector<MipQuality> measureQuality(const Device& device, const Texture& texture,
                                       std::span<const SourceMap> originals);

/// The same, and writes a self-contained HTML page of original, decoded and error. Throws FileError too.
std::vector<MipQuality> writeQualityReport(const Device& device, const Texture& texture,
                                           std::span<const SourceMap> originals, std::string_view title,
                                           const std::filesystem::path& path, const OutputOptions& output = {});

}  // namespace minidxnn
