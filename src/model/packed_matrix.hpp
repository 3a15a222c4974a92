#pragma once

// What packing and the drivers' conversions to their optimal layouts share.

#include <algorithm>
#include <cstring>

#include "minidxnn/packing.hpp"

namespace minidxnn {

inline bool isOptimal(MatrixLayout layout) {
  return layout == MatrixLayout::MulOptimal || layout == MatrixLayout::OuterProductOptimal;
}

/// The same shape and type, row-major at offset 0.
inline PackedMatrix rowMajorOf(const PackedMatrix& matrix) {
  return placeMatrix(matrix.shape, false, {.weightType = matrix.type});
}

/// Copies the matrix's rows between two strides; a stride of 0 means that the rows have no padding.
inline void copyRows(const PackedMatrix& matrix, const std::byte* from, std::size_t fromStride, std::byte* to,
                     std::size_t toStride) {
  const std::size_t bytes = matrix.shape.columns * sizeOf(matrix.type);
  for (int row = 0; row < matrix.shape.rows; ++row) {
    std::memcpy(to + row * std::max(toStride, bytes), from + row * std::max(fromStride, bytes), bytes);
  }
}

}  // namespace minidxnn
