#pragma once

#include <string>
#include <string_view>

#include "minidxnn/portable.hpp"

namespace minidxnn::filtered {

/// The shader that reads any filtered texture, given its parameters in a uniform buffer.
std::string sharedShaderSource(std::string_view name, ShaderLanguage language);

}  // namespace minidxnn::filtered
