#pragma once

// The arithmetic of thread-scope matrices. Shapes and types are arguments, so that one copy serves every instance.
// Products of F16 and F32 are summed in floats, and rounded to the result's type once.

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "minidxnn/cpp/linalg/components.hpp"
#include "minidxnn/cpp/matrix_layout.hpp"

namespace minidxnn::cpp::detail {

inline constexpr int kMaxVectorLength = 1024;
inline constexpr int kMaxThreadK = 128;

/// A loaded thread-scope matrix. Its buffer is read-only, so the components stay where they are.
struct MatrixInBuffer {
  const std::uint8_t* data = nullptr;
  /// From `data` to the end of the buffer.
  std::size_t readableBytes = 0;
  ComponentEnum type = ComponentType::F16;
  Placement placement;

  int rows() const { return placement.linesAreRows ? placement.lines : placement.lineLength; }
  int columns() const { return placement.linesAreRows ? placement.lineLength : placement.lines; }
};

// The float kernels do sums += matrix * input. Both arrays are padded to whole blocks, the input with zeros.

inline void multiplyPortably(const MatrixInBuffer& matrix, const float* input, float* sums) {
  const Placement& at = matrix.placement;
  for (int line = 0; line < at.lines; ++line) {
    for (int first = 0; first < at.lineLength; first += kBlockLength) {
      float block[kBlockLength] = {};
      convertComponents(matrix.type, matrix.data + at.inLine(line, first), ComponentType::F32, block,
                        smaller(at.lineLength - first, kBlockLength));
      if (at.linesAreRows) {
        float sum = 0;
        for (int i = 0; i < kBlockLength; ++i) sum += block[i] * input[first + i];
        sums[line] += sum;
      } else {
        for (int i = 0; i < kBlockLength; ++i) sums[first + i] += block[i] * input[line];
      }
    }
  }
}

#ifdef MINIDXNN_CPP_AVX2
template <ComponentEnum Type>
MINIDXNN_CPP_AVX2 __m256 loadBlock(const std::uint8_t* block) {
  return Type == ComponentType::F16 ? loadEightHalves(block) : _mm256_loadu_ps(reinterpret_cast<const float*>(block));
}

/// Adds each column, times its input, to the sums. Four blocks at a time hide the latency of the additions.
template <ComponentEnum Type>
MINIDXNN_CPP_AVX2 void multiplyByColumns(const MatrixInBuffer& matrix, const float* input, float* sums) {
  const Placement at = matrix.placement;
  int row = 0;
  for (; row + 3 * kBlockLength < at.lineLength; row += 4 * kBlockLength) {
    __m256 sum0 = _mm256_loadu_ps(sums + row);
    __m256 sum1 = _mm256_loadu_ps(sums + row + 8);
    __m256 sum2 = _mm256_loadu_ps(sums + row + 16);
    __m256 sum3 = _mm256_loadu_ps(sums + row + 24);
    const std::uint8_t* top = matrix.data + at.inLine(0, row);
    for (int column = 0; column < at.lines; ++column) {
      const std::uint8_t* block = top + column * at.lineStep;
      const __m256 factor = _mm256_set1_ps(input[column]);
      sum0 = _mm256_fmadd_ps(loadBlock<Type>(block), factor, sum0);
      sum1 = _mm256_fmadd_ps(loadBlock<Type>(block + at.blockStep), factor, sum1);
      sum2 = _mm256_fmadd_ps(loadBlock<Type>(block + 2 * at.blockStep), factor, sum2);
      sum3 = _mm256_fmadd_ps(loadBlock<Type>(block + 3 * at.blockStep), factor, sum3);
    }
    _mm256_storeu_ps(sums + row, sum0);
    _mm256_storeu_ps(sums + row + 8, sum1);
    _mm256_storeu_ps(sums + row + 16, sum2);
    _mm256_storeu_ps(sums + row + 24, sum3);
  }
  for (; row < at.lineLength; row += kBlockLength) {
    __m256 sum = _mm256_loadu_ps(sums + row);
    const std::uint8_t* top = matrix.data + at.inLine(0, row);
    for (int column = 0; column < at.lines; ++column) {
      sum = _mm256_fmadd_ps(loadBlock<Type>(top + column * at.lineStep), _mm256_set1_ps(input[column]), sum);
    }
    _mm256_storeu_ps(sums + row, sum);
  }
}

/// Eight partial sums of a row's dot product. `lastMask` clears what follows the row in its last block, which may be
/// NaN.
template <ComponentEnum Type>
MINIDXNN_CPP_AVX2 inline __m256 rowProducts(const MatrixInBuffer& matrix, int row, const float* input,
                                            __m256 lastMask) {
  const Placement& at = matrix.placement;
  const std::uint8_t* block = matrix.data + at.inLine(smaller(row, at.lines - 1), 0);
  __m256 sum = _mm256_setzero_ps();
  int column = 0;
  for (; column + kBlockLength < at.lineLength; column += kBlockLength, block += at.blockStep) {
    sum = _mm256_fmadd_ps(loadBlock<Type>(block), _mm256_loadu_ps(input + column), sum);
  }
  return _mm256_fmadd_ps(_mm256_and_ps(loadBlock<Type>(block), lastMask), _mm256_loadu_ps(input + column), sum);
}

/// Takes dot products of four rows at a time, which share the horizontal additions.
template <ComponentEnum Type>
MINIDXNN_CPP_AVX2 void multiplyByRows(const MatrixInBuffer& matrix, const float* input, float* sums) {
  const int lastCount = (matrix.placement.lineLength - 1) % kBlockLength + 1;
  const __m256 mask =
      _mm256_castsi256_ps(_mm256_cmpgt_epi32(_mm256_set1_epi32(lastCount), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7)));
  for (int row = 0; row < matrix.placement.lines; row += 4) {
    const __m256 upper =
        _mm256_hadd_ps(rowProducts<Type>(matrix, row, input, mask), rowProducts<Type>(matrix, row + 1, input, mask));
    const __m256 lower = _mm256_hadd_ps(rowProducts<Type>(matrix, row + 2, input, mask),
                                        rowProducts<Type>(matrix, row + 3, input, mask));
    const __m256 halves = _mm256_hadd_ps(upper, lower);
    const __m128 dots = _mm_add_ps(_mm256_castps256_ps128(halves), _mm256_extractf128_ps(halves, 1));
    _mm_storeu_ps(sums + row, _mm_add_ps(_mm_loadu_ps(sums + row), dots));
  }
}
#endif

