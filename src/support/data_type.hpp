#pragma once

#include "minidxnn/array.hpp"
#include "minidxnn/error.hpp"

namespace minidxnn {

/// The value that goes with `type`. A new DataType needs a parameter here, so every caller has to say what it gets.
template <typename Value>
Value byType(DataType type, Value float32, Value float16) {
  switch (type) {
    case DataType::Float32: return float32;
    case DataType::Float16: return float16;
  }
  throw ArgumentError("the data type is neither fp32 nor fp16");
}

}  // namespace minidxnn
