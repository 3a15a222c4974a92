#pragma once

// Turns the arguments of a load, store or accumulation into a place in memory, after checking the rules about them.

#include <cstddef>
#include <cstdint>

#include "minidxnn/cpp/linalg/memory_rules.hpp"
#include "minidxnn/cpp/matrix_layout.hpp"

namespace minidxnn::cpp::detail {

/// The arguments as the shader wrote them.
struct MemoryArguments {
  /// The whole buffer or array.
  const void* memory = nullptr;
  std::size_t memoryBytes = 0;
  std::uint32_t offset = 0;
  std::uint32_t stride = 0;
  MatrixLayoutEnum layout = MatrixLayout::RowMajor;

  Addressing addressing() const {
    return {Known::exactly(offset), Known::exactly(stride), Known::exactly(static_cast<std::uint32_t>(layout))};
  }
  bool operator==(const MemoryArguments&) const = default;
};

struct MatrixPlace {
  /// Writable if the transfer is not a load.
  std::uint8_t* data = nullptr;
  ComponentEnum type = ComponentType::F32;
  Placement placement;
};

constexpr const char* nameOf(Transfer transfer) {
  return transfer == Transfer::Load ? "Load" : transfer == Transfer::Store ? "Store" : "InterlockedAccumulate";
}

inline std::uint8_t* byteAt(const void* memory, std::size_t offset) {
  return static_cast<std::uint8_t*>(const_cast<void*>(memory)) + offset;
}

MINIDXNN_CPP_NOINLINE inline MatrixPlace placeInBuffer(Transfer transfer, const MatrixType& matrix,
                                                       const MemoryArguments& at, CallSite site) {
  ThrowingVerdict verdict(nameOf(transfer), site);
  checkBufferAddressing(verdict, transfer, matrix, at.addressing());
  const Placement placement(matrix.component, matrix.rows, matrix.columns, at.layout, at.stride);
  checkBufferBounds(verdict, at.offset, placement.extent, at.memoryBytes);
  return {byteAt(at.memory, at.offset), matrix.component, placement};
}

MINIDXNN_CPP_NOINLINE inline MatrixPlace placeInArray(Transfer transfer, const MatrixType& matrix, ComponentEnum stored,
                                                      const MemoryArguments& at, CallSite site) {
  ThrowingVerdict verdict(nameOf(transfer), site);
  checkGroupsharedAddressing(verdict, stored, at.addressing());
  checkGroupsharedBounds(verdict, matrix, stored, at.addressing(), {static_cast<std::int64_t>(at.memoryBytes)});
  const auto bytes = static_cast<std::size_t>(bytesOf(stored));
  return {byteAt(at.memory, at.offset * bytes), stored,
          Placement(stored, matrix.rows, matrix.columns, at.layout, at.stride * bytes)};
}

/// For an Align that is given at run time.
inline void requireAlign(std::uint32_t align, int unit, const char* operation, CallSite site) {
  ThrowingVerdict verdict(operation, site);
  checkAlignArgument(verdict, align, unit);
}

MINIDXNN_CPP_NOINLINE inline void requireDefined(bool defined, const char* operation, CallSite site) {
  if (defined) return;
  ThrowingVerdict(operation, site).report(Rule::UndefinedOperand, "a matrix is used before it is given a value");
}

}  // namespace minidxnn::cpp::detail
