#pragma once

// The rule that every file written by the library, the command and Python follows: unless forced, an output replaces
// only an unedited earlier output of the same kind and source. docs/texture.md explains how one is recognised.

#include <cstddef>
#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

#include "minidxnn/error.hpp"

namespace minidxnn {

/// Files record these letters.
enum class OutputKind : char {
  Texture = 't',     ///< .mdxn
  Model = 'm',       ///< .mdxn
  Checkpoint = 'c',  ///< .mdxn
  BinModel = 'b',    ///< MiniDXNN's .bin
  Image = 'i',       ///< PNG, OpenEXR, DDS or KTX2
  Export = 'e',      ///< A shader, or what it reads
  Report = 'r',      ///< A page that measures quality
  Viewer = 'v',      ///< A page that shows a texture
  Scene = 's',       ///< A glTF, or what it refers to
  Manifest = 'l',    ///< A list of materials
};

struct OutputOptions {
  /// The files that the output is made from, the chief one first. None if it is made from data in memory.
  std::vector<std::filesystem::path> sources;
  /// Replace whatever is there, unless it is one of the sources.
  bool force = false;
};

/// A format that has room for it puts this text within 4096 bytes of the file's start or end: in a comment, a text
/// chunk or a reserved field. Writing fills it in with the kind, the source and a checksum of the file.
inline constexpr std::string_view kOutputStamp = "minidxnn:?:????????:????????";

/// Throws the FileError that writing one file would, so that it is found before the work is done.
void checkOutput(const std::filesystem::path& path, OutputKind kind, const OutputOptions& options = {});

/// Whether a file is an image that was made from another file, as by `decompress`, has not been changed since, and may
/// be replaced by one with these options.
bool isEarlierDecodedImage(const std::filesystem::path& path, const OutputOptions& options);

/// Writes under a temporary name and renames, so a file already there stays whole if this fails. Throws FileError.
void writeOutput(const std::filesystem::path& path, OutputKind kind, std::span<const std::byte> bytes,
                 const OutputOptions& options = {});

struct OutputFile {
  std::filesystem::path path;
  std::span<const std::byte> bytes;
};

/// Writes files that belong together, or none if one is refused. Those with a stamp vouch for those without, such as
/// raw buffers, so at least one should have it.
void writeOutputs(std::span<const OutputFile> files, OutputKind kind, const OutputOptions& options = {});

}  // namespace minidxnn
