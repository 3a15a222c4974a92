#pragma once

// Searches a build's inputs for scenes and materials.

#include "assets/pipeline/manifest.hpp"

namespace minidxnn::pipeline {

struct Findings {
  Manifest manifest;                  ///< With every input listed as scenes and materials.
  std::vector<BuildItem> unreadable;  ///< Folders that could not be searched.
  Exclusions exclusions;              ///< The manifest's, as the search has used them.
};

/// `output` is left out of the search, and may be empty. Throws FileError and ArgumentError.
Findings searchInputs(std::span<const fs::path> inputs, const fs::path& output, const BuildOptions& options);

}  // namespace minidxnn::pipeline
