#pragma once

// From the files and folders that a user names to the maps of a material, and back.

#include <filesystem>
#include <string>
#include <vector>

#include "minidxnn/materials.hpp"

namespace minidxnn::cli {

/// A path or name as UTF-8 that is safe to print on one line.
std::string printable(const std::filesystem::path& path);

/// The files named, with each folder replaced by its images in the order of their names. It notes what it passes over.
std::vector<std::filesystem::path> listMapFiles(const std::vector<std::string>& arguments);

/// Loads the files and guesses their roles. Infinity becomes the map's largest value and NaN 0, with a note.
std::vector<SourceMap> loadMaps(const std::vector<std::filesystem::path>& files);

/// Whatever is not a sound .mdxn file is left to the model's loader, which also reads .bin files and names the fault.
bool holdsTexture(const std::filesystem::path& path);

/// Makes a folder and its parents. Throws FileError.
void createFolder(const std::filesystem::path& folder);

/// FOLDER/NAME.png, or FOLDER/NAME.exr for floats.
std::filesystem::path mapFileIn(const std::filesystem::path& folder, std::string name, SampleType type);

}  // namespace minidxnn::cli
