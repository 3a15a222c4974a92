#pragma once

#include <type_traits>

namespace minidxnn {

template <typename Integer>
constexpr Integer divideUp(Integer value, std::type_identity_t<Integer> divisor) {
  return (value + divisor - 1) / divisor;
}

template <typename Integer>
constexpr Integer roundUp(Integer value, std::type_identity_t<Integer> multiple) {
  return divideUp(value, multiple) * multiple;
}

}  // namespace minidxnn
