#pragma once

// What exporting a model and exporting a texture have in common.

#include <string>

#include "minidxnn/packing.hpp"

namespace minidxnn {

struct ExportedFile {
  std::string_view extension;
  std::span<const std::byte> bytes;
};

/// Throws ArgumentError unless the name and the layout can be exported.
void requireExportable(std::string_view name, const PackingOptions& options);

/// Writes each as `folder`/NAME.EXTENSION, or none if one is refused. Source code gains a last line with the stamp.
std::vector<std::filesystem::path> writeExport(const std::filesystem::path& folder, std::string_view name,
                                               std::span<const ExportedFile> contents, const OutputOptions& output);

/// Two different exports of one kind and name then stop the compiler, where the second would be skipped.
std::string withIncludeGuard(std::string_view kind, std::string_view name, std::string_view code);

/// A layout as HLSL spells it.
std::string hlslLayout(MatrixLayout layout);
/// The HLSL type of the inference descriptor for these layers. `layout` is an expression.
std::string hlslDescriptor(const ModelConfig& config, const PackingOptions& options, std::string_view layout);

}  // namespace minidxnn
