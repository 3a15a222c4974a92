#pragma once

#include <span>

namespace minidxnn {

/// A source file compiled into the library as text, by minidxnn_embed_sources in cmake/EmbedSources.cmake.
struct EmbeddedSource {
  const char* name;
  const char* text;
};

}  // namespace minidxnn
