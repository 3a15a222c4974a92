#pragma once

// Brings a plan's textures up to date: each stays, comes from the cache, or is compressed.

#include "assets/pipeline/cache.hpp"
#include "assets/pipeline/crew.hpp"
#include "assets/pipeline/output_folder.hpp"

namespace minidxnn::pipeline {

/// Returns, for each material, what the journal has about it: "key", "recipe", "summary" and "bytes". That is null for
/// one that failed, and empty for one that a dry run would compress.
std::vector<Json> buildTextures(const Plan& plan, OutputFolder& output, const Cache& cache, Crew& crew,
                                const BuildOptions& options);

}  // namespace minidxnn::pipeline
