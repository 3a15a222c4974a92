#pragma once

// From the files and folders that people have to the maps of a material. docs/materials.md gives the rules.

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "minidxnn/compress.hpp"

namespace minidxnn {

/// An option of `minidxnn compress` for one map. See setMapOption.
struct MapOption {
  std::string option;
  std::string value;
};

/// Where a map is stored.
struct MapFile {
  std::string name;  ///< The map's.
  std::filesystem::path file;
  std::vector<std::filesystem::path> mips;  ///< NAME_mip1, NAME_mip2 and so on.
  std::string layer;                        ///< Of an OpenEXR file. Empty means its main colour.
  /// Set as the map is read. A colour profile is applied only to what is then taken for colour.
  std::vector<MapOption> options;
};

/// The files of one texture.
struct MaterialFiles {
  std::string name;  ///< What its maps' names share, as "Brick" in "Brick_Normal"; empty if they are only "normal".
  int tile = 0;      ///< Its UDIM tile, from 1001, or 0.
  std::vector<MapFile> maps;
};

/// A file of a folder that is not taken for a map.
struct PassedOver {
  std::filesystem::path file;
  std::string reason;    ///< Such as "it is a backup".
  bool noImage = false;  ///< That is the reason.

  /// The note that tells of it.
  std::string text() const;
};

using OnPassedOver = std::function<void(const PassedOver&)>;

/// A path as UTF-8 on one line, to show to people. One that is not UTF-8 is read as Latin-1.
std::string printable(const std::filesystem::path& path);

/// The name of the map in a file: its stem, with what a texture cannot store replaced.
std::string mapNameOf(const std::filesystem::path& file);

/// The maps of one material: the files named, and the maps in each folder named, in the order of their names. It notes
/// each file of a folder that it passes over, such as a preview, a backup or a second normal map. Throws FileError if a
/// folder holds no image, and ArgumentError for several UDIM tiles.
std::vector<MapFile> findMaps(std::span<const std::filesystem::path> inputs, const Note& note = {});

/// Sorts the files of one folder into materials by their names, with one for each UDIM tile. It passes over what
/// findMaps does, and reads only the start of a file whose name does not tell what it is. There may be no material.
std::vector<MaterialFiles> groupMaterials(std::span<const std::filesystem::path> files, const OnPassedOver& tell = {});

/// Infinity becomes the image's largest value. NaN becomes 0, or a marker of no data where a grey image has areas of
/// it. The note starts with `name`.
void makeFinite(Image& image, std::string_view name, const Note& note = {});

/// Gives the bytes of a file in place of the disk. It is called from several threads at once.
using FileReader = std::function<std::vector<std::byte>(const std::filesystem::path&)>;

/// Reads maps, several at once, makes them finite, and converts colour that has another profile to sRGB. Notes come on
/// the caller's thread. Throws FileError, and ArgumentError if an option does not fit its map.
std::vector<SourceMap> loadMaps(std::span<const MapFile> files, const Note& note = {}, const FileReader& read = {});

/// loadMaps of findMaps: what `minidxnn compress` does with a folder or a file.
std::vector<SourceMap> loadMaterial(const std::filesystem::path& input, const Note& note = {});

/// Sets what the option of `minidxnn compress` of that name does: "role", "meaning", "alpha", "cutoff", "normals",
/// "weight" or "psnr". Throws ArgumentError, naming the values that it takes.
void setMapOption(SourceMap& map, std::string_view option, std::string_view value);

/// The same for each map that the option concerns: "alpha" and "cutoff" go to those with opacity, or failing that to
/// colour with alpha; "normals" and "psnr" go to all. What one of several maps has already stays. Throws
/// ArgumentError if it concerns none, or if it is another option and there are several maps.
void setMaterialOption(std::span<SourceMap> maps, std::string_view option, std::string_view value);

/// As the commands write it: "base-color-r", "roughness" and so on.
std::string_view nameOf(Meaning meaning);

/// For people: "base colour and opacity, cut off at 0.5", "normal, OpenGL" and so on.
std::string describe(const Interpretation& map);

}  // namespace minidxnn
