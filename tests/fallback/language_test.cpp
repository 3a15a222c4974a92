#include <cmath>
#include <limits>
#include <span>
#include <thread>
#include <vector>

#include "minidxnn/array.hpp"
#include "minidxnn/cpp/hlsl_compat.hpp"
#include "support/test_support.hpp"

namespace {

using minidxnn::cpp::ShaderFault;
using testing::Each;
using testing::ElementsAre;

namespace formulas {
#define MININN_FORMULA inline
#include "minidxnn/hlsl/formulas/activation.hlsli"
#undef MININN_FORMULA
}  // namespace formulas

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

TEST(Half, WidensEveryValueAsTheEngineDoes) {
  std::vector<uint16_t> all(65536);
  for (uint bits = 0; bits < 65536; ++bits) all[bits] = static_cast<uint16_t>(bits);
  std::vector<float> inBulk(all.size());
  minidxnn::cpp::detail::widenHalves(all.data(), inBulk.data(), 65536);
  for (const uint16_t bits : all) {
    const float expected = minidxnn::fromHalf(bits);
    ASSERT_EQ(asuint(float(asfloat16(bits))), asuint(expected)) << bits;
    ASSERT_TRUE(std::isnan(expected) ? std::isnan(inBulk[bits]) : asuint(inBulk[bits]) == asuint(expected)) << bits;
  }
}

TEST(Half, RoundsAroundEveryTieToNearestEven) {
  for (uint16_t below = 0; below < 0x7C00; ++below) {
    const auto above = static_cast<uint16_t>(below + 1);
    const float tie = (f16tof32(below) + (above == 0x7C00 ? 65536.0F : f16tof32(above))) / 2;
    const uint16_t even = below % 2 == 0 ? below : above;
    const vector<float, 9> floats(std::nextafter(tie, 0.0F), tie, std::nextafter(tie, 1e9F), vector<float, 5>(-tie),
                                  tie);
    const auto bits = asuint16(vector<half, 9>(floats));
    ASSERT_TRUE(bits[0] == below && bits[1] == even && bits[2] == above && bits[3] == (even | 0x8000) &&
                bits[8] == even)
        << below;
    ASSERT_EQ(asuint16(half(floats[0])), below);
    ASSERT_EQ(asuint16(half(floats[2])), above);
    // A double this close to the tie would become the tie itself as a float.
    ASSERT_EQ(asuint16(half(tie * (1 - 1e-12))), below);
    ASSERT_EQ(asuint16(half(tie * (1 + 1e-12))), above);
  }
  EXPECT_TRUE(isnan(half(kNan)));
  EXPECT_TRUE(isinf(half(1e300)));
}

TEST(Half, ArithmeticRoundsUnlessAWiderTypeTakesPart) {
  half sum = 2048;
  EXPECT_EQ(float(sum + half(1)), 2048.0F);
  EXPECT_EQ(float(1 + sum), 2048.0F);
  EXPECT_EQ(sum + 1.0F, 2049.0F);
  sum += 3.0F;
  EXPECT_EQ(float(-sum / 2), -1026.0F);
}

TEST(Vector, IsBuiltAsInHlsl) {
  EXPECT_THAT((vector<half, 7>().data), Each(0.0F));
  EXPECT_THAT(float3(2).data, Each(2.0F));
  EXPECT_THAT(float4(1, int2(2, 3), half(4)).data, ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(int2(float3(1.9F, -2.9F, 3)).data, ElementsAre(1, -2));
  uint2 size = {1024, 8192};
  size.y += size.x;
  EXPECT_EQ(size[1], 9216U);
}

TEST(Vector, OperatorsActOnEachElementAcrossRuns) {
  vector<half, 131> a;
  for (int i = 0; i < 131; ++i) a[i] = i;
  vector<half, 131> b = (2 * a - 1) / half(2);
  b += -a;
  EXPECT_THAT(b.data, Each(-0.5F));
  const auto chosen = select(a < 100, a, b);
  EXPECT_EQ(float(chosen[99]), 99.0F);
  EXPECT_EQ(float(chosen[130]), -0.5F);
  EXPECT_EQ(float(dot(a, b)), -4256.0F);  // -4257.5, rounded once.
  EXPECT_THAT((int2(1, 3) * 0.5).data, ElementsAre(0.5F, 1.5F));
  EXPECT_THAT(((uint2(5, 6) << 1 | 1) % 4).data, ElementsAre(3, 1));
  EXPECT_TRUE(any(a == 130) && all(a >= 0) && !all(a != 64));
}

TEST(Vector, OfHalvesIsWidenedByAFloatButNotByALiteral) {
  const float scale = 0x1p-30F;  // Zero as a half.
  half2 gradient(1024, 2048);
  EXPECT_THAT((gradient * scale).data, ElementsAre(0x1p-20F, 0x1p-19F));
  EXPECT_THAT(lerp(half2(0), gradient, scale).data, ElementsAre(0x1p-20F, 0x1p-19F));
  gradient *= scale;
  EXPECT_THAT(gradient.data, ElementsAre(0x1p-20F, 0x1p-19F));
  EXPECT_THAT((half2(2048) + 1.0).data, Each(2048.0F));
}

// The values are those to which DXC folds these expressions.
TEST(Vector, OfIntegersIsUnsignedBesideAnUnsignedOne) {
  const int2 a(-8, 1);
  const int16_t2 narrow(-8, 30000);
  const uint two = 2;
  EXPECT_THAT((a < two).data, ElementsAre(false, true));
  EXPECT_THAT((a < 2).data, ElementsAre(true, true));
  EXPECT_THAT((a / two).data, ElementsAre(0x7FFFFFFC, 0));
  EXPECT_THAT(min(a, two).data, ElementsAre(2, 1));
  EXPECT_THAT((narrow * two).data, ElementsAre(0xFFFFFFF0, 60000));
  EXPECT_THAT((narrow + uint16_t2(2, 40000)).data, ElementsAre(65530, 4464));
}

TEST(Vector, KeepsItsTypeInAShiftWhoseCountWraps) {
  int2 a(-8, 1);
  EXPECT_THAT((a >> uint2(2)).data, ElementsAre(-2, 0));
  EXPECT_THAT((-1 >> uint2(2)).data, Each(-1));
  EXPECT_THAT((a << 33U).data, ElementsAre(-16, 2));
  EXPECT_THAT((int16_t2(-8, 30000) << 17U).data, ElementsAre(-16, -5536));
  EXPECT_THAT(((a < 0) << 2U).data, ElementsAre(4, 0));
  EXPECT_THAT((a >>= 2U).data, ElementsAre(-2, 0));
}

TEST(Vector, NamesAnIndexOutOfRange) {
  volatile int index = 3;
  EXPECT_THROWS_WITH(float3()[index], ShaderFault, "index 3 is outside a vector of 3 elements");
}

TEST(Intrinsics, FollowHlslWhereCppDiffers) {
  EXPECT_THAT(max(float2(kNan, 1), float2(2, kNan)).data, ElementsAre(2, 1));
  EXPECT_THAT(min(float2(kNan, 1), float2(2, kNan)).data, ElementsAre(2, 1));
  EXPECT_THAT(saturate(float3(kNan, 2, 0.25)).data, ElementsAre(0, 1, 0.25));
  EXPECT_THAT(round(float3(0.5, 1.5, -2.5)).data, ElementsAre(0, 2, -2));
  EXPECT_THAT(sign(float3(-3, 0, 2)).data, ElementsAre(-1, 0, 1));
  EXPECT_THAT(step(1, float3(0, 1, 2)).data, ElementsAre(0, 1, 1));
  EXPECT_EQ(frac(-0.25F), 0.75F);
  EXPECT_EQ(abs(-0.5F), 0.5F);
  EXPECT_EQ(lerp(2.0F, 4.0F, 0.25F), 2.5F);
  EXPECT_EQ(smoothstep(0.0F, 4.0F, 1.0F), 0.15625F);
  EXPECT_EQ(clamp(7, 0, 5), 5);
  EXPECT_EQ(length(float2(3, 4)), 5.0F);
  EXPECT_EQ(f32tof16(-2.0F), 0xC000U);
  EXPECT_EQ(f16tof32(0xABCD3C00U), 1.0F);
  EXPECT_EQ(asuint(1.0), 0x3F800000U);
}

TEST(Intrinsics, ThatHlslHasOnlyForFloatsConvertIntegers) {
  const uint2 size(4, 8);
  EXPECT_EQ(rcp(size.x), 0.25F);
  EXPECT_THAT(rcp(size).data, ElementsAre(0.25F, 0.125F));
  EXPECT_EQ(rsqrt(4), 0.5F);
  EXPECT_EQ(sqrt(size).y, std::sqrt(8.0F));
  EXPECT_THAT(pow(size, -1).data, ElementsAre(0.25F, 0.125F));
  EXPECT_EQ(smoothstep(0, 4, 1), 0.15625F);
  EXPECT_EQ(saturate(3) / 2, 0.5F);
  EXPECT_EQ(length(int2(1, 1)), std::sqrt(2.0F));
  EXPECT_THAT(normalize(int2(3, -4)).data, ElementsAre(0.6F, -0.8F));
  EXPECT_THAT((max(size, 5) / 2).data, ElementsAre(2, 4));
}

TEST(Intrinsics, LetTheFormulasRunOnVectorsOfHalves) {
  using Halves = vector<half, 9>;
  Halves z;
  for (int i = 0; i < 9; ++i) z[i] = 0.4 * (i - 4);
  for (int kind = formulas::kIdentity; kind <= formulas::kCubicGelu; ++kind) {
    const Halves y = formulas::activate<Halves>(kind, z, 1);
    EXPECT_TRUE(all(formulas::activate<half4>(kind, half4(z), 1) == half4(y))) << kind;
    for (int i = 0; i < 9; ++i) {
      EXPECT_EQ(asuint16(y[i]), asuint16(formulas::activate<half>(kind, z[i], 1))) << kind;
      EXPECT_NEAR(y[i], formulas::activate<double>(kind, z[i], 1), 4e-3) << kind;
    }
  }
}

TEST(Buffers, ViewTheCallersMemory) {
  std::vector<float> floats = {1, 2, 3, 4};
  const RWByteAddressBuffer writable = floats;
  const ByteAddressBuffer readOnly = std::span<const float>(floats);
  writable.Store<float2>(8, float2(5, 6));
  EXPECT_THAT(readOnly.Load<float3>(4).data, ElementsAre(2, 5, 6));
  EXPECT_EQ(readOnly.Load(0), asuint(1.0F));
  EXPECT_EQ(readOnly.size(), 16U);
  EXPECT_FALSE(ByteAddressBuffer());
  static_assert(!std::is_convertible_v<const std::vector<float>&, RWByteAddressBuffer>);
}

TEST(Buffers, GiveABoolAWholeWord) {
  std::vector<uint> words(4, 256);
  const RWByteAddressBuffer buffer = words;
  buffer.Store(0, words.empty());
  buffer.Store(4, int2(1, -1) > 0);
  EXPECT_THAT(words, ElementsAre(0, 1, 0, 256));
  EXPECT_TRUE(buffer.Load<bool>(12));
  EXPECT_THAT(buffer.Load<bool3>(4).data, ElementsAre(true, false, true));
}

TEST(Buffers, GiveTheOffsetAndSizeOfABadAccess) {
  std::vector<uint> words(4);
  const RWByteAddressBuffer buffer = words;
  EXPECT_THROWS_WITH(buffer.Load2(12), ShaderFault, "Load of 8 bytes at offset 12 passes the end of a 16-byte buffer");
  EXPECT_THROWS_WITH(buffer.Load(-4), ShaderFault, "passes the end");
  EXPECT_THROWS_WITH(buffer.Store<float>(2, 1), ShaderFault, "offset 2 of a 16-byte buffer: the offset must be");
  EXPECT_THROWS_WITH(buffer.InterlockedAdd(16, 1), ShaderFault, "InterlockedAdd of 4 bytes at offset 16");
  EXPECT_THROWS_WITH(ByteAddressBuffer().Load(0), ShaderFault, "0-byte buffer");
  EXPECT_EQ(float(buffer.Load<half>(14)), 0.0F);
}

TEST(Buffers, AtomicsRespectTheSignOfTheirArgument) {
  std::vector<int> words = {-1, -1};
  const RWByteAddressBuffer buffer = words;
  int original = 0;
  buffer.InterlockedMax(0, 5, original);
  buffer.InterlockedMax(4, 5U);
  EXPECT_EQ(original, -1);
  EXPECT_THAT(words, ElementsAre(5, -1));
}

TEST(Buffers, LoseNoUpdateAmongThreads) {
  constexpr int kRounds = 20000;
  std::vector<float> sums(2048);
  const RWByteAddressBuffer buffer = sums;
  const auto addOnes = [&] {
    for (int round = 0; round < kRounds; ++round) {
      dx::linalg::InterlockedAccumulate(buffer, 64, vector<float, 1024>(1));
      uint seen = 0;
      for (uint expected = 1; seen != expected;) {
        expected = seen;
        buffer.InterlockedCompareExchange(64, expected, asuint(asfloat(expected) + 1), seen);
      }
    }
  };
  std::thread other(addOnes);
  addOnes();
  other.join();
  EXPECT_EQ(sums[16], 4 * kRounds);
  EXPECT_THAT(std::vector(&sums[17], &sums[16 + 1024]), Each(2 * kRounds));
}

}  // namespace
