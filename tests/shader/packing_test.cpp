#include "minidxnn/packing.hpp"

#include <cstring>
#include <numeric>

#include "agreement.hpp"

namespace minidxnn::test {
namespace {

float halfAt(std::span<const std::byte> bytes, std::size_t offset) {
  std::uint16_t bits = 0;
  std::memcpy(&bits, &bytes[offset], sizeof(bits));
  return fromHalf(bits);
}

PackingOptions emulated(MatrixLayout layout) { return {.layout = layout, .converter = &MatrixConverter::emulated()}; }

TEST(Packing, TheTextureNetworkHasItsDocumentedSizes) {
  const BufferLayout layout({.inputs = 2, .hidden = {64, 64, 64, 64}, .outputs = 2});
  std::vector<std::uint32_t> offsets(layout.matrices.size());
  std::ranges::transform(layout.matrices, offsets.begin(), &PackedMatrix::offset);
  EXPECT_THAT(offsets, testing::ElementsAre(0, 1024, 9216, 17408, 25600));
  EXPECT_THAT(layout.matrixSize, testing::ElementsAre(1024, 8192));
  EXPECT_EQ(layout.weightBytes, 25856U);
  EXPECT_EQ(layout.vectorBytes, 640U);
}

TEST(Packing, ElementsLieWhereTheLayoutSays) {
  Model model({.inputs = 2, .hidden = {3}, .outputs = 1});
  std::iota(model.parameters().begin(), model.parameters().end(), 1.0F);  // W0 1-6, b0 7-9, W1 10-12, b1 13.

  const PackedModel rows = pack(model);
  EXPECT_EQ(halfAt(rows.weights, 2 * 16 + 2), 6);
  EXPECT_EQ(halfAt(rows.weights, 128 + 4), 12);
  EXPECT_EQ(halfAt(rows.biases, 128), 13);

  const PackedModel columns =
      pack(model,
           {.layout = MatrixLayout::ColumnMajor, .matrixAlignment = 256, .strideAlignment = 32, .vectorAlignment = 64});
  EXPECT_EQ(halfAt(columns.weights, 32 + 2 * 2), 6);
  EXPECT_EQ(halfAt(columns.weights, 256 + 2 * 32), 12);
  EXPECT_EQ(halfAt(columns.biases, 64), 13);
  EXPECT_EQ(columns.biases.size(), 128U);
}

TEST(Packing, UnpackingGivesTheModelBackInEveryLayoutAndType) {
  const Model model =
      livelyModel({.inputs = 2, .encoding = DenseGridEncoding{3, 2}, .hidden = {17, 5}, .outputs = 130});
  for (const MatrixLayout layout : {MatrixLayout::RowMajor, MatrixLayout::ColumnMajor, MatrixLayout::MulOptimal,
                                    MatrixLayout::OuterProductOptimal}) {
    for (const DataType type : {DataType::Float16, DataType::Float32}) {
      PackingOptions options = emulated(layout);
      options.weightType = type;
      const PackedModel packed = pack(model, options);
      EXPECT_EQ(unpack(model.config(), options, packed.weights, packed.biases, packed.encoding), model);
    }
  }
}

TEST(Packing, TrainedPaddingIsNotDroppedFromAModel) {
  ModelConfig config{.inputs = 2, .hidden = {4, 8}, .outputs = 1, .hiddenActivation = Activation::Sigmoid};
  const Model narrow = livelyModel(config);
  const PackedModel packed = pack(narrow);
  config.hidden = {8, 8};
  Model wide = unpack(config, {}, packed.weights, packed.biases);
  wide.weights(1)[8 + 5] = 1;
  const PackedModel trained = pack(wide);
  EXPECT_THROWS_WITH(unpack(narrow.config(), {}, trained.weights, trained.biases), ArgumentError,
                     "unpack it with every hidden layer 8 wide");
  EXPECT_EQ(unpackGradients(narrow.config(), {}, trained.weights, trained.biases), narrow);
}

TEST(Packing, AGridBeyondTheRangeOfHalvesIsExportedOnlyInFloats) {
  Model model({.inputs = 2, .encoding = DenseGridEncoding{3, 2}, .outputs = 1});
  model.encodingParameters()[4] = 1e5F;
  const ScratchFolder folder;
  EXPECT_THROWS_WITH(exportShader(model, folder.path(), "grid"), ArgumentError, "a grid feature is 100000");
  EXPECT_NO_THROW(exportShader(model, folder.path(), "grid", {.weightType = DataType::Float32}));
}

TEST(Packing, OnlyMatricesTooWideForLinAlgLeaveTheOptimalLayout) {
  const auto stored = [](LayerShape shape, bool last, MatrixLayout layout) {
    return placeMatrix(shape, last, emulated(layout)).layout;
  };
  EXPECT_EQ(stored({128, 128}, false, MatrixLayout::MulOptimal), MatrixLayout::MulOptimal);
  EXPECT_EQ(stored({4, 129}, true, MatrixLayout::MulOptimal), MatrixLayout::RowMajor);
  EXPECT_EQ(stored({129, 4}, false, MatrixLayout::MulOptimal), MatrixLayout::RowMajor);
  EXPECT_EQ(stored({129, 4}, true, MatrixLayout::MulOptimal), MatrixLayout::MulOptimal);
  EXPECT_EQ(stored({129, 4}, true, MatrixLayout::OuterProductOptimal), MatrixLayout::RowMajor);
}

TEST(Packing, WhatNoShaderCanReadIsRefusedWithTheReason) {
  Model model({.inputs = 2, .outputs = 2});
  EXPECT_THROWS_WITH(pack(model, {.matrixAlignment = 64}), ArgumentError, "matrix alignment is 64");
  EXPECT_THROWS_WITH(pack(model, {.strideAlignment = 48}), ArgumentError, "stride alignment is 48");
  EXPECT_THROWS_WITH(pack(model, {.vectorAlignment = 0}), ArgumentError, "vector alignment is 0");
  EXPECT_THROWS_WITH(pack(model, {.layout = MatrixLayout::MulOptimal}), ArgumentError, "needs the driver's");
  EXPECT_THROWS_WITH(unpack(model.config(), {}, std::vector<std::byte>(100), {}), ArgumentError,
                     "has 100 bytes, but 128 are needed");
  EXPECT_THROWS_WITH(BufferLayout({.inputs = 2, .encoding = QuantizedGridEncoding{4, 4}, .outputs = 1}), ArgumentError,
                     "quantised grid");
  EXPECT_THROWS_WITH(BufferLayout({.inputs = 2, .encoding = DenseGridEncoding{16384, 4}, .outputs = 1}), ArgumentError,
                     "less than 4 GiB");

  model.weights(0)[1] = 70000;
  EXPECT_THROWS_WITH(pack(model), ArgumentError, "a weight of layer 0 is 70000, beyond fp16's range");
  EXPECT_NO_THROW(pack(model, {.weightType = DataType::Float32}));
  model.biases(0)[0] = NAN;
  EXPECT_THROWS_WITH(pack(model, {.weightType = DataType::Float32}), ArgumentError, "a bias of layer 0 is nan");
}

}  // namespace
}  // namespace minidxnn::test
