#include "minidxnn/cpp/matrix_layout.hpp"
#include "minidxnn/packing.hpp"
#include "support/data_type.hpp"

namespace minidxnn {
namespace {

class EmulatedConverter final : public MatrixConverter {
 public:
  std::size_t size(const PackedMatrix& matrix) const override { return cpp::matrixBytes(optimalFormat(matrix)); }

  void toOptimal(const PackedMatrix& matrix, std::span<const std::byte> dense,
                 std::span<std::byte> optimal) const override {
    cpp::convertMatrix(denseFormat(matrix), dense, optimalFormat(matrix), optimal);
  }

  void fromOptimal(const PackedMatrix& matrix, std::span<const std::byte> optimal,
                   std::span<std::byte> dense) const override {
    cpp::convertMatrix(optimalFormat(matrix), optimal, denseFormat(matrix), dense);
  }

 private:
  static cpp::MatrixFormat denseFormat(const PackedMatrix& matrix) {
    using dx::linalg::ComponentType;
    return {.type = byType(matrix.type, ComponentType::F32, ComponentType::F16),
            .rows = static_cast<std::uint32_t>(matrix.shape.rows),
            .columns = static_cast<std::uint32_t>(matrix.shape.columns)};
  }

  static cpp::MatrixFormat optimalFormat(const PackedMatrix& matrix) {
    cpp::MatrixFormat format = denseFormat(matrix);
    format.layout = matrix.layout == MatrixLayout::MulOptimal ? dx::linalg::MatrixLayout::MulOptimal
                                                              : dx::linalg::MatrixLayout::OuterProductOptimal;
    return format;
  }
};

}  // namespace

const MatrixConverter& MatrixConverter::emulated() {
  static const EmulatedConverter kConverter;
  return kConverter;
}

}  // namespace minidxnn
