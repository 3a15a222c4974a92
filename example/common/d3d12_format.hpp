#pragma once

// MiniDXNN's host helpers, as a thin layer over minidxnn/packing.hpp. T is float, or any half type that converts to and
// from float.

#include <bit>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "minidxnn/packing.hpp"

namespace ex {

enum class MatrixLayout { ROW_MAJOR, COLUMN_MAJOR, MUL_OPTIMAL, OUTER_PRODUCT_OPTIMAL };

inline constexpr std::size_t MATRIX_ALIGNMENT = 128;
inline constexpr std::size_t MATRIX_VECTOR_STRIDE_ALIGNMENT = 16;
inline constexpr std::size_t VECTOR_ALIGNMENT = 128;

constexpr std::uint32_t toD3D12MatrixLayout(MatrixLayout layout) { return static_cast<std::uint32_t>(layout); }
constexpr std::uint32_t toHlslMatrixLayout(MatrixLayout layout) {
  return layout == MatrixLayout::OUTER_PRODUCT_OPTIMAL ? 4 : static_cast<std::uint32_t>(layout);
}
constexpr bool needsMatrixConversion(MatrixLayout layout) { return layout >= MatrixLayout::MUL_OPTIMAL; }

template <typename T>
constexpr std::uint32_t toD3D12DataType() {
  static_assert(sizeof(T) == 2 || sizeof(T) == 4, "T must be a half or a float");
  return sizeof(T) == 2 ? 7 : 8;
}

template <typename T>
struct D3D12MatrixInfo {
  std::span<const T> m_srcData;  ///< Row by row, with no padding.
  std::size_t m_rowSize = 0;     ///< The number of rows.
  std::size_t m_columnSize = 0;
  std::size_t m_alignment = 0;  ///< 0 becomes the default.
  std::size_t m_vectorStrideAlignment = 0;
  MatrixLayout m_layout = MatrixLayout::ROW_MAJOR;
  // Results.
  std::size_t m_stride = 0;
  std::size_t m_dataSize = 0;
  std::uint32_t m_dataType = 0;
};

template <typename T>
struct D3D12VectorInfo {
  std::span<const T> m_srcData;
  std::size_t m_alignment = 0;  ///< 0 becomes the default.
  // Results.
  std::size_t m_dataSize = 0;
  std::uint32_t m_dataType = 0;
};

/// A layer's parameters as T. The biases of a model without any are zeros.
template <typename T>
class MlpLayer {
 public:
  MlpLayer(const minidxnn::Model& model, int layer) : biases_(model.layerShape(layer).rows, static_cast<T>(0.0F)) {
    for (const float weight : model.weights(layer)) weights_.push_back(static_cast<T>(weight));
    for (std::size_t i = 0; const float bias : model.biases(layer)) biases_[i++] = static_cast<T>(bias);
  }

  std::span<const T> weightData() const { return weights_; }
  std::span<const T> biasData() const { return biases_; }
  std::size_t inputDimension() const { return weights_.size() / biases_.size(); }
  std::size_t outputDimension() const { return biases_.size(); }

