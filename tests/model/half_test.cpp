#include <cmath>

#include "minidxnn/array.hpp"
#include "support/test_support.hpp"

namespace minidxnn::test {
namespace {

TEST(Half, EveryFiniteValueConvertsExactlyBothWays) {
  for (std::uint16_t bits = 0; bits < 0x7C00; ++bits) {
    const int exponent = bits >> 10;
    const float expected =
        std::ldexp(static_cast<float>((bits & 1023) + (exponent > 0 ? 1024 : 0)), std::max(exponent, 1) - 25);
    ASSERT_EQ(fromHalf(bits), expected);
    ASSERT_EQ(fromHalf(bits | 0x8000), -expected);
    ASSERT_EQ(toHalf(expected), bits);
    ASSERT_EQ(toHalf(-expected), bits | 0x8000);
  }
}

TEST(Half, RoundsToTheNearestAndTiesToEven) {
  for (std::uint16_t bits = 0; bits < 0x7BFF; ++bits) {
    const float middle = (fromHalf(bits) + fromHalf(bits + 1)) / 2;
    ASSERT_EQ(toHalf(std::nextafter(middle, 0.0F)), bits);
    ASSERT_EQ(toHalf(middle), bits + bits % 2);
    ASSERT_EQ(toHalf(std::nextafter(middle, INFINITY)), bits + 1);
  }
}

TEST(Half, OverflowsToInfinityAndKeepsNan) {
  EXPECT_EQ(fromHalf(toHalf(65519.9F)), 65504);
  EXPECT_EQ(fromHalf(toHalf(65520)), INFINITY);
  EXPECT_EQ(fromHalf(toHalf(-INFINITY)), -INFINITY);
  EXPECT_TRUE(std::isnan(fromHalf(toHalf(NAN))));
}

}  // namespace
}  // namespace minidxnn::test
