#pragma once

// Cuts the text of LLVM 3.7 assembly into statements of tokens.

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace minidxnn::dxil {

/// How deep brackets, and types made of other types, may nest. It bounds every recursion of the reader.
inline constexpr int kMaxNesting = 64;

/// The text is no DXIL listing.
class ListingError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  ListingError(int line, std::string_view cause);
};

struct Token {
  enum class Kind { End, Word, Integer, String, Local, Global, Metadata, Symbol };

  Kind kind = Kind::End;
  /// Without quotes, and without the %, @ or ! before a name.
  std::string_view text;

  bool is(std::string_view wordOrSymbol) const {
    return (kind == Kind::Word || kind == Kind::Symbol) && text == wordOrSymbol;
  }
  bool opens() const {
    return kind == Kind::Symbol && std::string_view("([{<").find(text[0]) != std::string_view::npos;
  }
  bool closes() const {
    return kind == Kind::Symbol && std::string_view(")]}>").find(text[0]) != std::string_view::npos;
  }
  /// An Integer's value, if it fits 64 bits.
  std::int64_t integer() const;
};

/// The tokens of one statement, and a place among them. Their brackets match, except for a function's braces.
class Statement {
 public:
  int line() const { return line_; }
  const std::vector<Token>& tokens() const { return tokens_; }

  Token peek(std::size_t ahead = 0) const { return next_ + ahead < tokens_.size() ? tokens_[next_ + ahead] : Token{}; }
  bool atEnd() const { return next_ >= tokens_.size(); }
  Token take();
  /// Takes the next token if it is this word or symbol.
  bool accept(std::string_view wordOrSymbol);
  void expect(std::string_view wordOrSymbol);
  std::int64_t expectInteger();
  /// Takes the next token and, if that opens a bracket, all up to its closing one.
  void skip();
  /// Whether the next token ends an element of a list.
  bool atListBreak() const { return atEnd() || peek().is(",") || peek().closes(); }

  [[noreturn]] void failExpecting(std::string_view what) const;

 private:
  friend class Lexer;

  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  int line_ = 0;
};

/// Tokens are views of the text. A statement is a line, or the lines of a `switch`.
class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) {}

  /// Reads the next statement into `statement`; false at the end of the text.
  bool read(Statement& statement);

 private:
  Token readToken();
  std::string_view readName();
  std::string_view readQuoted();
  void trackBrackets(const Token& token);

  std::string_view text_;
  std::size_t at_ = 0;
  int line_ = 1;
  /// The brackets that must close the open ones, innermost last.
  std::string unclosed_;
};

}  // namespace minidxnn::dxil