 private:
  std::vector<T> weights_;
  std::vector<T> biases_;
};

namespace detail {

inline MatrixLayout withoutConversion(MatrixLayout layout) {
  return needsMatrixConversion(layout) ? MatrixLayout::ROW_MAJOR : layout;
}

template <typename T>
minidxnn::LayerShape shapeOf(const D3D12MatrixInfo<T>& info) {
  return {static_cast<int>(info.m_rowSize), static_cast<int>(info.m_columnSize)};
}

template <typename T>
minidxnn::PackedMatrix place(const D3D12MatrixInfo<T>& info, MatrixLayout layout, bool last = false,
                             const minidxnn::MatrixConverter* converter = nullptr) {
  minidxnn::PackingOptions options{
      .weightType = sizeof(T) == 2 ? minidxnn::DataType::Float16 : minidxnn::DataType::Float32,
      .layout = static_cast<minidxnn::MatrixLayout>(layout),
      .converter = converter};
  if (info.m_alignment != 0) options.matrixAlignment = static_cast<std::uint32_t>(info.m_alignment);
  if (info.m_vectorStrideAlignment != 0) {
    options.strideAlignment = static_cast<std::uint32_t>(info.m_vectorStrideAlignment);
  }
  return minidxnn::placeMatrix(shapeOf(info), last, options);
}

template <typename T>
void fillResults(D3D12MatrixInfo<T>& info, const minidxnn::PackedMatrix& matrix) {
  if (info.m_alignment == 0) info.m_alignment = MATRIX_ALIGNMENT;
  if (info.m_vectorStrideAlignment == 0) info.m_vectorStrideAlignment = MATRIX_VECTOR_STRIDE_ALIGNMENT;
  info.m_stride = matrix.stride;
  info.m_dataSize = matrix.size;
  info.m_dataType = toD3D12DataType<T>();
}

template <typename T>
void pack(const D3D12MatrixInfo<T>& info, const minidxnn::PackedMatrix& matrix, std::span<std::byte> bytes,
          const minidxnn::MatrixConverter* converter = nullptr) {
  const std::vector<float> values(info.m_srcData.begin(), info.m_srcData.end());
  minidxnn::packMatrix(matrix, shapeOf(info), values, bytes, converter);
}

template <typename T>
std::vector<T> unpack(const D3D12MatrixInfo<T>& info, const minidxnn::PackedMatrix& matrix,
                      std::span<const std::byte> bytes, const minidxnn::MatrixConverter* converter = nullptr) {
  std::vector<float> values(info.m_rowSize * info.m_columnSize);
  minidxnn::unpackMatrix(matrix, shapeOf(info), bytes, values, converter);
  return {values.begin(), values.end()};
}

}  // namespace detail

/// Fills the results, taking an optimal layout for row-major. Returns the layout that it used.
template <typename T>
MatrixLayout getD3D12MatrixInfo(D3D12MatrixInfo<T>& info) {
  detail::fillResults(info, detail::place(info, detail::withoutConversion(info.m_layout)));
  return detail::withoutConversion(info.m_layout);
}

template <typename T>
void getD3D12VectorInfo(D3D12VectorInfo<T>& info) {
  if (info.m_alignment == 0) info.m_alignment = VECTOR_ALIGNMENT;
  if (!std::has_single_bit(info.m_alignment) || info.m_alignment < 64) {
    throw minidxnn::ArgumentError("the vector alignment is " + std::to_string(info.m_alignment) +
                                  ", but must be a power of two, and at least 64");
  }
  info.m_dataSize = (info.m_srcData.size_bytes() + info.m_alignment - 1) / info.m_alignment * info.m_alignment;
  info.m_dataType = toD3D12DataType<T>();
}

/// Packs one matrix into a span or vector of any plain type.
template <typename T, typename Bytes>
void convertToD3D12Matrix(const D3D12MatrixInfo<T>& info, Bytes&& bytes) {
  detail::pack(info, detail::place(info, detail::withoutConversion(info.m_layout)),
               std::as_writable_bytes(std::span(bytes)));
}

template <typename T, typename Bytes>
std::vector<T> convertToRowMatrix(const D3D12MatrixInfo<T>& info, const Bytes& packed) {
  return detail::unpack(info, detail::place(info, detail::withoutConversion(info.m_layout)),
                        std::as_bytes(std::span(packed)));
}

/// Fills each info, and returns the matrices end to end.
template <typename T>
std::vector<T> packAsD3D12Matrix(std::span<D3D12MatrixInfo<T>> infos) {
  std::vector<T> packed;
  for (D3D12MatrixInfo<T>& info : infos) {
    getD3D12MatrixInfo(info);
    packed.resize(packed.size() + info.m_dataSize / sizeof(T));
    convertToD3D12Matrix(info, std::span(packed).last(info.m_dataSize / sizeof(T)));
  }
  return packed;
}

template <typename T>
std::vector<T> packAsD3D12Vector(std::span<D3D12VectorInfo<T>> infos) {
  std::vector<T> packed;
  for (D3D12VectorInfo<T>& info : infos) {
    getD3D12VectorInfo(info);
    const std::size_t end = packed.size() + info.m_dataSize / sizeof(T);
    packed.insert(packed.end(), info.m_srcData.begin(), info.m_srcData.end());
    packed.resize(end, static_cast<T>(0.0F));
  }
  return packed;
}

}  // namespace ex
