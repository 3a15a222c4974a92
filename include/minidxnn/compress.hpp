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

/// One map of a material.
struct SourceMap {
  std::string name;  ///< See TextureMap::name.
  Image image;       ///< Its values must be finite.
  MapRole role = MapRole::Color;
  float weight = 1;  ///< A factor on its squared error, relative to the other maps': 0.001 to 1000.
};

/// The role that the end of a name suggests, as in "brick_nrm" or "Brick_BaseColor_2K". Failing that, RGB is colour
/// and grey is data.
MapRole guessRole(std::string_view name, int channels);

/// Edge::Wrap if the maps' opposite edges continue each other.
Edge guessEdge(std::span<const SourceMap> maps);

/// The map at another size, filtered as its mips would be.
Image resample(const SourceMap& map, int width, int height, Edge edge);

/// How long the encoder works. Fast does at most a tenth of Balanced's work, and Best eight times as much.
enum class Preset { Fast, Balanced, Best };

enum class DecoderSize {
  Default,  ///< At most 8,192 multiply-adds for a texel.
  Small,    ///< Fewer than 2,000.
};

struct CompressProgress {
  int attempt = 1;             ///< A search for a PSNR compresses several times.
  double bitsPerTexel = 0;     ///< Of this attempt.
  double fraction = 0;         ///< How much of this attempt is done.
  std::optional<double> psnr;  ///< Estimated from the latest batch, once training has begun.
};

struct CompressOptions {
  /// Bounds the whole file, per texel of mip 0. With neither this nor `psnr`, the encoder picks a size.
  std::optional<double> bitsPerTexel;
  /// Instead, search for the smallest file whose mip 0 reaches this PSNR.
  std::optional<double> psnr;
  Preset preset = Preset::Balanced;
  DecoderSize decoder = DecoderSize::Default;
  bool mips = true;
  Edge edge = Edge::Wrap;
  std::uint64_t seed = 0;
  /// Called on the caller's thread, about a hundred times an attempt. It may throw to stop the work.
  std::function<void(const CompressProgress&)> progress;
};

/// Trains latents and a network on maps of one size. The same maps and options give the same bytes on the same kind of
/// device and path. Throws ArgumentError if a map or an option breaks a rule, if the budget is too small (naming the
/// smallest that works), or if no size reaches the PSNR.
Texture compress(const Device& device, std::span<const SourceMap> maps, const CompressOptions& options = {});

/// In decibels; infinite where there is no error. docs/texture.md defines the peak of a float map.
struct MipQuality {
  double psnr = 0;              ///< Pooled over every channel of the maps.
  std::vector<double> mapPsnr;  ///< In the order of the originals.
};

/// Decodes each mip and compares it with the originals', which are any of the texture's maps, found by name and
/// filtered by the role that the texture records. Throws ArgumentError if one does not match its map.
std::vector<MipQuality> measureQuality(const Device& device, const Texture& texture,
                                       std::span<const SourceMap> originals);

/// The same, and writes a self-contained HTML page of original, decoded and error. Throws FileError too.
std::vector<MipQuality> writeQualityReport(const Device& device, const Texture& texture,
                                           std::span<const SourceMap> originals, std::string_view title,
                                           const std::filesystem::path& path);

}  // namespace minidxnn
