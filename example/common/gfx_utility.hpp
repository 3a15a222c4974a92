#pragma once

// MiniDXNN's buffer helpers. There the context and the buffer belong to a third-party Direct3D 12 wrapper; here a
// context is whatever knows the optimal layouts, and a buffer is the bytes to upload.

#include <memory>

#include "d3d12_format.hpp"

namespace ex {

struct GfxContext {
  /// Null stands for a driver that cannot convert.
  const minidxnn::MatrixConverter* converter = &minidxnn::MatrixConverter::emulated();
};

using GfxBuffer = std::vector<std::byte>;

/// Packs a network's matrices in the first one's layout, and updates each info. If that is an optimal layout and the
/// context cannot convert, it packs them row-major with `allowFallback`, and otherwise returns null.
template <typename T>
std::shared_ptr<GfxBuffer> packAsD3D12MatrixBuffer(GfxContext context, std::span<D3D12MatrixInfo<T>> infos,
                                                   bool allowFallback = false) {
  MatrixLayout layout = infos.empty() ? MatrixLayout::ROW_MAJOR : infos[0].m_layout;
  if (needsMatrixConversion(layout) && context.converter == nullptr) {
    if (!allowFallback) return nullptr;
    layout = MatrixLayout::ROW_MAJOR;
  }
  auto buffer = std::make_shared<GfxBuffer>();
  for (D3D12MatrixInfo<T>& info : infos) {
    const minidxnn::PackedMatrix matrix = detail::place(info, layout, &info == &infos.back(), context.converter);
    info.m_layout = layout;
    detail::fillResults(info, matrix);
    buffer->resize(buffer->size() + matrix.size);
    detail::pack(info, matrix, std::span(*buffer).last(matrix.size), context.converter);
  }
  return buffer;
}

template <typename T>
std::shared_ptr<GfxBuffer> packAsD3D12VectorBuffer(GfxContext /*context*/, std::span<D3D12VectorInfo<T>> infos) {
  const std::vector<T> packed = packAsD3D12Vector(infos);
  const std::span<const std::byte> bytes = std::as_bytes(std::span(packed));
  return std::make_shared<GfxBuffer>(bytes.begin(), bytes.end());
}

/// The matrices that `infos` describe, with no padding and end to end.
template <typename T>
std::vector<T> unpackD3D12MatrixBuffer(GfxContext context, const GfxBuffer& buffer,
                                       std::span<const D3D12MatrixInfo<std::type_identity_t<T>>> infos) {
  std::vector<T> values;
  std::uint32_t offset = 0;
  for (const D3D12MatrixInfo<T>& info : infos) {
    minidxnn::PackedMatrix matrix = detail::place(info, info.m_layout, &info == &infos.back(), context.converter);
    matrix.offset = offset;
    offset += matrix.size;
    const std::vector<T> dense = detail::unpack(info, matrix, buffer, context.converter);
    values.insert(values.end(), dense.begin(), dense.end());
  }
  return values;
}

}  // namespace ex
