#pragma once

// Just enough JSON (RFC 8259) for a file's header, read in place: the text is checked once, and then walked.

#include <cstdint>
#include <span>
#include <string_view>

#include "decoder/arena.hpp"
#include "decoder/report.hpp"

namespace minidxnn::decoder {

/// A value within checked text, or a missing one. A getter that meets the wrong kind or range reports it by the
/// member's name, and returns a harmless value, so a run of them needs one look at the report afterwards.
class Json {
 public:
  class Cursor;

  /// `text` must be one object, in UTF-8, nested at most 16 deep. It and `report` must outlast the result.
  static Json parse(std::string_view text, Report& report);

  bool exists() const { return !text_.empty(); }
  /// An object's member, which may be missing.
  Json operator[](const char* name) const;
  /// The values of a list, or of an object.
  Cursor elements() const;
  Cursor members() const;

  /// `lowest` on failure.
  std::int64_t wholeNumber(std::int64_t lowest, std::int64_t highest) const;
  double number(double lowest, double highest) const;
  /// The place of this text among `names`; 0 on failure.
  std::size_t choice(std::span<const char* const> names) const;
  /// The text without its escapes, followed by a zero.
  std::string_view text(Arena& arena) const;

  /// Whether this is that text. Like the next two, it reports nothing.
  bool is(std::string_view expected) const;
  bool isObject() const { return text_.starts_with('{'); }
  /// The value as the file spells it.
  std::string_view source() const { return text_; }

 private:
  Json(std::string_view text, const char* name, Report& report) : text_(text), name_(name), report_(&report) {}
  bool expect(bool holds, const char* kind) const;

  std::string_view text_;
  const char* name_;
  Report* report_;
};

/// for (Json::Cursor each = list.elements(); each.next();) use(each.value());
class Json::Cursor {
 public:
  bool next();
  const Json& value() const { return value_; }
  /// A member's name.
  const Json& key() const { return key_; }

 private:
  friend class Json;
  Cursor(const Json& parent, bool sound)
      : rest_(sound ? parent.text_ : ""), keyed_(parent.isObject()), key_(parent), value_(parent) {}

  std::string_view rest_;  ///< From the bracket or comma before the next value.
  bool keyed_;
  Json key_;
  Json value_;
};

}  // namespace minidxnn::decoder
