#pragma once

#include <fmt/core.h>

#include <string_view>

#include "minidxnn/error.hpp"

namespace minidxnn {

/// Throws ArgumentError with the formatted message unless `condition` holds.
template <typename... Arguments>
void require(bool condition, fmt::format_string<Arguments...> message, Arguments&&... arguments) {
  if (!condition) throw ArgumentError(fmt::format(message, std::forward<Arguments>(arguments)...));
}

/// Requires lowest <= value <= highest, which NaN never is.
template <typename Number>
void requireRange(std::string_view what, Number value, std::type_identity_t<Number> lowest,
                  std::type_identity_t<Number> highest) {
  require(value >= lowest && value <= highest, "{} is {}, but must be from {} to {}", what, value, lowest, highest);
}

/// Requires one of an enum's values, which run from 0 to `last`.
template <typename Enum>
void requireEnum(std::string_view what, Enum value, Enum last) {
  requireRange(what, static_cast<int>(value), 0, static_cast<int>(last));
}

}  // namespace minidxnn
