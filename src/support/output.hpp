#pragma once

#include "minidxnn/output.hpp"

namespace minidxnn {

/// writeOutput for a .mdxn or .bin file, which takes no stamp and may be too large to gather in one piece.
void writeOutputPieces(const std::filesystem::path& path, OutputKind kind,
                       std::span<const std::span<const std::byte>> pieces, const OutputOptions& options);

/// Whether a file's stamp says that it is an image made from another file, as by `decompress`, and not from memory.
bool isDecodedImage(const std::filesystem::path& path);

/// Throws the FileError that says why `path` is not replaced, and what to do.
[[noreturn]] void refuseToReplace(const std::filesystem::path& path, std::string_view reason);

}  // namespace minidxnn