inline void multiplyFloats(const MatrixInBuffer& matrix, const float* input, float* sums) {
#ifdef MINIDXNN_CPP_AVX2
  // These kernels read whole blocks, so the last one must end inside the buffer.
  const Placement& at = matrix.placement;
  const auto lastBlockEnd = at.inLine(at.lines - 1, wholeBlocks(at.lineLength) - 1) + at.componentBytes;
  if (hasAvx2() && static_cast<std::size_t>(lastBlockEnd) <= matrix.readableBytes) {
    const auto forHalves = at.linesAreRows ? multiplyByRows<ComponentType::F16> : multiplyByColumns<ComponentType::F16>;
    const auto forFloats = at.linesAreRows ? multiplyByRows<ComponentType::F32> : multiplyByColumns<ComponentType::F32>;
    (matrix.type == ComponentType::F16 ? forHalves : forFloats)(matrix, input, sums);
    return;
  }
#endif
  multiplyPortably(matrix, input, sums);
}

/// result += matrix * input.
MINIDXNN_CPP_NOINLINE inline void addProduct(const MatrixInBuffer& matrix, ComponentEnum inputType, const void* input,
                                             ComponentEnum resultType, void* result) {
  const int rows = matrix.rows();
  const int columns = matrix.columns();
  if (fitsFloat(matrix.type) && fitsFloat(inputType) && fitsFloat(resultType)) {
    alignas(32) float factors[kMaxThreadK + kBlockLength];
    alignas(32) float sums[kMaxVectorLength + kBlockLength];
    std::memset(factors + columns, 0, kBlockLength * sizeof(float));
    std::memset(sums + rows, 0, kBlockLength * sizeof(float));
    convertComponents(inputType, input, ComponentType::F32, factors, columns);
    convertComponents(resultType, result, ComponentType::F32, sums, rows);
    multiplyFloats(matrix, factors, sums);
    convertComponents(ComponentType::F32, sums, resultType, result, rows);
    return;
  }
  for (int row = 0; row < rows; ++row) {
    std::uint8_t* total = static_cast<std::uint8_t*>(result) + row * bytesOf(resultType);
    ProductSum sum(matrix.type, inputType, resultType);
    sum.add(readComponent(resultType, total));
    for (int column = 0; column < columns; ++column) {
      sum.add(readComponent(matrix.type, matrix.data + matrix.placement.at(row, column)),
              readComponent(inputType, static_cast<const std::uint8_t*>(input) + column * bytesOf(inputType)));
    }
    writeComponent(resultType, sum.value(), total);
  }
}

