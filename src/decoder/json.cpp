#include "decoder/json.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace minidxnn::decoder {
namespace {

/// Each `take` moves past what it names, and says whether that was there.
class JsonScanner {
 public:
  explicit JsonScanner(std::string_view text) : at_(text.data()), end_(text.data() + text.size()) {}

  std::string_view rest() const { return {at_, left()}; }

  void skipSpace() {
    while (at_ < end_ && (*at_ == ' ' || *at_ == '\t' || *at_ == '\n' || *at_ == '\r')) ++at_;
  }

  bool take(char mark) {
    if (at_ == end_ || *at_ != mark) return false;
    ++at_;
    return true;
  }

  /// The characters of a string that stand for themselves, as nearly all do.
  std::string_view takePlainText() {
    const char* start = at_;
    const char* at = start;
    while (at < end_ && *at >= ' ' && *at <= '~' && *at != '"' && *at != '\\') ++at;
    at_ = at;
    return {start, static_cast<std::size_t>(at - start)};
  }

  /// A value, after any space. `depth` more lists or objects may open.
  bool takeValue(int depth) {
    skipSpace();
    if (take('{')) return depth > 0 && takeItems('}', depth - 1);
    if (take('[')) return depth > 0 && takeItems(']', depth - 1);
    return take('"') ? takeRestOfString() : takeWord("true") || takeWord("false") || takeWord("null") || takeNumber();
  }

  /// One character of a string, which is left in `spelling` as UTF-8 until the next call.
  bool takeCharacter(std::string_view& spelling) {
    if (at_ == end_) return false;
    if (take('\\')) return takeEscape(spelling);
    const auto lead = static_cast<std::uint8_t>(*at_);
    const auto ones = static_cast<std::size_t>(std::countl_one(lead));
    const std::size_t length = std::max<std::size_t>(ones, 1);
    if (lead < ' ' || ones == 1 || ones > 4 || length > left()) return false;
    std::uint32_t code = lead & (0x7FU >> ones);
    for (std::size_t i = 1; i < length; ++i) {
      if ((at_[i] & 0xC0) != 0x80) return false;
      code = code << 6 | (at_[i] & 0x3F);
    }
    at_ += length;
    return spell(code, spelling) && spelling.size() == length;
  }

 private:
  std::size_t left() const { return static_cast<std::size_t>(end_ - at_); }

  bool takeWord(const char* word) {
    const char* at = at_;
    for (; *word != '\0'; ++word, ++at) {
      if (at == end_ || *at != *word) return false;
    }
    at_ = at;
    return true;
  }

  bool takeDigits() {
    const char* start = at_;
    while (at_ < end_ && *at_ >= '0' && *at_ <= '9') ++at_;
    return at_ > start;
  }

  bool takeNumber() {
    take('-');
    if (!(take('0') || takeDigits()) || (take('.') && !takeDigits())) return false;
    if (!take('e') && !take('E')) return true;
    if (!take('+')) take('-');
    return takeDigits();
  }

  bool takeRestOfString() {
    for (takePlainText(); !take('"'); takePlainText()) {
      if (std::string_view spelling; !takeCharacter(spelling)) return false;
    }
    return true;
  }

  bool takeItems(char close, int depth) {
    skipSpace();
    if (take(close)) return true;
    do {
      if (close == '}') {
        skipSpace();
        if (!take('"') || !takeRestOfString()) return false;
        skipSpace();
        if (!take(':')) return false;
      }
      if (!takeValue(depth)) return false;
      skipSpace();
    } while (take(','));
    return take(close);
  }

  bool takeHex(std::uint32_t& unit) {
    if (left() < 4 || std::from_chars(at_, at_ + 4, unit, 16).ptr != at_ + 4) return false;
    at_ += 4;
    return true;
  }

  bool takeEscape(std::string_view& spelling) {
    if (!take('u')) {
      constexpr char kMarks[] = "\"\\/bfnrt";
      for (std::size_t index = 0; kMarks[index] != '\0'; ++index) {
        if (take(kMarks[index])) return spell("\"\\/\b\f\n\r\t"[index], spelling);
      }
      return false;
    }
    std::uint32_t code = 0;
    if (!takeHex(code)) return false;
    if (code >> 10 == 0xD800 >> 10) {
      std::uint32_t low = 0;
      if (!takeWord("\\u") || !takeHex(low) || low >> 10 != 0xDC00 >> 10) return false;
      code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
    }
    return spell(code, spelling);
  }

  /// False for a number that is no character.
  bool spell(std::uint32_t code, std::string_view& spelling) {
    if (code > 0x10FFFF || code >> 11 == 0xD800 >> 11) return false;
    const std::size_t length = 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    for (std::size_t i = length - 1; i > 0; --i, code >>= 6) spelt_[i] = static_cast<char>(0x80 | (code & 0x3F));
    spelt_[0] = static_cast<char>(length == 1 ? code : 0xFF00 >> length | code);
    spelling = {spelt_, length};
    return true;
  }

