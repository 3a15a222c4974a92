#include <cmath>
#include <limits>

#include "minidxnn/cpp/hlsl_compat.hpp"
#include "support/test_support.hpp"

namespace {

using dx::linalg::ComponentEnum;
using dx::linalg::ComponentType;
using dx::linalg::Convert;
using testing::ElementsAre;

template <ComponentEnum Type>
float decoded(uint bits) {
  return Convert<ComponentType::F32, Type>(uint1(bits)).Data[0];
}

template <ComponentEnum Type>
uint encoded(float value) {
  return Convert<Type, ComponentType::F32>(float1(value)).Data[0];
}

/// Checks every pair of neighbouring finite values.
template <ComponentEnum Type>
void expectNearestEven(uint greatestFinite, uint signBit) {
  for (uint below = 0; below < greatestFinite; ++below) {
    const float tie = decoded<Type>(below) + (decoded<Type>(below + 1) - decoded<Type>(below)) / 2;
    ASSERT_EQ(encoded<Type>(-decoded<Type>(below)), below | signBit);
    ASSERT_EQ(encoded<Type>(std::nextafter(tie, 0.0F)), below);
    ASSERT_EQ(encoded<Type>(tie), below + below % 2);
    ASSERT_EQ(encoded<Type>(std::nextafter(tie, INFINITY)), below + 1);
  }
}

TEST(Components, E4M3HasTheProposalsValuesAndNoInfinity) {
  constexpr ComponentEnum kType = ComponentType::F8_E4M3FN;
  EXPECT_EQ(decoded<kType>(0x01), 0x1p-9F);
  EXPECT_EQ(decoded<kType>(0x38), 1.0F);
  EXPECT_EQ(decoded<kType>(0xFE), -448.0F);
  EXPECT_TRUE(std::isnan(decoded<kType>(0x7F)));
  EXPECT_EQ(encoded<kType>(1e30F), 0x7EU);
  EXPECT_EQ(encoded<kType>(-INFINITY), 0xFEU);
  EXPECT_EQ(encoded<kType>(NAN), 0x7FU);
  expectNearestEven<kType>(0x7E, 0x80);
}

TEST(Components, E5M2AndBFloat16AreTheTopBitsOfWiderFloats) {
  const auto same = [](float a, float b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  for (uint bits = 0; bits < 0x100; ++bits) {
    ASSERT_TRUE(same(decoded<ComponentType::F8_E5M2>(bits), f16tof32(bits << 8))) << bits;
  }
  for (uint bits = 0; bits < 0x10000; ++bits) {
    ASSERT_TRUE(same(decoded<ComponentType::BFloat16>(bits), asfloat(bits << 16))) << bits;
  }
  EXPECT_EQ(encoded<ComponentType::F8_E5M2>(61440), 0x7CU);
  expectNearestEven<ComponentType::F8_E5M2>(0x7B, 0x80);
  expectNearestEven<ComponentType::BFloat16>(0x7F7F, 0x8000);
}

TEST(Components, FloatsRoundToEvenIntegersAndSaturate) {
  const vector<float, 5> floats(2.5, -3.5, 1e10, -1e10, NAN);
  EXPECT_THAT((Convert<ComponentType::I8, ComponentType::F32>(floats).Data.data), ElementsAre(0x807FFC02, 0));
  EXPECT_THAT((Convert<ComponentType::U16, ComponentType::F32>(floats).Data.data), ElementsAre(2, 0, 65535, 0, 0));
  EXPECT_THAT((Convert<ComponentType::I64, ComponentType::F64>(double2(1e300, -1e300)).Data.data),
              ElementsAre(INT64_MAX, INT64_MIN));
}

TEST(Components, IntegersKeepTheirValueOrSaturate) {
  EXPECT_THAT((Convert<ComponentType::I32, ComponentType::I8>(uint1(0x807FFC02)).Data.data),
              ElementsAre(2, -4, 127, -128));
  EXPECT_THAT((Convert<ComponentType::U8, ComponentType::I8>(uint1(0x807FFC02)).Data.data), ElementsAre(0x007F0002));
  EXPECT_THAT((Convert<ComponentType::I64, ComponentType::U64>(uint64_t2(INT64_MAX - 1, UINT64_MAX)).Data.data),
              ElementsAre(INT64_MAX - 1, INT64_MAX));
}

TEST(Components, LargeIntegersAreRoundedOnce) {
  constexpr int64_t kTie = (int64_t{1} << 60) + (int64_t{1} << 36);
  EXPECT_THAT((Convert<ComponentType::F32, ComponentType::I64>(int64_t2(kTie, kTie + 1)).Data.data),
              ElementsAre(0x1p60F, 0x1p60F + 0x1p37F));
}

}  // namespace
