#include "texture/name_tokens.hpp"

#include <algorithm>
#include <charconv>

namespace minidxnn {
namespace {

bool isSmall(char c) { return (c >= 'a' && c <= 'z') || static_cast<unsigned char>(c) >= 0x80; }
bool isCapital(char c) { return c >= 'A' && c <= 'Z'; }
bool isDigit(char c) { return c >= '0' && c <= '9'; }

}  // namespace

bool Token::isNumber() const { return isDigit(text.front()); }

int Token::number() const {
  int value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

std::vector<Token> tokensOf(std::string_view name) {
  std::vector<Token> tokens;
  char before = ' ';
  for (std::size_t i = 0; i < name.size(); before = name[i++]) {
    const char c = name[i];
    if (!isSmall(c) && !isCapital(c) && !isDigit(c)) continue;
    const bool continues = isDigit(c) ? isDigit(before) : isCapital(before) || (isSmall(before) && isSmall(c));
    if (!continues) tokens.push_back({.start = i, .glued = !tokens.empty() && tokens.back().end() == i});
    tokens.back().text += isCapital(c) ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return tokens;
}

std::string comparableName(std::string_view name) {
  std::string text;
  for (const Token& token : tokensOf(name)) {
    // "1_12" is not "11_2".
    if (token.isNumber() && !text.empty() && isDigit(text.back())) text += '_';
    text += token.text;
  }
  return text;
}

std::string signedName(std::string_view name) {
  std::string signs;
  for (const Token& token : tokensOf(name)) {
    if (token.isNumber()) signs += token.start > 0 && name[token.start - 1] == '-' ? '-' : ' ';
  }
  return comparableName(name) + signs + std::string(std::ranges::count(name, '+'), '+');
}

bool lists(std::string_view list, const std::string& word) { return list.find(' ' + word + ' ') != list.npos; }

bool hasWordOf(std::string_view name, std::string_view list) {
  const std::vector<Token> tokens = tokensOf(name);
  return std::any_of(tokens.begin(), tokens.end(), [&](const Token& token) { return lists(list, token.text); });
}

}  // namespace minidxnn
