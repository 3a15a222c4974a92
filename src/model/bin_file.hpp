#pragma once

// MiniDXNN's .bin model files. docs/file-format.md describes the format.

#include <filesystem>

#include "minidxnn/model.hpp"

namespace minidxnn {

/// Whether the name ends in .bin, in any letter case.
bool hasBinExtension(const std::filesystem::path& path);

/// Whether a file is to be read as a .bin model. The format has no magic number, so that is a file that starts like
/// one, or is named like one and does not start like a .mdxn file. Throws FileError.
bool isBinModel(const std::filesystem::path& path);

/// Throws FileError.
Model readBinModel(const std::filesystem::path& path);

/// Throws ArgumentError, with the reason, if the format cannot hold the model; and FileError.
void writeBinModel(const std::filesystem::path& path, const Model& model, const OutputOptions& output = {});

}  // namespace minidxnn
