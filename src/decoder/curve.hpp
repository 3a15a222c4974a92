#pragma once

// The curve on which a float channel is learnt and measured: linear below its knee, and logarithmic above. A knee of 0
// means none.

#include <cmath>

namespace minidxnn::decoder {

template <typename Number>
Number onCurve(Number value, float knee) {
  return knee > 0 ? static_cast<Number>(std::asinh(static_cast<double>(value) / knee)) : value;
}

template <typename Number>
Number offCurve(Number y, float knee) {
  return knee > 0 ? knee * std::sinh(y) : y;
}

}  // namespace minidxnn::decoder
