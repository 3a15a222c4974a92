#pragma once

// Where a matrix's components lie in memory, and the host's side of the optimal layouts: what D3D12's
// GetLinearAlgebraMatrixConversionDestinationInfo and ConvertLinearAlgebraMatrix do for a driver's. This header defines
// no global names, so host code can include it alone.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "minidxnn/cpp/linalg/types.hpp"
#include "minidxnn/cpp/shader_fault.hpp"

namespace minidxnn::cpp {

/// A matrix in memory. The optimal layouts are this fallback's own, as a driver's are its own: never store them in a
/// file. A ...Transpose layout of a matrix is the plain one of its transpose.
struct MatrixFormat {
  dx::linalg::ComponentEnum type = dx::linalg::ComponentType::F16;
  std::uint32_t rows = 0;
  std::uint32_t columns = 0;
  dx::linalg::MatrixLayoutEnum layout = dx::linalg::MatrixLayout::RowMajor;
  /// Bytes from one row (RowMajor) or column (ColMajor) to the next; 0 means no padding. Optimal layouts ignore it.
  std::size_t stride = 0;
};

namespace detail {

inline constexpr int kBlockLength = 8;

constexpr int wholeBlocks(int count) { return (count + kBlockLength - 1) / kBlockLength * kBlockLength; }

/// Every layout is made of lines, which are rows or columns, and each line of blocks of 8 adjacent components.
///
/// A strided layout keeps a line's blocks together. An optimal one pads both dimensions to whole blocks, and keeps the
/// first blocks of all lines together, then the second, and so on, last line first: so no shape makes it equal a
/// strided one. MulOptimal's lines are columns, and OuterProductOptimal's are rows.
struct Placement {
  bool linesAreRows = true;
  int lines = 0;
  int lineLength = 0;
  // The rest are in bytes.
  std::ptrdiff_t componentBytes = 0;
  std::ptrdiff_t firstLine = 0;
  std::ptrdiff_t lineStep = 0;
  std::ptrdiff_t blockStep = 0;
  /// Up to the end of the last component, or of an optimal layout's padding.
  std::size_t extent = 0;

  Placement() = default;
  Placement(ComponentEnum type, int rows, int columns, MatrixLayoutEnum layout, std::size_t stride)
      : linesAreRows(layout == MatrixLayout::RowMajor || layout == MatrixLayout::OuterProductOptimal ||
                     layout == MatrixLayout::MulOptimalTranspose),
        lines(linesAreRows ? rows : columns),
        lineLength(linesAreRows ? columns : rows),
        componentBytes(bytesOf(type)) {
    const std::ptrdiff_t blockBytes = kBlockLength * componentBytes;
    if (isStrided(layout)) {
      lineStep = static_cast<std::ptrdiff_t>(stride);
      blockStep = blockBytes;
      extent = static_cast<std::size_t>((lines - 1) * lineStep + lineLength * componentBytes);
    } else {
      lineStep = -blockBytes;
      blockStep = wholeBlocks(lines) * blockBytes;
      firstLine = blockStep - blockBytes;
      extent = static_cast<std::size_t>(wholeBlocks(lineLength) / kBlockLength * blockStep);
    }
  }

  std::ptrdiff_t inLine(int line, int position) const {
    return firstLine + line * lineStep + position / kBlockLength * blockStep + position % kBlockLength * componentBytes;
  }
  std::ptrdiff_t at(int row, int column) const { return linesAreRows ? inLine(row, column) : inLine(column, row); }
};

inline Placement placementOf(const MatrixFormat& format) {
  constexpr std::uint32_t kMaxSide = 1U << 20;
  if (bytesOf(format.type) == 0 || !isLayout(format.layout)) {
    throw ArgumentError(message("component type {} with layout {} is no LinAlg format", {format.type, format.layout}));
  }
  if (format.rows == 0 || format.columns == 0 || format.rows > kMaxSide || format.columns > kMaxSide) {
    throw ArgumentError(
        message("a matrix is {}x{}, but each side must be from 1 to {}", {format.rows, format.columns, kMaxSide}));
  }
  const std::size_t lineBytes = (format.layout == MatrixLayout::RowMajor ? format.columns : format.rows) *
                                static_cast<std::size_t>(bytesOf(format.type));
  const std::size_t stride = format.stride == 0 ? lineBytes : format.stride;
  if (isStrided(format.layout) && (stride < lineBytes || stride > UINT32_MAX)) {
    throw ArgumentError(message("the stride is {} bytes, but must be from {} to {}", {stride, lineBytes, UINT32_MAX}));
  }
  return {format.type, static_cast<int>(format.rows), static_cast<int>(format.columns), format.layout, stride};
}

}  // namespace detail

/// The bytes that a matrix takes: a stride for each row or column, or an optimal layout's size, a multiple of 16.
/// Throws ArgumentError for an impossible format.
inline std::size_t matrixBytes(const MatrixFormat& format) {
  const detail::Placement placement = detail::placementOf(format);
  return detail::isStrided(format.layout) ? static_cast<std::size_t>(placement.lines * placement.lineStep)
                                          : placement.extent;
}

/// Copies a matrix from one layout to another, and zeroes the padding. The formats must have the same type and shape,
/// and the spans must hold matrixBytes() each and not overlap; otherwise this throws ArgumentError.
inline void convertMatrix(const MatrixFormat& from, std::span<const std::byte> source, const MatrixFormat& to,
                          std::span<std::byte> destination) {
  if (from.type != to.type || from.rows != to.rows || from.columns != to.columns) {
    throw ArgumentError(detail::message(
        "a conversion changes only the layout, but this is from {} {}x{} to {} {}x{}",
        {detail::nameOf(from.type), from.rows, from.columns, detail::nameOf(to.type), to.rows, to.columns}));
  }
  if (source.size() < matrixBytes(from) || destination.size() < matrixBytes(to)) {
    throw ArgumentError(detail::message("the conversion reads {} bytes and writes {}, but was given {} and {}",
                                        {matrixBytes(from), matrixBytes(to), source.size(), destination.size()}));
  }
  const auto sourceAt = reinterpret_cast<std::uintptr_t>(source.data());
  const auto destinationAt = reinterpret_cast<std::uintptr_t>(destination.data());
  if (sourceAt < destinationAt + matrixBytes(to) && destinationAt < sourceAt + matrixBytes(from)) {
    throw ArgumentError("a conversion's source and destination overlap; convert into other memory");
  }

  const detail::Placement in = detail::placementOf(from);
  const detail::Placement out = detail::placementOf(to);
  std::memset(destination.data(), 0, matrixBytes(to));
  for (int row = 0; row < static_cast<int>(from.rows); ++row) {
    for (int column = 0; column < static_cast<int>(from.columns); ++column) {
      std::memcpy(destination.data() + out.at(row, column), source.data() + in.at(row, column),
                  static_cast<std::size_t>(in.componentBytes));
    }
  }
}

}  // namespace minidxnn::cpp
