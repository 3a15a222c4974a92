#pragma once

#include <span>

#include "backends/shader/compute.hpp"
#include "backends/shader/d3d12/com.hpp"
#include "backends/shader/d3d12/preview.hpp"
#include "model/packed_matrix.hpp"

namespace minidxnn::d3d12 {

/// A driver's conversion of matrices to and from its optimal layouts, on one command list.
class Conversions {
 public:
  Conversions(ID3D12Device& device, ID3D12GraphicsCommandList& list);

  /// Why no matrix of this type can be converted, and the remedy; empty if one can.
  std::string whyNot(DataType type) const;
  /// The bytes that a matrix takes in its optimal layout, a multiple of 16; or 0 if it cannot be converted.
  std::size_t optimalSize(const PackedMatrix& matrix) const;

  /// `from` must be in the state NON_PIXEL_SHADER_RESOURCE, and `to` in UNORDERED_ACCESS. Throws DeviceError if a
  /// matrix breaks a rule, where the driver's behaviour would be undefined.
  void record(ID3D12Resource& from, ID3D12Resource& to, std::span<const compute::MatrixConversion> matrices) const;

 private:
  void requireValid(const compute::MatrixConversion& matrix) const;

  Ref<preview::SizeQuery> sizeQuery_;
  Ref<preview::ConvertCommand> command_;
  std::string whyNone_;
  bool convertsHalves_ = false;
  bool convertsFloats_ = false;
};

inline constexpr std::uint32_t kMatrixAlignment = 128;
inline constexpr std::uint32_t kStrideAlignment = 16;

}  // namespace minidxnn::d3d12
