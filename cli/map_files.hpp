#pragma once

// The files that the commands read and write, and their names.

#include <filesystem>
#include <string>

#include "minidxnn/materials.hpp"

namespace minidxnn::cli {

/// Whatever is not a sound .mdxn file is left to the model's loader, which also reads .bin files and names the fault.
bool holdsTexture(const std::filesystem::path& path);

/// Makes a folder and its parents. Throws FileError.
void createFolder(const std::filesystem::path& folder);

/// FOLDER/NAME.png, or FOLDER/NAME.exr for floats.
std::filesystem::path mapFileIn(const std::filesystem::path& folder, std::string name, SampleType type);

}  // namespace minidxnn::cli
