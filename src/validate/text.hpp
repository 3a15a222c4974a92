#pragma once

#include <string>
#include <string_view>

namespace minidxnn::dxil {

/// The text of a file saved as UTF-8 or UTF-16, with or without a byte order mark, and with any system's line ends.
/// Each line of the result ends in LF, perhaps after CR.
std::string decodeText(std::string_view bytes);

}  // namespace minidxnn::dxil
