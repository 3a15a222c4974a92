#pragma once

// JSON that comes from other people, and JSON that travels with bytes.

#include <optional>

#include "model/json_fields.hpp"
#include "support/digest.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace minidxnn::pipeline {

using Bytes = std::vector<std::byte>;
using ByteView = std::span<const std::byte>;

inline void append(Bytes& bytes, ByteView more) { bytes.insert(bytes.end(), more.begin(), more.end()); }

/// Parses an object, which may have comments. Throws ArgumentError with the line and the cause, and before anything is
/// built if it is too deep or has too many values.
Json parseDocument(std::string_view text, bool refuseRepeatedKeys = false);

/// As Json::dump, but text that is not UTF-8 is no error.
std::string printed(const Json& value, int indent = -1);

/// The member, or null if `object` is no object or has none.
const Json& optionalMember(const Json& object, std::string_view name);

/// The member's value, or `otherwise` if there is none. Throws ArgumentError if it is of another type.
template <typename T>
T fieldOr(const Json& object, const char* name, T otherwise) {
  const Json& value = optionalMember(object, name);
  return value.is_null() ? otherwise : valueAs<T>(value, name);
}

/// A header, and any number of byte strings.
struct Parcel {
  Json header;
  std::vector<Bytes> contents;
};

/// A digest of the rest, one line of JSON with the header and the sizes, and then the contents.
Bytes seal(const Parcel& parcel);
/// Nothing if it is damaged.
std::optional<Parcel> unseal(ByteView bytes);

}  // namespace minidxnn::pipeline
