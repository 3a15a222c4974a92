#pragma once

// What a file's name and header say of it, whatever lies beside it.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "minidxnn/materials.hpp"

namespace minidxnn {

/// In lower case, and without its dot.
std::string extensionOf(const std::filesystem::path& file);
bool isFolder(const std::filesystem::path& path);
bool isHidden(const std::filesystem::path& file);
/// Whether a word in lower case is one such as "bak" or "old".
bool isBackupWord(const std::string& word);

/// By its extension, as are the next two.
bool isFloatFormat(const std::filesystem::path& file);
/// Among the formats of floats, or among the others. The lowest is preferred.
int placeOfFormat(const std::filesystem::path& file);
/// It is an image, or an editor's document, that nothing here reads.
bool isUnsupported(const std::filesystem::path& file);

/// 0 if its header cannot be read.
std::int64_t texelsIn(const std::filesystem::path& file);
/// False if it cannot be read.
bool hasAlpha(const std::filesystem::path& file);

/// Why a file is no map; nothing if it may be one.
std::optional<PassedOver> faultOf(const std::filesystem::path& file);

}  // namespace minidxnn