  const char* at_;
  const char* end_;
  char spelt_[4] = {};
};

constexpr int kMaxJsonDepth = 16;

/// The text of the next value; empty if that is not sound.
std::string_view takeJsonValue(JsonScanner& scanner) {
  scanner.skipSpace();
  const char* start = scanner.rest().data();
  if (!scanner.takeValue(kMaxJsonDepth)) return {};
  const std::string_view value(start, scanner.rest().data() - start);
  scanner.skipSpace();
  return value;
}

/// Calls visit(spelling) for each piece of a checked string: some characters, or none.
template <typename Visit>
void forEachPiece(std::string_view quoted, const Visit& visit) {
  JsonScanner scanner({quoted.data() + 1, quoted.size() - 2});
  visit(scanner.takePlainText());
  for (std::string_view spelling; scanner.takeCharacter(spelling); visit(scanner.takePlainText())) visit(spelling);
}

/// strtod follows the locale, and not every library has from_chars for floats.
double valueOfNumber(std::string_view text) {
  double digits = 0;
  double exponent = 0;
  bool fraction = false;
  std::size_t at = text.starts_with('-') ? 1 : 0;
  for (; at < text.size() && text[at] != 'e' && text[at] != 'E'; ++at) {
    if (text[at] == '.') {
      fraction = true;
    } else {
      digits = digits * 10 + (text[at] - '0');
      exponent -= fraction ? 1 : 0;
    }
  }
  if (at < text.size()) {
    std::string_view power = text;
    power.remove_prefix(at + (text[at + 1] == '+' ? 2 : 1));
    exponent += valueOfNumber(power);
  }
  return (text.starts_with('-') ? -digits : digits) / std::pow(10.0, -exponent);
}

}  // namespace

Json Json::parse(std::string_view text, Report& report) {
  JsonScanner scanner(text);
  const std::string_view root = takeJsonValue(scanner);
  const bool sound = report.require(root.starts_with('{') && scanner.rest().empty(),
                                    "it is not a valid JSON object, or is nested too deeply");
  return {sound ? root : "", "", report};
}

bool Json::expect(bool holds, const char* kind) const {
  return report_->require(exists(), "\"%s\" is missing", name_) &&
         report_->require(holds, "\"%s\" must be %s", name_, kind);
}

Json::Cursor Json::elements() const { return {*this, expect(text_.starts_with('['), "a list")}; }
Json::Cursor Json::members() const { return {*this, expect(isObject(), "an object")}; }

bool Json::Cursor::next() {
  if (rest_.size() <= 1) return false;
  rest_.remove_prefix(1);
  JsonScanner scanner(rest_);
  if (keyed_) {
    key_.text_ = takeJsonValue(scanner);
    scanner.take(':');
  }
  value_.text_ = takeJsonValue(scanner);
  rest_ = scanner.rest();
  return value_.exists();
}

Json Json::operator[](const char* name) const {
  Json found({}, name, *report_);
  // Of two members with one name the last counts, as in most readers.
  for (Cursor member = members(); member.next();) {
    if (member.key().is(name)) found.text_ = member.value().text_;
  }
  return found;
}

std::int64_t Json::wholeNumber(std::int64_t lowest, std::int64_t highest) const {
  std::int64_t value = 0;
  const char* end = text_.data() + text_.size();
  const std::from_chars_result read = std::from_chars(text_.data(), end, value);
  const bool sound =
      expect(read.ptr == end && read.ec == std::errc{}, "a whole number within range") &&
      report_->require(value >= lowest && value <= highest, "\"%s\" is %lld, but must be from %lld to %lld", name_,
                       static_cast<long long>(value), static_cast<long long>(lowest), static_cast<long long>(highest));
  return sound ? value : lowest;
}

double Json::number(double lowest, double highest) const {
  if (!expect(exists() && text_.back() >= '0' && text_.back() <= '9', "a number")) return lowest;
  const double value = valueOfNumber(text_);
  const bool sound =
      report_->require(value >= lowest && value <= highest, "\"%s\" must be from %g to %g", name_, lowest, highest);
  return sound ? value : lowest;
}

bool Json::is(std::string_view expected) const {
  if (!text_.starts_with('"')) return false;
  bool same = true;
  forEachPiece(text_, [&](std::string_view spelling) {
    same = same && expected.starts_with(spelling);
    if (same) expected.remove_prefix(spelling.size());
  });
  return same && expected.empty();
}

std::size_t Json::choice(std::span<const char* const> names) const {
  if (!expect(text_.starts_with('"'), "text")) return 0;
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (is(names[index])) return index;
  }
  report_->require(false, "\"%s\" has the unknown value %.*s", name_, std::min(static_cast<int>(text_.size()), 40),
                   text_.data());
  return 0;
}

std::string_view Json::text(Arena& arena) const {
  char* copy = expect(text_.starts_with('"'), "text") ? arena.make<char>(*report_, text_.size()) : nullptr;
  if (copy == nullptr) return "";
  char* end = copy;
  forEachPiece(text_, [&](std::string_view spelling) { end = std::copy(spelling.begin(), spelling.end(), end); });
  return {copy, static_cast<std::size_t>(end - copy)};
}

}  // namespace minidxnn::decoder
