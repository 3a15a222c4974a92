#include "validate/text.hpp"

#include <algorithm>
#include <cstdint>

namespace minidxnn::dxil {
namespace {

void appendUtf8(std::string& text, std::uint32_t code) {
  constexpr std::uint32_t kLeads[] = {0x00, 0xC0, 0xE0, 0xF0};
  const int following = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>(kLeads[following] | code >> (6 * following));
  for (int i = following - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

std::string fromUtf16(std::string_view bytes, bool bigEndian) {
  const auto unitAt = [&](std::size_t i) -> std::uint32_t {
    if (i + 1 >= bytes.size()) return 0;
    return static_cast<std::uint8_t>(bytes[bigEndian ? i : i + 1]) << 8 |
           static_cast<std::uint8_t>(bytes[bigEndian ? i + 1 : i]);
  };
  std::string text;
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    std::uint32_t code = unitAt(i);
    if ((code & 0xFC00) == 0xD800 && (unitAt(i + 2) & 0xFC00) == 0xDC00) {
      i += 2;
      code = 0x10000 + ((code & 0x3FF) << 10 | (unitAt(i) & 0x3FF));
    }
    appendUtf8(text, code);
  }
  return text;
}

}  // namespace

std::string decodeText(std::string_view bytes) {
  // Without a mark, the first character is ASCII, and so has a zero byte in UTF-16.
  const bool bigEndian = bytes.starts_with("\xFE\xFF") || (bytes.size() > 1 && bytes[0] == 0);
  const bool littleEndian = bytes.starts_with("\xFF\xFE") || (bytes.size() > 1 && bytes[1] == 0);
  std::string text = bigEndian || littleEndian ? fromUtf16(bytes, bigEndian) : std::string(bytes);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  // DOS tools end a file with Ctrl-Z, and DXC's own buffers end with NUL.
  while (!text.empty() && (text.back() == '\x1A' || text.back() == 0)) text.pop_back();
  if (text.find('\n') == std::string::npos) std::replace(text.begin(), text.end(), '\r', '\n');
  return text;
}

}  // namespace minidxnn::dxil
