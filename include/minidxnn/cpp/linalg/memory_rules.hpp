#pragma once

// The rules of HLSL proposal 0035 (Linear Algebra Matrix) about loading, storing and accumulating to memory.
// A check of a value that is only partly known reports what is wrong whatever the rest may be.

#include <cstdint>

#include "minidxnn/cpp/linalg/type_rules.hpp"

namespace minidxnn::cpp::detail {

inline constexpr int kMatrixAlignment = 128;
inline constexpr int kAccumulateAlignment = 64;
inline constexpr int kStrideAlignment = 16;

/// What is known of a 32-bit unsigned operand: by default, nothing.
struct Known {
  std::uint32_t least = 0;
  /// The lowest `bits` bits are those of `low`, whose others are 0.
  int bits = 0;
  std::uint32_t low = 0;

  static constexpr Known exactly(std::uint32_t value) { return {value, 32, value}; }
  constexpr bool exact() const { return bits == 32; }
  bool operator==(const Known&) const = default;
};

/// Where a matrix lies. The offset and the stride count bytes in a buffer, and components in a groupshared array.
struct Addressing {
  Known offset;
  Known stride;
  Known layout;

  constexpr MatrixLayoutEnum exactLayout() const { return static_cast<MatrixLayoutEnum>(layout.low); }
};

enum class Transfer { Load, Store, Accumulate };
enum class BufferKind { Unknown, ReadOnly, Writable, Other };

/// A groupshared array, and the byte of it that the operation's pointer names.
struct ArrayExtent {
  std::int64_t bytes = 0;
  std::int64_t leastStart = 0;
  bool exactStart = true;
};

/// `count` units of `unitBytes` are a multiple of `alignment` bytes. Both are powers of two.
constexpr void checkAligned(Verdict& verdict, Rule rule, const char* role, Known count, int unitBytes, int alignment) {
  const std::int64_t bytes = std::int64_t{count.low} * unitBytes;
  const std::int64_t knownModulus = std::int64_t{unitBytes} << count.bits;
  const std::int64_t modulus = knownModulus < alignment ? knownModulus : alignment;
  if (bytes % modulus == 0) return;
  if (count.exact()) {
    verdict.report(rule, "{} is {} bytes, which is not a multiple of {}", {role, bytes, alignment});
  } else {
    verdict.report(rule, "{} is always {} bytes past a multiple of {}, so never a multiple of {}",
                   {role, bytes % modulus, modulus, alignment});
  }
}

constexpr void checkAlignArgument(Verdict& verdict, std::uint32_t align, int unit) {
  if (align != 0 && align % static_cast<std::uint32_t>(unit) == 0) return;
  verdict.report(Rule::AlignArgument, "Align is {}, but must be a positive multiple of {}", {align, unit});
}

constexpr void checkStridedLayout(Verdict& verdict, MatrixLayoutEnum layout) {
  if (isStrided(layout)) return;
  verdict.report(Rule::Layout, "the layout is {} ({}), but must be RowMajor or ColMajor", {nameOf(layout), layout});
}

constexpr void checkWritable(Verdict& verdict, BufferKind buffer) {
  if (buffer == BufferKind::Writable || buffer == BufferKind::Unknown) return;
  verdict.report(Rule::BufferKind, "the resource must be an RWByteAddressBuffer");
}

constexpr void checkBufferTypes(Verdict& verdict, Transfer transfer, MatrixType matrix, BufferKind buffer) {
  if (transfer == Transfer::Store) checkCooperative(verdict, "the matrix", matrix);
  if (transfer == Transfer::Accumulate) checkUse(verdict, "the matrix", matrix, MatrixUse::Accumulator);
  if (transfer != Transfer::Load) {
    checkWritable(verdict, buffer);
  } else if (matrix.scope == MatrixScope::Thread && (buffer == BufferKind::Writable || buffer == BufferKind::Other)) {
    verdict.report(Rule::BufferKind, "a matrix of Thread scope must be loaded from a ByteAddressBuffer");
  } else if (buffer == BufferKind::Other) {
    verdict.report(Rule::BufferKind, "the resource must be a ByteAddressBuffer or an RWByteAddressBuffer");
  }
}

constexpr void checkBufferLayout(Verdict& verdict, Transfer transfer, MatrixType matrix, MatrixLayoutEnum layout) {
  if (matrix.scope != MatrixScope::Thread || transfer == Transfer::Store) {
    checkStridedLayout(verdict, layout);
  } else if (transfer == Transfer::Accumulate && layout != MatrixLayout::OuterProductOptimal) {
    verdict.report(Rule::Layout, "the layout is {} ({}), but Thread scope accumulates to OuterProductOptimal",
                   {nameOf(layout), layout});
  } else if (!isLayout(layout)) {
    verdict.report(Rule::Layout, "the layout is {}, but layouts are numbered 0 to 5", {layout});
  }
}

/// The buffer's own address is taken to be aligned.
constexpr void checkBufferAddressing(Verdict& verdict, Transfer transfer, MatrixType matrix, const Addressing& at) {
  checkAligned(verdict, Rule::OffsetAlignment, "the offset", at.offset, 1,
               transfer == Transfer::Accumulate ? kAccumulateAlignment : kMatrixAlignment);
  if (at.layout.exact()) checkBufferLayout(verdict, transfer, matrix, at.exactLayout());
  if (!at.layout.exact() || isStrided(at.exactLayout())) {
    checkAligned(verdict, Rule::StrideAlignment, "the stride", at.stride, 1, kStrideAlignment);
  } else if (at.stride.least != 0) {
    verdict.report(Rule::OptimalStride, "the stride is {}{}, but must be 0 with layout {}",
                   {at.stride.exact() ? "" : "at least ", at.stride.least, nameOf(at.exactLayout())});
  }
}

constexpr void checkVectorOffset(Verdict& verdict, Known offset) {
  checkAligned(verdict, Rule::OffsetAlignment, "the offset", offset, 1, kAccumulateAlignment);
}

constexpr void checkBufferBounds(Verdict& verdict, std::uint64_t offset, std::uint64_t bytes,
                                 std::uint64_t bufferBytes) {
  if (offset + bytes <= bufferBytes) return;
  verdict.report(Rule::BufferBounds, "{} bytes at offset {} reach byte {} of a {}-byte buffer",
                 {bytes, offset, offset + bytes, bufferBytes});
}

constexpr void checkArrayHolds(Verdict& verdict, Scalar array, ComponentEnum type) {
  if (array == Scalar::I32 || bytesOf(type) == 0 || (!isPacked(type) && array == infoOf(type).scalar)) return;
  verdict.report(Rule::GroupsharedType, "an array of {} cannot hold {}; it must be of that type, or of i32",
                 {nameOf(array), nameOf(type)});
}

/// `stored` is the type of the components in the array: the matrix's own, unless it is accumulated as another.
constexpr void checkGroupsharedTypes(Verdict& verdict, Transfer transfer, MatrixType matrix, Scalar array,
                                     ComponentEnum stored) {
  checkCooperative(verdict, "the matrix", matrix);
  if (transfer == Transfer::Accumulate) checkUse(verdict, "the matrix", matrix, MatrixUse::Accumulator);
  checkArrayHolds(verdict, array, matrix.component);
  if (stored != matrix.component && checkComponentType(verdict, "the target", stored)) {
    checkArrayHolds(verdict, array, stored);
  }
}

constexpr void checkGroupsharedAddressing(Verdict& verdict, ComponentEnum stored, const Addressing& at) {
  if (at.layout.exact()) checkStridedLayout(verdict, at.exactLayout());
  if (bytesOf(stored) == 0) return;
  checkAligned(verdict, Rule::OffsetAlignment, "the offset", at.offset, bytesOf(stored), kMatrixAlignment);
  checkAligned(verdict, Rule::StrideAlignment, "the stride", at.stride, bytesOf(stored), kStrideAlignment);
}

/// How many components lie from a matrix's first to its last. The last row or column needs no padding.
constexpr std::int64_t componentsSpanned(int lines, int lineLength, std::uint32_t stride) {
  constexpr std::int64_t kBeyondAnyArray = std::int64_t{1} << 56;  // Keeps the sums of bytes from overflowing.
  const std::int64_t lastLine = std::int64_t{lines - 1} * stride;
  return (lastLine < kBeyondAnyArray ? lastLine : kBeyondAnyArray) + lineLength;
}

constexpr void checkGroupsharedBounds(Verdict& verdict, MatrixType matrix, ComponentEnum stored, const Addressing& at,
                                      ArrayExtent array) {
  if (bytesOf(stored) == 0 || (at.layout.exact() && !isStrided(at.exactLayout()))) return;
  const std::int64_t byRows = componentsSpanned(matrix.rows, matrix.columns, at.stride.least);
  const std::int64_t byColumns = componentsSpanned(matrix.columns, matrix.rows, at.stride.least);
  const bool rowMajor = at.layout.exact() ? at.exactLayout() == MatrixLayout::RowMajor : byRows < byColumns;

  const std::int64_t start = array.leastStart + std::int64_t{at.offset.least} * bytesOf(stored);
  const std::int64_t end = start + (rowMajor ? byRows : byColumns) * bytesOf(stored);
  const bool exactStart = array.exactStart && at.offset.exact();
  if (exactStart && start < 0) {
    verdict.report(Rule::GroupsharedBounds, "starts {} bytes before a {}-byte array", {-start, array.bytes});
  } else if (end > array.bytes) {
    const bool exact = exactStart && at.stride.exact() && at.layout.exact();
    verdict.report(Rule::GroupsharedBounds, "reaches {}byte {} of a {}-byte array",
                   {exact ? "" : "at least ", end, array.bytes});
  }
}

}  // namespace minidxnn::cpp::detail
