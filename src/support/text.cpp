#include "support/text.hpp"

#include <utf8.h>

#include <cstdint>
#include <iterator>

namespace minidxnn {
namespace {

std::string fromUtf16(std::string_view bytes, bool bigEndian) {
  std::u16string units;
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    const auto byteAt = [&](bool second) { return static_cast<std::uint8_t>(bytes[second ? i + 1 : i]); };
    units += static_cast<char16_t>(byteAt(!bigEndian) << 8 | byteAt(bigEndian));
  }
  const auto isHalf = [&](std::size_t i, int kind) { return i < units.size() && (units[i] & 0xFC00) == kind; };
  for (std::size_t i = 0; i < units.size(); ++i) {
    if (isHalf(i, 0xD800) && isHalf(i + 1, 0xDC00)) {
      ++i;
    } else if (isHalf(i, 0xD800) || isHalf(i, 0xDC00)) {
      units[i] = u'\uFFFD';
    }
  }
  std::string text;
  utf8::utf16to8(units.begin(), units.end(), std::back_inserter(text));
  return text;
}

}  // namespace

bool isUtf8(std::string_view bytes) { return utf8::is_valid(bytes.begin(), bytes.end()); }

std::string lowerCase(std::string text) {
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return text;
}

std::string nameAsUtf8(std::string_view bytes) {
  if (isUtf8(bytes)) return std::string(bytes);
  std::string name;
  for (const unsigned char byte : bytes) utf8::append(byte, std::back_inserter(name));
  return name;
}

std::string decodeText(std::string_view bytes) {
  // Without a mark, the first character is ASCII, and so has a zero byte in UTF-16.
  const bool bigEndian = bytes.starts_with("\xFE\xFF") || (bytes.size() > 1 && bytes[0] == 0);
  const bool littleEndian = bytes.starts_with("\xFF\xFE") || (bytes.size() > 1 && bytes[1] == 0);
  std::string text;
  if (bigEndian || littleEndian) {
    text = fromUtf16(bytes, bigEndian);
  } else {
    // The space ends a character that was cut short, at which utfcpp 3 would throw.
    const std::string padded = std::string(bytes) + ' ';
    utf8::replace_invalid(padded.begin(), padded.end(), std::back_inserter(text));
    text.pop_back();
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

}  // namespace minidxnn
