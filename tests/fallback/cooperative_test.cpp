#include <algorithm>
#include <vector>

#include "minidxnn/cpp/dispatch.hpp"
#include "minidxnn/cpp/hlsl_compat.hpp"
#include "support/test_support.hpp"

namespace {

using namespace dx::linalg;
using minidxnn::cpp::dispatch;
using minidxnn::cpp::ShaderFault;
using minidxnn::cpp::ThreadIds;
using testing::Each;
using testing::ElementsAre;

using Tile = Matrix<ComponentType::F32, 4, 4, MatrixUse::Accumulator, MatrixScope::Wave>;

groupshared half activations[8][16];
groupshared float floatTile[64];
groupshared float4 vectorTile[4];
groupshared uint8_t4_packed packedTile[16];

/// Adds (2 A B)^T to a buffer, where A is 5x8 in a buffer and B is 8x12 in groupshared memory.
template <MatrixScopeEnum Scope>
void multiplyTiles(ByteAddressBuffer weights, RWByteAddressBuffer out, uint thread, uint threads) {
  for (uint i = thread; i < 8 * 12; i += threads) activations[i / 12][i % 12] = int(i % 7) - 3;
  GroupMemoryBarrierWithGroupSync();
  const auto a = Matrix<ComponentType::F16, 5, 8, MatrixUse::A, Scope>::Load(weights, 128, 16, MatrixLayout::ColMajor);
  const auto b =
      Matrix<ComponentType::F16, 8, 12, MatrixUse::B, Scope>::Load(activations, 0, 16, MatrixLayout::RowMajor);
  auto product = Multiply<ComponentType::F32>(a, b);
  product.MultiplyAccumulate(a, b);
  product.template Cast<ComponentType::I32, MatrixUse::Accumulator, true>().InterlockedAccumulate(
      out, 64, 32, MatrixLayout::RowMajor);
}

TEST(CooperativeMatrix, MultipliesOncePerWaveOrGroupAtAnyWaveSize) {
  std::vector<half> weights(128);
  for (int i = 0; i < 128; ++i) weights[i] = i % 11 - 5;
  for (const uint waveSize : {4, 32, 64}) {
    for (const auto shader : {multiplyTiles<MatrixScope::Wave>, multiplyTiles<MatrixScope::ThreadGroup>}) {
      std::vector<int> out(16 + 12 * 8);
      dispatch({.threads = {64}, .waveSize = waveSize},
               [&](const ThreadIds& id) { shader(weights, out, id.groupIndex, 64); });

      const int times = shader == multiplyTiles<MatrixScope::Wave> ? int(64 / waveSize) : 1;
      std::vector<int> expected(out.size());
      for (int i = 0; i < 5 * 12 * 8; ++i) {
        const int row = i / 96, column = i / 8 % 12, k = i % 8;
        expected[16 + column * 8 + row] += 2 * times * int(weights[64 + k * 8 + row]) * ((k * 12 + column) % 7 - 3);
      }
      EXPECT_EQ(out, expected) << waveSize;
    }
  }
}

TEST(CooperativeMatrix, TakesAlignAsItsLastArgument) {
  std::vector<float> numbers(48, 3);
  const RWByteAddressBuffer buffer = numbers;
  const auto run = [&](uint load, uint store, uint accumulate) {
    dispatch({.threads = {32}}, [&](const ThreadIds&) {
      const Tile tile = Tile::Load(buffer, 0, 16, MatrixLayout::RowMajor, load);
      tile.Store(buffer, 128, 16, MatrixLayout::RowMajor, store);
      tile.InterlockedAccumulate(buffer, 128, 16, MatrixLayout::RowMajor, accumulate);
    });
  };
  run(256, 128, 128);
  EXPECT_THAT(std::vector(numbers.begin() + 32, numbers.end()), Each(6));
  EXPECT_THROWS_WITH(run(64, 128, 128), ShaderFault, "Load: Align is 64");
  EXPECT_THROWS_WITH(run(128, 0, 128), ShaderFault, "Store: Align is 0");
  EXPECT_THROWS_WITH(run(128, 128, 4), ShaderFault, "InterlockedAccumulate: Align is 4");
}

TEST(CooperativeMatrix, ThreadsOwnEachElementOnceAndCopiesAreIndependent) {
  for (const uint waveSize : {4, 32}) {
    std::vector<float> out(48);
    uint owned = 0;
    dispatch({.threads = {waveSize}, .waveSize = waveSize}, [&](const ThreadIds& id) {
      const Tile sevens = Tile::Splat(7 + id.groupIndex);
      Tile tile = sevens;
      for (uint i = 0; i < tile.Length(); ++i, ++owned)
        tile.Set(i, tile.Get(i) + dot(tile.GetCoordinate(i), uint2(4, 1)));
      tile.Set(tile.Length(), 99);
      EXPECT_EQ(tile.Get(tile.Length()), 0.0F);
      EXPECT_THAT(tile.GetCoordinate(tile.Length()).data, Each(UINT32_MAX));
      tile.Accumulate(sevens.Cast<ComponentType::F8_E4M3FN, MatrixUse::B>());
      tile.Store(vectorTile, 0, 4, MatrixLayout::RowMajor);
      sevens.Store(RWByteAddressBuffer(out), 128, 16, MatrixLayout::RowMajor);
    });
    EXPECT_EQ(owned, 16U);
    for (int i = 0; i < 16; ++i) EXPECT_EQ(vectorTile[i / 4][i % 4], 14 + i);
    EXPECT_THAT(std::vector(out.begin() + 32, out.end()), Each(7));
  }
}

TEST(CooperativeMatrix, PackedTypesLieInIntegerArraysAndCountInTheirOwnComponents) {
  using Bytes = Matrix<ComponentType::I8, 4, 4, MatrixUse::A, MatrixScope::Wave>;
  std::fill_n(packedTile, 16, 0U);
  dispatch({.threads = {4}, .waveSize = 4}, [](const ThreadIds&) {
    Bytes::Splat(-300).Store(packedTile, 0, 16, MatrixLayout::RowMajor);
    Tile::Splat(2.5).InterlockedAccumulate<ComponentType::I8>(packedTile, 0, 16, MatrixLayout::RowMajor);
    const Bytes a = Bytes::Load(packedTile, 0, 16, MatrixLayout::ColMajor);
    Multiply<ComponentType::I32>(a, a.Cast<ComponentType::I8, MatrixUse::B>())
        .Cast<ComponentType::F32>()
        .Store(floatTile, 32, 4, MatrixLayout::RowMajor);
  });
  EXPECT_THAT(std::vector(packedTile + 11, packedTile + 14), ElementsAre(0, 0x82828282, 0));
  EXPECT_THAT(std::vector(floatTile + 32, floatTile + 48), Each(4 * 126 * 126));
}

void runWave(const std::function<void(uint)>& shader, uint threads = 4) {
  dispatch({.threads = {threads}, .waveSize = 4}, [&](const ThreadIds& id) { shader(id.groupIndex); });
}

TEST(CooperativeMatrix, ChecksItsValuesOnEachCall) {
  const auto store = [](uint offset, uint stride, MatrixLayoutEnum layout = MatrixLayout::RowMajor) {
    runWave([=](uint) { Tile::Splat(1).Store(floatTile, offset, stride, layout); });
  };
  store(0, 20);
  EXPECT_THROWS_WITH(store(32, 12), ShaderFault, "Store: reaches byte 288 of a 256-byte array [groupshared-bounds]");
  EXPECT_THROWS_WITH(store(16, 4), ShaderFault, "the offset is 64 bytes, which is not a multiple of 128");
  EXPECT_THROWS_WITH(store(0, 6), ShaderFault, "the stride is 24 bytes, which is not a multiple of 16");
  EXPECT_THROWS_WITH(store(0, 4, MatrixLayout::MulOptimal), ShaderFault, "[layout]");
  EXPECT_THROWS_WITH(runWave([](uint) { Tile().Store(floatTile, 0, 4, MatrixLayout::RowMajor); }), ShaderFault,
                     "[undefined-operand]");
}

TEST(CooperativeMatrix, NeedsEveryLaneWithTheSameArguments) {
  const auto load = [](uint offset) { (void)Tile::Load(floatTile, offset, 4, MatrixLayout::RowMajor); };
  EXPECT_THROWS_WITH(runWave([&](uint lane) { lane == 3 ? void() : load(0); }), ShaderFault,
                     "Load: thread 0 is here, but thread 3 has returned [uniform-flow]");
  EXPECT_THROWS_WITH(runWave([&](uint) { load(0); }, 6), ShaderFault, "6 threads do not fill waves of 4");
  EXPECT_THROWS_WITH(runWave([&](uint lane) { load(lane == 2 ? 32 : 0); }), ShaderFault,
                     "thread 2 passes offset 32, stride 4 and RowMajor [uniform-arguments]");
  runWave([&](uint thread) { load(thread / 4 * 32); }, 8);  // Waves may differ.
}

}  // namespace
