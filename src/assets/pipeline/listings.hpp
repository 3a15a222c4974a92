#pragma once

// The files that describe a build as a whole. None holds a time or a path of this machine, so none changes needlessly.

#include "assets/pipeline/documents.hpp"
#include "minidxnn/build.hpp"

namespace minidxnn::pipeline {

/// `index` has the lists "materials", "scenes" and "failed", and the object "shaders". See docs/build.md.
std::string indexText(const Json& index);
std::string reportText(const Json& index, std::span<const BuildItem> failures);

}  // namespace minidxnn::pipeline
