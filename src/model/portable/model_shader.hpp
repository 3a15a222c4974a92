#pragma once

#include <string>
#include <vector>

#include "minidxnn/portable.hpp"

namespace minidxnn::portable {

struct Shader {
  std::string source;
  std::vector<float> parameters;  ///< What NAME.parameters holds; empty if they are in the source.
};

/// Throws ArgumentError unless every language lets `name` end an identifier, and the options are known ones.
void requirePortable(std::string_view name, const PortableOptions& options);

/// Without the dot.
std::string_view extensionOf(ShaderLanguage language);

/// Throws ArgumentError if a parameter is not finite, or if there are too many for where they are to go.
Shader modelShader(const Model& model, std::string_view name, const PortableOptions& options);

}  // namespace minidxnn::portable
