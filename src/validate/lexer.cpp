#include "validate/lexer.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace minidxnn::dxil {
namespace {

constexpr std::size_t kMaxIntegerLength = 20;

bool isDigit(char c) { return c >= '0' && c <= '9'; }

bool isNameCharacter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || isDigit(c) || c == '.' || c == '_' || c == '-' ||
         c == '$' || c == '\\' || c == '+' || c == '#';
}

bool isInteger(std::string_view word) {
  if (word.starts_with('-')) word.remove_prefix(1);
  return !word.empty() && std::all_of(word.begin(), word.end(), isDigit);
}

/// A short, printable form of a token for a message.
std::string quote(const Token& token) {
  if (token.kind == Token::Kind::End) return "the end of the line";
  std::string text(token.text.substr(0, 40));
  std::replace_if(
      text.begin(), text.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
  return "'" + text + "'";
}

}  // namespace

ListingError::ListingError(int line, std::string_view cause)
    : std::runtime_error(fmt::format("line {}: {}", line, cause)) {}

std::int64_t Token::integer() const {
  std::uint64_t value = 0;
  for (const char c : text.substr(0, kMaxIntegerLength)) {
    if (isDigit(c)) value = value * 10 + static_cast<std::uint64_t>(c - '0');
  }
  return static_cast<std::int64_t>(text.starts_with('-') ? 0 - value : value);
}

Token Statement::take() {
  if (atEnd()) failExpecting("more");
  return tokens_[next_++];
}

bool Statement::accept(std::string_view wordOrSymbol) {
  if (!peek().is(wordOrSymbol)) return false;
  ++next_;
  return true;
}

void Statement::expect(std::string_view wordOrSymbol) {
  if (!accept(wordOrSymbol)) failExpecting(fmt::format("'{}'", wordOrSymbol));
}

std::int64_t Statement::expectInteger() {
  if (peek().kind != Token::Kind::Integer) failExpecting("an integer");
  return take().integer();
}

void Statement::skip() {
  int depth = 0;
  do {
    const Token token = take();
    depth += static_cast<int>(token.opens()) - static_cast<int>(token.closes());
  } while (depth > 0);
}

void Statement::failExpecting(std::string_view what) const {
  throw ListingError(line_, fmt::format("expected {}, but found {}", what, quote(peek())));
}

bool Lexer::read(Statement& statement) {
  std::vector<Token>& tokens = statement.tokens_;
  tokens.clear();
  statement.next_ = 0;
  while (at_ < text_.size()) {
    const char c = text_[at_];
    if (c == '\n') {
      if (!tokens.empty() && (unclosed_.empty() || !tokens[0].is("switch"))) break;
      ++at_;
      ++line_;
    } else if (c == ' ' || c == '\t' || c == '\r') {
      ++at_;
    } else if (c == ';') {
      at_ = std::min(text_.find('\n', at_), text_.size());
    } else {
      if (tokens.empty()) statement.line_ = line_;
      tokens.push_back(readToken());
      const bool endsFunction = tokens.size() == 1 && tokens[0].is("}");
      if (!endsFunction) trackBrackets(tokens.back());
    }
  }
  if (unclosed_ == "}" && tokens[0].is("define") && tokens.back().is("{")) unclosed_.clear();
  if (!unclosed_.empty()) throw ListingError(statement.line_, fmt::format("a '{}' is missing", unclosed_.back()));
  return !tokens.empty();
}

Token Lexer::readToken() {
  const char c = text_[at_];
  if (c == '"') return {Token::Kind::String, readQuoted()};
  if (isNameCharacter(c)) {
    const std::string_view word = readName();
    return {isInteger(word) ? Token::Kind::Integer : Token::Kind::Word, word};
  }
  // Bytes that are no text have been replaced by now, so naming this one could mislead.
  if ((c & 0x80) != 0) throw ListingError(line_, "only ASCII can stand here");
  if (c <= ' ' || c > '~') {
    throw ListingError(line_, fmt::format("byte 0x{:02X} cannot stand here", static_cast<std::uint8_t>(c)));
  }
  const char following = ++at_ < text_.size() ? text_[at_] : '\n';
  if (c == '%' || c == '@') {
    return {c == '%' ? Token::Kind::Local : Token::Kind::Global, following == '"' ? readQuoted() : readName()};
  }
  if (c == '!' && isNameCharacter(following)) return {Token::Kind::Metadata, readName()};
  return {Token::Kind::Symbol, text_.substr(at_ - 1, 1)};
}

std::string_view Lexer::readName() {
  const std::size_t start = at_;
  while (at_ < text_.size() && isNameCharacter(text_[at_])) ++at_;
  return text_.substr(start, at_ - start);
}

std::string_view Lexer::readQuoted() {
  const std::size_t start = at_ + 1;
  const std::size_t end = text_.find_first_of("\"\n", start);
  if (end == std::string_view::npos || text_[end] != '"') throw ListingError(line_, "a string has no closing quote");
  at_ = end + 1;
  return text_.substr(start, end - start);
}

void Lexer::trackBrackets(const Token& token) {
  if (token.opens()) {
    if (unclosed_.size() == kMaxNesting) {
      throw ListingError(line_, fmt::format("brackets nest more than {} deep", kMaxNesting));
    }
    unclosed_ += ")]}>"[std::string_view("([{<").find(token.text[0])];
  } else if (token.closes()) {
    if (!unclosed_.ends_with(token.text[0])) throw ListingError(line_, fmt::format("'{}' closes nothing", token.text));
    unclosed_.pop_back();
  }
}

}  // namespace minidxnn::dxil
