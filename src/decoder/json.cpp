#include "decoder/json.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace minidxnn::decoder {
namespace {

/// Each `take` moves past what it names, and says whether that was there.
class JsonScanner {
 public:
  explicit JsonScanner(std::string_view text) : rest(text) {}

  void skipSpace() {
    while (takeOneOf(" \t\n\r")) {
    }
  }

  bool take(std::string_view word) {
    if (!rest.starts_with(word)) return false;
    rest.remove_prefix(word.size());
    return true;
  }

  /// A value, after any space. `depth` more lists or objects may open.
  bool takeValue(int depth) {
    skipSpace();
    if (take("{")) return depth > 0 && takeItems("}", depth - 1);
    if (take("[")) return depth > 0 && takeItems("]", depth - 1);
    return rest.starts_with('"') ? takeString() : take("true") || take("false") || take("null") || takeNumber();
  }

  /// One character of a string, which is left in `spelling` as UTF-8 until the next call.
  bool takeCharacter(std::string_view& spelling) {
    if (rest.empty()) return false;
    if (take("\\")) return takeEscape(spelling);
    const auto lead = static_cast<std::uint8_t>(rest.front());
    const auto ones = static_cast<std::size_t>(std::countl_one(lead));
    const std::size_t length = std::max<std::size_t>(ones, 1);
    if (lead < ' ' || ones == 1 || ones > 4 || length > rest.size()) return false;
    std::uint32_t code = lead & (0x7FU >> ones);
    for (std::size_t i = 1; i < length; ++i) {
      if ((rest[i] & 0xC0) != 0x80) return false;
      code = code << 6 | (rest[i] & 0x3F);
    }
    rest.remove_prefix(length);
    return spell(code, spelling) && spelling.size() == length;
  }

  std::string_view rest;

 private:
  bool takeOneOf(std::string_view marks) {
    if (rest.empty() || std::find(marks.begin(), marks.end(), rest.front()) == marks.end()) return false;
    rest.remove_prefix(1);
    return true;
  }

  bool takeDigits() {
    const std::size_t before = rest.size();
    while (takeOneOf("0123456789")) {
    }
    return rest.size() < before;
  }

  bool takeNumber() {
    take("-");
    if (!(take("0") || takeDigits()) || (take(".") && !takeDigits())) return false;
    if (!takeOneOf("eE")) return true;
    takeOneOf("+-");
    return takeDigits();
  }

  bool takeString() {
    if (!take("\"")) return false;
    for (std::string_view spelling; !take("\"");) {
      if (!takeCharacter(spelling)) return false;
    }
    return true;
  }

  bool takeItems(std::string_view close, int depth) {
    skipSpace();
    if (take(close)) return true;
    do {
      if (close == "}") {
        skipSpace();
        if (!takeString()) return false;
        skipSpace();
        if (!take(":")) return false;
      }
      if (!takeValue(depth)) return false;
      skipSpace();
    } while (take(","));
    return take(close);
  }

  bool takeHex(std::uint32_t& unit) {
    if (rest.size() < 4 || std::from_chars(rest.data(), rest.data() + 4, unit, 16).ptr != rest.data() + 4) return false;
    rest.remove_prefix(4);
    return true;
  }

  bool takeEscape(std::string_view& spelling) {
    if (!take("u")) {
      constexpr std::string_view kMarks = "\"\\/bfnrt";
      const std::size_t index = rest.empty() ? kMarks.npos : kMarks.find(rest.front());
      return takeOneOf(kMarks) && spell("\"\\/\b\f\n\r\t"[index], spelling);
    }
    std::uint32_t code = 0;
    if (!takeHex(code)) return false;
    if (code >> 10 == 0xD800 >> 10) {
      std::uint32_t low = 0;
      if (!take("\\u") || !takeHex(low) || low >> 10 != 0xDC00 >> 10) return false;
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

  char spelt_[4] = {};
};

constexpr int kMaxJsonDepth = 16;

/// The text of the next value; empty if that is not sound.
std::string_view takeJsonValue(JsonScanner& scanner) {
  scanner.skipSpace();
  const char* start = scanner.rest.data();
  if (!scanner.takeValue(kMaxJsonDepth)) return {};
  const std::string_view value(start, scanner.rest.data() - start);
  scanner.skipSpace();
  return value;
}

/// Calls visit(spelling) for each character of a checked string.
template <typename Visit>
void forEachCharacter(std::string_view quoted, const Visit& visit) {
  JsonScanner scanner({quoted.data() + 1, quoted.size() - 2});
  for (std::string_view spelling; scanner.takeCharacter(spelling);) visit(spelling);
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
  const bool sound = report.require(root.starts_with('{') && scanner.rest.empty(),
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
    scanner.take(":");
  }
  value_.text_ = takeJsonValue(scanner);
  rest_ = scanner.rest;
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
  forEachCharacter(text_, [&](std::string_view spelling) {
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
  forEachCharacter(text_, [&](std::string_view spelling) { end = std::copy(spelling.begin(), spelling.end(), end); });
  return {copy, static_cast<std::size_t>(end - copy)};
}

}  // namespace minidxnn::decoder
