// The driver's optimal layouts as a MatrixConverter: each matrix makes a round trip to the GPU.

#include <fmt/core.h>

#include <vector>

#include "backends/shader/d3d12/conversion.hpp"
#include "backends/shader/d3d12/work_queue.hpp"
#include "minidxnn/d3d12.hpp"

namespace minidxnn::d3d12 {
namespace {

class DriverConverter final : public MatrixConverter {
 public:
  explicit DriverConverter(ID3D12Device& device)
      : device_(queryInterface<ID3D12Device>(device, __uuidof(ID3D12Device))),
        queue_(device),
        conversions_(device, queue_.list()) {}

  bool works() const { return conversions_.whyNot(DataType::Float16).empty(); }

  std::size_t size(const PackedMatrix& matrix) const override {
    if (const std::size_t bytes = conversions_.optimalSize(matrix)) return bytes;
    const std::string reason = conversions_.whyNot(matrix.type);
    throw DeviceError(fmt::format("the driver has no such layout for a {} x {} matrix: {}", matrix.shape.rows,
                                  matrix.shape.columns, reason.empty() ? "use row-major" : reason));
  }

  void toOptimal(const PackedMatrix& matrix, std::span<const std::byte> dense,
                 std::span<std::byte> optimal) const override {
    const PackedMatrix rowMajor = rowMajorOf(matrix);
    std::vector<std::byte> rows(rowMajor.size);
    copyRows(matrix, dense.data(), 0, rows.data(), rowMajor.stride);
    convert({rowMajor, matrix}, rows, optimal);
  }

  void fromOptimal(const PackedMatrix& matrix, std::span<const std::byte> optimal,
                   std::span<std::byte> dense) const override {
    const PackedMatrix rowMajor = rowMajorOf(matrix);
    std::vector<std::byte> rows(rowMajor.size);
    convert({matrix, rowMajor}, optimal, rows);
    copyRows(matrix, rows.data(), rowMajor.stride, dense.data(), 0);
  }

 private:
  void convert(compute::MatrixConversion matrix, std::span<const std::byte> from, std::span<std::byte> to) const {
    matrix.from.offset = matrix.to.offset = 0;
    matrix.from.size = static_cast<std::uint32_t>(from.size());
    matrix.to.size = static_cast<std::uint32_t>(to.size());
    TrackedBuffer source(*device_, from.size());
    TrackedBuffer destination(*device_, to.size());  // A committed buffer starts as zeros, which the padding keeps.
    queue_.upload(from, source, 0);
    queue_.convert(conversions_, source, destination, std::span(&matrix, 1));
    queue_.download(destination, 0, to);
  }

  Ref<ID3D12Device> device_;
  mutable WorkQueue queue_;
  Conversions conversions_;
};

}  // namespace

std::unique_ptr<MatrixConverter> createConverter(ID3D12Device& device) {
  auto converter = std::make_unique<DriverConverter>(device);
  if (!converter->works()) return nullptr;
  return converter;
}

}  // namespace minidxnn::d3d12
