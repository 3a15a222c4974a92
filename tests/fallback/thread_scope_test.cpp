#include <algorithm>
#include <span>
#include <vector>

#include "minidxnn/cpp/hlsl_compat.hpp"
#include "minidxnn/cpp/matrix_layout.hpp"
#include "support/test_support.hpp"

namespace {

using namespace dx::linalg;
using minidxnn::ArgumentError;
using minidxnn::cpp::convertMatrix;
using minidxnn::cpp::matrixBytes;
using minidxnn::cpp::MatrixFormat;
using minidxnn::cpp::ShaderFault;
using testing::ElementsAre;
namespace detail = minidxnn::cpp::detail;

using Bytes = std::vector<std::byte>;

template <ComponentEnum Type, int M, int K>
using ThreadMatrix = Matrix<Type, M, K, MatrixUse::A, MatrixScope::Thread>;

// Small integers, which every signed component type holds and sums exactly.
int weightAt(int row, int column) { return (row * 3 + column * column + row * column) % 7 - 3; }
int inputAt(int column) { return column % 5 - 2; }

Bytes converted(const MatrixFormat& from, const Bytes& source, const MatrixFormat& to) {
  Bytes result(matrixBytes(to));
  convertMatrix(from, source, to, result);
  return result;
}

Bytes weightsIn(const MatrixFormat& format) {
  const MatrixFormat dense{format.type, format.rows, format.columns};
  Bytes bytes(matrixBytes(dense));
  for (uint i = 0; i < format.rows * format.columns; ++i) {
    detail::writeComponent(format.type, {double(weightAt(int(i / format.columns), int(i % format.columns)))},
                           &bytes[i * detail::bytesOf(format.type)]);
  }
  return converted(dense, bytes, format);
}

TEST(MatrixLayouts, StridedOnesAreAsTheProposalSays) {
  const std::vector<uint8_t> dense = {1, 2, 3, 4, 5, 6};
  std::vector<uint8_t> columns(12, 9);
  convertMatrix({ComponentType::U8, 2, 3}, std::as_bytes(std::span(dense)),
                {ComponentType::U8, 2, 3, MatrixLayout::ColMajor, 4}, std::as_writable_bytes(std::span(columns)));
  EXPECT_THAT(columns, ElementsAre(1, 4, 0, 0, 2, 5, 0, 0, 3, 6, 0, 0));
}

TEST(MatrixLayouts, OptimalOnesRoundTripAndNeverEqualAStridedOne) {
  for (const uint rows : {1, 2, 8, 17, 64}) {
    for (const uint columns : {1, 4, 8, 9, 64}) {
      const MatrixFormat dense{ComponentType::F16, rows, columns};
      for (const auto layout : {MatrixLayout::MulOptimal, MatrixLayout::OuterProductOptimal}) {
        const MatrixFormat optimal{ComponentType::F16, rows, columns, layout};
        const Bytes bytes = weightsIn(optimal);
        EXPECT_EQ(bytes.size() % 16, 0U);
        EXPECT_TRUE(converted(optimal, bytes, dense) == weightsIn(dense));
        for (const auto strided : {MatrixLayout::RowMajor, MatrixLayout::ColMajor}) {
          Bytes other = weightsIn({ComponentType::F16, rows, columns, strided});
          EXPECT_FALSE(std::equal(other.begin(), other.end(), bytes.begin())) << rows << "x" << columns;
        }
      }
    }
  }
}

TEST(MatrixLayouts, ConversionRefusesWhatItCannotDo) {
  const MatrixFormat format{ComponentType::F32, 4, 4};
  Bytes bytes(64);
  EXPECT_THROWS_WITH(converted(format, Bytes(63), format), ArgumentError, "reads 64 bytes and writes 64");
  EXPECT_THROWS_WITH(converted(format, bytes, {ComponentType::F16, 4, 4}), ArgumentError, "F32 4x4 to F16 4x4");
  EXPECT_THROWS_WITH(convertMatrix(format, bytes, format, bytes), ArgumentError, "overlap");
  EXPECT_THROWS_WITH(matrixBytes({ComponentType::F32, 0, 4}), ArgumentError, "0x4");
  EXPECT_THROWS_WITH(matrixBytes({ComponentType::F32, 4, 8, MatrixLayout::RowMajor, 16}), ArgumentError, "from 32");
}

/// `spare` bytes of NaN follow the last component. Without any, the SIMD kernels must stand aside.
void expectProduct(ComponentEnum type, int rows, int columns, MatrixLayoutEnum layout, size_t spare) {
  const int lineLength = layout == MatrixLayout::RowMajor ? columns : rows;
  const uint stride = detail::isStrided(layout) ? (lineLength * detail::bytesOf(type) + 15) / 16 * 16 : 0;
  Bytes bytes = weightsIn({type, uint(rows), uint(columns), layout, stride});
  bytes.resize(detail::Placement(type, rows, columns, layout, stride).extent);
  bytes.resize(bytes.size() + spare, std::byte{0xFF});
  bytes.shrink_to_fit();

  std::vector<float> input(columns);
  std::vector<float> expected(rows, 10);
  for (int column = 0; column < columns; ++column) {
    input[column] = float(inputAt(column));
    for (int row = 0; row < rows; ++row) expected[row] += float(weightAt(row, column) * inputAt(column));
  }
  std::vector<float> result(rows, 10);
  detail::addProduct(detail::loadForThread({type, rows, columns}, {bytes.data(), bytes.size(), 0, stride, layout}, {}),
                     ComponentType::F32, input.data(), ComponentType::F32, result.data());
  ASSERT_EQ(result, expected) << detail::nameOf(type) << " " << rows << "x" << columns << " " << detail::nameOf(layout);
}

TEST(ThreadMatrix, MultipliesExactlyInEveryLayoutTypeAndAwkwardShape) {
  for (const auto type : {ComponentType::F16, ComponentType::F32, ComponentType::I8, ComponentType::F8_E4M3FN}) {
    for (const int rows : {1, 2, 8, 17, 25, 64, 160}) {
      for (const int columns : {4, 6, 8, 17, 128}) {
        for (int layout = 0; layout < 6; ++layout) {
          for (const size_t spare : {0, 32}) expectProduct(type, rows, columns, MatrixLayoutEnum(layout), spare);
        }
      }
    }
  }
}

TEST(ThreadMatrix, TransposeLayoutReadsTheSameBytesAsTheTranspose) {
  const Bytes bytes = weightsIn({ComponentType::F16, 9, 20, MatrixLayout::MulOptimal});
  vector<half, 9> thirdRow;
  thirdRow[2] = 1;
  const auto transposed =
      ThreadMatrix<ComponentType::F16, 20, 9>::Load<MatrixLayout::MulOptimalTranspose>(ByteAddressBuffer(bytes), 0, 0);
  const vector<half, 20> row = Multiply<half>(transposed, thirdRow);
  for (int column = 0; column < 20; ++column) EXPECT_EQ(row[column], weightAt(2, column));
}

TEST(ThreadMatrix, TakesPackedInputsAndBiasesOfAnyType) {
  std::vector<int8_t> bytes(132);
  std::copy_n(std::begin({1, 2, 3, 4, -100}), 5, &bytes[0]);
  std::fill_n(&bytes[16], 5, 127);
  bytes[128] = -7;
  const ByteAddressBuffer buffer = bytes;
  const auto matrix = ThreadMatrix<ComponentType::I8, 2, 5>::Load<MatrixLayout::RowMajor>(buffer, 0, 16);
  const auto input = Convert<ComponentType::U8, ComponentType::F32>(vector<float, 5>(1, 1, 1, 1, 300));
  EXPECT_THAT(Multiply<int>(matrix, input).data, ElementsAre(10 - 25500, 127 * 259));
  EXPECT_THAT(MultiplyAdd<int>(matrix, input, float2(0.5, 1.5)).data, ElementsAre(10 - 25500, 127 * 259 + 2));
  EXPECT_THAT(MultiplyAdd<int16_t>(matrix, input, VectorRef<ComponentType::I8, 2>{buffer, 128}).data,
              ElementsAre(3 - 25500, 32767));
  EXPECT_THROWS_WITH(MultiplyAdd<int>(matrix, input, VectorRef<ComponentType::I32, 2>{buffer, 128}), ShaderFault,
                     "reach byte 136 of a 132-byte buffer [buffer-bounds]");
}

template <ComponentEnum Type, typename T>
void expectOuterProductsAddUp() {
  constexpr int kRows = 70;
  constexpr int kColumns = 11;
  const MatrixFormat format{Type, kRows, kColumns, MatrixLayout::OuterProductOptimal};
  Bytes bytes = weightsIn(format);
  vector<T, kRows> a;
  vector<T, kColumns> b;
  for (int row = 0; row < kRows; ++row) a[row] = row - 30;
  for (int column = 0; column < kColumns; ++column) b[column] = inputAt(column);
  const auto product = OuterProduct<Type>(a, b);
  product.InterlockedAccumulate(RWByteAddressBuffer(bytes), 0);
  product.InterlockedAccumulate(RWByteAddressBuffer(bytes), 0);

  const Bytes dense = converted(format, bytes, {Type, kRows, kColumns});
  for (int i = 0; i < kRows * kColumns; ++i) {
    const int row = i / kColumns;
    const int column = i % kColumns;
    ASSERT_EQ(ByteAddressBuffer(dense).Load<T>(i * sizeof(T)),
              weightAt(row, column) + 2 * (row - 30) * inputAt(column));
  }
}

TEST(ThreadMatrix, OuterProductsAddUpInTheOptimalLayout) {
  expectOuterProductsAddUp<ComponentType::F16, half>();
  expectOuterProductsAddUp<ComponentType::F32, float>();
  expectOuterProductsAddUp<ComponentType::I32, int>();
}

TEST(ThreadVector, AddsUpWithItsArgumentsInEitherOrder) {
  Bytes bytes(128);
  const RWByteAddressBuffer sums = bytes;
  InterlockedAccumulate(sums, 64, float2(1, 2));
  InterlockedAccumulate(float2(10, 20), sums, 64);
  InterlockedAccumulate(float2(100, 200), sums, 64, 64);
  EXPECT_THAT(sums.Load<float2>(64).data, testing::ElementsAre(111, 222));
  EXPECT_THROWS_WITH(InterlockedAccumulate(float2(), sums, 32), ShaderFault, "[offset-alignment]");
  EXPECT_THROWS_WITH(InterlockedAccumulate(float2(), sums, 64, 4), ShaderFault, "[align-argument]");
}

TEST(ThreadMatrix, TakesAlignAsItsLastArgument) {
  using Weights = ThreadMatrix<ComponentType::F32, 4, 4>;
  const std::vector<float> twos(16, 2);
  const auto load = [&](uint align) {
    return Weights::Load<MatrixLayout::RowMajor>(ByteAddressBuffer(twos), 0, 16, align);
  };
  EXPECT_THAT(Multiply<float>(load(128), float4(1, 2, 3, 4)).data, testing::Each(20));
  EXPECT_THROWS_WITH(load(64), ShaderFault, "[align-argument]");
}

TEST(ThreadMatrix, ChecksItsValuesOnEachCall) {
  using Weights = ThreadMatrix<ComponentType::F32, 4, 4>;
  Bytes bytes(256);
  const ByteAddressBuffer in = bytes;
  const RWByteAddressBuffer out = bytes;
  const auto load = [&](uint offset, uint stride) { return Weights::Load<MatrixLayout::RowMajor>(in, offset, stride); };
  EXPECT_THROWS_WITH(load(64, 16), ShaderFault, "Load: the offset is 64 bytes, which is not a multiple of 128");
  EXPECT_THROWS_WITH(load(0, 24), ShaderFault, "[stride-alignment]");
  EXPECT_THROWS_WITH(load(128, 48), ShaderFault, "160 bytes at offset 128 reach byte 288 of a 256-byte buffer");
  EXPECT_THROWS_WITH(load(256, 16), ShaderFault, "thread_scope_test.cpp:");
  EXPECT_THROWS_WITH((void)Weights::Load<MatrixLayout::MulOptimal>(in, 0, 16), ShaderFault, "[optimal-stride]");
  EXPECT_THROWS_WITH(Multiply<float>(Weights(), float4()), ShaderFault, "[undefined-operand]");
  EXPECT_THROWS_WITH(InterlockedAccumulate(out, 32, float4()), ShaderFault, "not a multiple of 64 [offset-alignment]");
  EXPECT_THROWS_WITH(InterlockedAccumulate(out, 256, float4()), ShaderFault, "[buffer-bounds]");
  EXPECT_THROWS_WITH(OuterProduct<ComponentType::F32>(float4(), float4()).InterlockedAccumulate(out, 64), ShaderFault,
                     "[buffer-bounds]");
}

}  // namespace