/// Some adjacent components of a vector.
struct ComponentRun {
  ComponentEnum type;
  const std::uint8_t* data;
  int count;

  ComponentRun part(int first, int most) const {
    return {type, data + first * bytesOf(type), smaller(count - first, most)};
  }
};

/// The outer product of up to kRunLength rows with one block of columns: a block for each row, last row first.
inline void multiplyStrip(ComponentRun a, ComponentRun b, ComponentEnum type, std::uint8_t* strip) {
  if (fitsFloat(type)) {
    float rows[kRunLength];
    float columns[kBlockLength];
    float products[kRunLength * kBlockLength];
    convertComponents(a.type, a.data, ComponentType::F32, rows, a.count);
    convertComponents(b.type, b.data, ComponentType::F32, columns, b.count);
    for (int i = b.count; i < kBlockLength; ++i) columns[i] = 0;
    for (int row = 0; row < a.count; ++row) {
      float* block = products + (a.count - 1 - row) * kBlockLength;
      for (int i = 0; i < kBlockLength; ++i) block[i] = rows[row] * columns[i];
      for (int i = b.count; i < kBlockLength; ++i) block[i] = 0;  // Even beside an infinite factor.
    }
    convertComponents(ComponentType::F32, products, type, strip, a.count * kBlockLength);
    return;
  }
  std::memset(strip, 0, static_cast<std::size_t>(a.count * kBlockLength) * static_cast<std::size_t>(bytesOf(type)));
  for (int row = 0; row < a.count; ++row) {
    for (int i = 0; i < b.count; ++i) {
      ProductSum product(a.type, b.type, type);
      product.add(readComponent(a.type, a.part(row, 1).data), readComponent(b.type, b.part(i, 1).data));
      writeComponent(type, product.value(), strip + ((a.count - 1 - row) * kBlockLength + i) * bytesOf(type));
    }
  }
}

/// Atomically adds the outer product of `a` and `b`, rounded to `type`, to a matrix in OuterProductOptimal layout.
MINIDXNN_CPP_NOINLINE inline void addOuterProduct(ComponentRun a, ComponentRun b, ComponentEnum type,
                                                  std::uint8_t* matrix) {
  const Placement at(type, a.count, b.count, MatrixLayout::OuterProductOptimal, 0);
  alignas(double) std::uint8_t strip[sizeof(double) * kRunLength * kBlockLength];
  for (int column = 0; column < b.count; column += kBlockLength) {
    for (int row = 0; row < a.count; row += kRunLength) {
      const ComponentRun rows = a.part(row, kRunLength);
      multiplyStrip(rows, b.part(column, kBlockLength), type, strip);
      addComponentsAtomically(type, strip, matrix + at.at(row + rows.count - 1, column), rows.count * kBlockLength);
    }
  }
}

}  // namespace minidxnn::cpp::detail
