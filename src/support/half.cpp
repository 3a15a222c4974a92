#include "minidxnn/cpp/language/half.hpp"

#include "minidxnn/array.hpp"

namespace minidxnn {

std::uint16_t toHalf(float value) { return cpp::detail::narrowToHalf(value); }

float fromHalf(std::uint16_t bits) { return cpp::detail::widenHalf(bits); }

}  // namespace minidxnn
