#pragma once

// The words and numbers that a name is made of.

#include <string>
#include <string_view>
#include <vector>

namespace minidxnn {

/// A run of letters in lower case, or of digits.
struct Token {
  std::string text;
  std::size_t start = 0;
  bool glued = false;    ///< Nothing parts it from the one before.
  bool dropped = false;  ///< It is no part of the material's name.

  std::size_t end() const { return start + text.size(); }
  bool isNumber() const;
  /// 0 for letters.
  int number() const;
};

/// Letters are split also before a capital that follows a small one.
std::vector<Token> tokensOf(std::string_view name);

/// The letters in lower case and the digits, so that "Old Brick" and "old_brick" are equal.
std::string comparableName(std::string_view name);

/// The same with each plus, and each minus before a number, which tell "tile_-1" from "tile_1".
std::string signedName(std::string_view name);

/// Whether `word` is in `list`, which has a space before and after each of its own.
bool lists(std::string_view list, const std::string& word);

/// The same for any word of a name.
bool hasWordOf(std::string_view name, std::string_view list);

}  // namespace minidxnn
