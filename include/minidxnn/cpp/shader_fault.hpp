#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>

#include "minidxnn/error.hpp"

// Keeps a loop or a failure path out of the many template instances that call it.
#ifdef _MSC_VER
#define MINIDXNN_CPP_NOINLINE __declspec(noinline)
#else
#define MINIDXNN_CPP_NOINLINE __attribute__((noinline))
#endif

namespace minidxnn::cpp {

/// A shader that runs as C++ did something that a GPU leaves undefined or silently ignores.
class ShaderFault : public Error {
 public:
  using Error::Error;
};

namespace detail {

/// The caller's place in the source, as a default argument. (clang 14 lacks std::source_location.)
struct CallSite {
  const char* file = "";
  int line = 0;

  static constexpr CallSite here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    return {file, line};
  }
};

/// A word or a number in a message.
struct MessagePart {
  const char* text = nullptr;
  std::int64_t number = 0;

  constexpr MessagePart(const char* word) : text(word) {}
  template <typename Integer, typename = std::enable_if_t<std::is_integral_v<Integer> || std::is_enum_v<Integer>>>
  constexpr MessagePart(Integer value) : number(static_cast<std::int64_t>(value)) {}
};

using MessageParts = std::initializer_list<MessagePart>;

/// `pattern`, with a part in place of each "{}".
MINIDXNN_CPP_NOINLINE inline std::string message(std::string_view pattern, MessageParts parts) {
  std::string text;
  for (const MessagePart& part : parts) {
    const std::size_t gap = pattern.find("{}");
    if (gap == std::string_view::npos) break;
    text += pattern.substr(0, gap);
    text += part.text != nullptr ? std::string(part.text) : std::to_string(part.number);
    pattern.remove_prefix(gap + 2);
  }
  return text += pattern;
}

[[noreturn]] MINIDXNN_CPP_NOINLINE inline void fail(const char* pattern, MessageParts parts) {
  throw ShaderFault(message(pattern, parts));
}

}  // namespace detail
}  // namespace minidxnn::cpp
