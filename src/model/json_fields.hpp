#pragma once

// Strict reading of JSON that may be damaged: a missing field, or one of the wrong type or range, is an ArgumentError
// that names it.

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/require.hpp"

namespace minidxnn {

using Json = nlohmann::json;

/// Parses a JSON object. Deep nesting is refused, because copying or printing it would overflow the stack.
inline Json parseJson(std::string_view text) {
  const auto limitDepth = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    require(depth <= 16, "its JSON is nested too deeply");
    return true;
  };
  Json root = Json::parse(text, limitDepth, /*allow_exceptions=*/false);
  // The parser would take a NUL for the end of the text.
  require(root.is_object() && text.find('\0') == std::string_view::npos, "it is not a valid JSON object");
  return root;
}

inline const Json& member(const Json& object, const char* name) {
  require(object.is_object() && object.contains(name), "\"{}\" is missing", name);
  return object[name];
}

/// T is bool, a number, std::string, Json, or a std::vector of one of them.
template <typename T>
T valueAs(const Json& value, const char* name) {
  if constexpr (std::is_same_v<T, Json>) {
    return value;
  } else if constexpr (std::is_same_v<T, bool>) {
    require(value.is_boolean(), "\"{}\" must be true or false", name);
    return value.get<bool>();
  } else if constexpr (std::is_integral_v<T>) {
    const bool fits = value.is_number_unsigned()
                          ? std::in_range<T>(value.get<std::uint64_t>())
                          : value.is_number_integer() && std::in_range<T>(value.get<std::int64_t>());
    require(fits, "\"{}\" must be a whole number within range", name);
    return value.get<T>();
  } else if constexpr (std::is_floating_point_v<T>) {
    require(value.is_number() && std::abs(value.get<double>()) <= std::numeric_limits<T>::max(),
            "\"{}\" must be a finite number", name);
    return value.get<T>();
  } else if constexpr (std::is_same_v<T, std::string>) {
    require(value.is_string(), "\"{}\" must be text", name);
    return value.get<std::string>();
  } else {
    require(value.is_array(), "\"{}\" must be a list", name);
    T list;
    for (const Json& element : value) list.push_back(valueAs<typename T::value_type>(element, name));
    return list;
  }
}

template <typename T>
T field(const Json& object, const char* name) {
  return valueAs<T>(member(object, name), name);
}

/// An enum stored by name. `names` lists them in the enum's order.
template <typename Enum>
Enum enumField(const Json& object, const char* name, std::span<const std::string_view> names) {
  const auto text = field<std::string>(object, name);
  const auto found = std::find(names.begin(), names.end(), text);
  require(found != names.end(), "\"{}\" has the unknown value \"{:.40}\"", name, text);
  return static_cast<Enum>(found - names.begin());
}

}  // namespace minidxnn
