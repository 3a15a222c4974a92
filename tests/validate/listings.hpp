#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "minidxnn/validate.hpp"

namespace minidxnn::test {

using RuleNames = std::set<std::string>;

inline const std::filesystem::path kSourceFolder = MINIDXNN_SOURCE_DIR;
inline const std::filesystem::path kSampleListing = kSourceFolder / "tests/validate/samples/tile.ll";

/// A whole listing around the lines of one function, in the shorthand of docs/linalg-rules.md.
///
/// Lines that start with @, ! or "%struct" go outside the function, and !0 is the shader model: cs_6_10 unless given.
/// $in, $out and $structured are handles, with their type, and $floats is a pointer to the start of @floats, a
/// groupshared [256 x float].
std::string listingOf(std::string_view lines);

std::string replaceAll(const std::string& text, std::string_view from, std::string_view to);

RuleNames rulesOf(const std::vector<ShaderFinding>& findings);
/// The messages of the findings in listingOf(lines).
std::vector<std::string> messagesOf(std::string_view lines);

}  // namespace minidxnn::test
