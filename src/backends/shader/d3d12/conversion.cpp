#include "backends/shader/d3d12/conversion.hpp"

#include <fmt/core.h>

#include <vector>

#include "backends/shader/d3d12/support.hpp"
#include "minidxnn/error.hpp"
#include "support/data_type.hpp"
#include "support/rounding.hpp"

namespace minidxnn::d3d12 {
namespace {

preview::Type typeOf(const PackedMatrix& matrix) {
  return byType(matrix.type, preview::Type::Float32, preview::Type::Float16);
}

preview::Destination destinationOf(const PackedMatrix& matrix) {
  return {.size = matrix.size,
          .layout = static_cast<std::uint32_t>(matrix.layout),
          .stride = matrix.stride,
          .rows = static_cast<std::uint32_t>(matrix.shape.rows),
          .columns = static_cast<std::uint32_t>(matrix.shape.columns),
          .type = typeOf(matrix)};
}

}  // namespace

Conversions::Conversions(ID3D12Device& device, ID3D12GraphicsCommandList& list) : whyNone_(whyNoLinAlg(device)) {
  if (!whyNone_.empty()) return;
  sizeQuery_ = queryInterface<preview::SizeQuery>(device, preview::kSizeQueryId);
  command_ = queryInterface<preview::ConvertCommand>(list, preview::kConvertCommandId);
  if (!sizeQuery_ || !command_) {
    whyNone_ = fmt::format("the {} lacks the conversion interface of the Agility SDK's 1.721 preview; use that version",
                           sizeQuery_ ? "command list" : "device");
    return;
  }
  convertsHalves_ = multiplies(device, preview::Type::Float16);
  convertsFloats_ = multiplies(device, preview::Type::Float32);
}

std::string Conversions::whyNot(DataType type) const {
  if (!whyNone_.empty()) return whyNone_;
  if (type == DataType::Float16) return convertsHalves_ ? "" : "the driver has no fp16 products; update it";
  return convertsFloats_ ? "" : "the driver has no fp32 products, so it converts no fp32 matrix; use fp16";
}

std::size_t Conversions::optimalSize(const PackedMatrix& matrix) const {
  if (!whyNot(matrix.type).empty()) return 0;
  preview::Destination destination = destinationOf(matrix);
  destination.size = 0;  // The call has no other way to fail than to leave it so.
  sizeQuery_->call(&destination);
  return roundUp<std::size_t>(destination.size, kStrideAlignment);
}

void Conversions::requireValid(const compute::MatrixConversion& matrix) const {
  const auto need = [&](bool condition, std::string_view rule) {
    if (condition) return;
    throw DeviceError(fmt::format("Direct3D 12 cannot convert a {} x {} matrix: {}", matrix.to.shape.rows,
                                  matrix.to.shape.columns, rule));
  };
  const std::string reason = whyNot(matrix.to.type);
  need(reason.empty(), reason);
  need(matrix.from.type == matrix.to.type, "a conversion cannot change the type");
  need(matrix.to.offset % kMatrixAlignment == 0, "its destination must lie at a multiple of 128 bytes");
  need(matrix.to.size % kStrideAlignment == 0 && matrix.to.stride % kStrideAlignment == 0,
       "its destination's size and stride must be multiples of 16 bytes");
  if (isOptimal(matrix.to.layout)) {
    const std::size_t size = optimalSize(matrix.to);
    need(size != 0, "the driver has no such layout for it");
    need(size <= matrix.to.size, "its destination is smaller than the driver asks");
  }
}

void Conversions::record(ID3D12Resource& from, ID3D12Resource& to,
                         std::span<const compute::MatrixConversion> matrices) const {
  if (matrices.empty()) return;
  std::vector<preview::Conversion> conversions;
  for (const compute::MatrixConversion& matrix : matrices) {
    requireValid(matrix);
    conversions.push_back({.to = destinationOf(matrix.to),
                           .from = {.size = matrix.from.size,
                                    .type = typeOf(matrix.from),
                                    .layout = static_cast<std::uint32_t>(matrix.from.layout),
                                    .stride = matrix.from.stride},
                           .toAddress = to.GetGPUVirtualAddress() + matrix.to.offset,
                           .fromAddress = from.GetGPUVirtualAddress() + matrix.from.offset});
  }
  command_->call(conversions.data(), static_cast<std::uint32_t>(conversions.size()));
}

}  // namespace minidxnn::d3d12
