#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <random>

#include "support/test_support.hpp"
#include "validate/listings.hpp"

namespace minidxnn::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// After `lines`, loads 8x16 floats (512 bytes when dense) from %p.
std::vector<std::string> loadAfter(const std::string& lines, const char* operands = "i32 0, i32 16, i32 0") {
  return messagesOf(
      fmt::format("@small = addrspace(3) global [64 x float] undef\n{}\n"
                  "call %C9M8N16U0S1 @dx.op.linAlgMatrixLoadFromMemory(OP, float addrspace(3)* %p, {})",
                  lines, operands));
}

std::string pointerInto(const char* name, const char* global, const std::string& index) {
  return fmt::format("%{} = getelementptr inbounds [256 x float], [256 x float] addrspace(3)* @{}, i32 0, i32 {}\n",
                     name, global, index);
}

TEST(Pointers, AddUpThroughElementPointersAndCasts) {
  const std::string chain = pointerInto("a", "floats", "64") + R"(
      %b = bitcast float addrspace(3)* %a to <4 x float> addrspace(3)*
      %p = getelementptr <4 x float>, <4 x float> addrspace(3)* %b, i32 STEP, i32 1, !dbg !0)";
  EXPECT_THAT(loadAfter(replaceAll(chain, "STEP", "15")), IsEmpty());
  EXPECT_THAT(loadAfter(replaceAll(chain, "STEP", "16")), ElementsAre("reaches byte 1028 of a 1024-byte array"));
  EXPECT_THAT(loadAfter(replaceAll(chain, "STEP", "-17")), ElementsAre("starts 12 bytes before a 1024-byte array"));
}

TEST(Pointers, FollowFieldsOfStructsAndRowsOfNestedArrays) {
  const std::string nested = R"(
      %struct.S = type { half, [2 x [40 x <3 x float>]] }
      @s = addrspace(3) global %struct.S undef
      %p = getelementptr %struct.S, %struct.S addrspace(3)* @s, i32 0, i32 1, i32 ROW, i32 0, i32 0)";
  EXPECT_THAT(loadAfter(replaceAll(nested, "ROW", "%row")), IsEmpty());
  EXPECT_THAT(loadAfter(replaceAll(nested, "ROW", "1")), ElementsAre("reaches byte 996 of a 964-byte array"));
}

TEST(Pointers, KeepTheArraysOwnTypeThroughACast) {
  EXPECT_THAT(loadAfter("@halves = addrspace(3) global [512 x half] undef\n"
                        "%p = bitcast [512 x half] addrspace(3)* @halves to float addrspace(3)*"),
              ElementsAre(HasSubstr("an array of half cannot hold F32")));
}

TEST(Pointers, WithSeveralTargetsAreWrongOnlyIfAllAre) {
  for (const char* choice : {"%p = select i1 %c, float addrspace(3)* %a, float addrspace(3)* %b",
                             "%p = phi float addrspace(3)* [ %b, %1 ], [ %a, %2 ]"}) {
    const std::string small = pointerInto("a", "small", "0");
    EXPECT_THAT(loadAfter(small + pointerInto("b", "floats", "128") + choice), IsEmpty());
    EXPECT_THAT(loadAfter(small + choice), IsEmpty());  // %b is an argument.
    EXPECT_THAT(loadAfter(small + pointerInto("b", "floats", "160") + choice),
                ElementsAre("reaches at least byte 1152 of a 1024-byte array"));
  }
}

TEST(Pointers, WithAnUnknownStepMayReachTheStartOfTheirLargestTarget) {
  EXPECT_THAT(loadAfter(pointerInto("a", "small", "0") + pointerInto("b", "floats", "250") + R"(
      %either = select i1 %c, float addrspace(3)* %a, float addrspace(3)* %b
      %p = getelementptr float, float addrspace(3)* %either, i32 %step)"),
              IsEmpty());
}

TEST(Pointers, ThatMoveInALoopAreWrongOnlyIfTheyNeverFit) {
  const std::string loop = pointerInto("a", "floats", "224") + R"(
      %p = phi float addrspace(3)* [ %a, %1 ], [ %next, %2 ]
      %next = getelementptr float, float addrspace(3)* %p, i32 STEP)";
  EXPECT_THAT(loadAfter(replaceAll(loop, "STEP", "1")), ElementsAre(HasSubstr("at least byte 1408")));
  EXPECT_THAT(loadAfter(replaceAll(loop, "STEP", "-1")), IsEmpty());
  EXPECT_THAT(loadAfter(replaceAll(loop, "STEP", "%step")), IsEmpty());
  EXPECT_THAT(loadAfter("%p = getelementptr float, float addrspace(3)* %p, i32 1"), IsEmpty());
}

TEST(RunTimeValues, AreReportedWhenWrongWhateverTheyAre) {
  const std::string start = pointerInto("p", "floats", "0");
  EXPECT_THAT(loadAfter(start, "i32 %o, i32 %s, i32 %l"), IsEmpty());
  EXPECT_THAT(loadAfter(start, "i32 128, i32 16, i32 %l"), IsEmpty());
  EXPECT_THAT(loadAfter(start, "i32 %o, i32 36, i32 %l"), ElementsAre(HasSubstr("at least byte 1072")));
  EXPECT_THAT(loadAfter(start, "i32 256, i32 %s, i32 0"), ElementsAre(HasSubstr("at least byte 1088")));
  EXPECT_THAT(
      loadAfter(start + "%o = phi i32 [ 16, %1 ], [ %n, %2 ]\n%n = add nuw i32 %o, 32", "i32 %o, i32 16, i32 0"),
      ElementsAre("the offset is always 64 bytes past a multiple of 128, so never a multiple of 128"));
  EXPECT_THAT(loadAfter(start + "%o = select i1 %c, i32 160, i32 192", "i32 %o, i32 16, i32 0"),
              ElementsAre(HasSubstr("at least byte 1152")));
}

/// The oracle visits every component.
TEST(GroupsharedProperty, FindingsAreThoseOfVisitingEveryComponent) {
  std::mt19937 random(1);
  const auto below = [&](int limit) { return static_cast<int>(random() % static_cast<unsigned>(limit)); };
  int validCases = 0;
  for (int round = 0; round < 2000; ++round) {
    const auto [type, bytes] = std::array<std::array<int, 2>, 4>{{{19, 1}, {8, 2}, {9, 4}, {6, 8}}}[below(4)];
    const int rows = 1 + below(12), columns = 1 + below(12), layout = below(2), start = below(3);
    const int offset = below(3) * (below(4) == 0 ? 24 : 128 / bytes);
    const int stride = below(4) * (below(4) == 0 ? 7 : 16 / bytes);
    int end = 0;
    for (int i = 0; i < rows * columns; ++i) {
      const int index = layout == 0 ? i / columns * stride + i % columns : i % columns * stride + i / columns;
      end = std::max(end, 4 * start + (offset + index + 1) * bytes);
    }
    const int words = std::max(end / 4 + below(4) - 1, 1);

    RuleNames expected;
    if (offset * bytes % 128 != 0) expected.insert("offset-alignment");
    if (stride * bytes % 16 != 0) expected.insert("stride-alignment");
    if (end > 4 * words) expected.insert("groupshared-bounds");
    validCases += expected.empty() ? 1 : 0;
    const std::string lines = fmt::format(
        "@w = addrspace(3) global [{0} x i32] undef\n"
        "%p = getelementptr [{0} x i32], [{0} x i32] addrspace(3)* @w, i32 0, i32 {1}\n"
        "call %C{2}M{3}N{4}U2S1 @dx.op.linAlgMatrixLoadFromMemory(OP, i32 addrspace(3)* %p, i32 {5}, i32 {6}, i32 {7})",
        words, start, type, rows, columns, offset, stride, layout);
    ASSERT_EQ(rulesOf(validateListing(listingOf(lines))), expected) << lines;
  }
  EXPECT_GT(validCases, 500);
}

/// A random computation on the argument %v0, and its results for some values of that.
struct Computation {
  std::string lines;
  std::vector<std::vector<std::uint32_t>> values;

  explicit Computation(std::mt19937& random) : values(1) {
    for (std::uint32_t i = 0; i < 64; ++i) values[0].insert(values[0].end(), {i, 0 - i, std::uint32_t(random())});
    constexpr const char* kOpcodes[] = {"add", "sub", "mul", "shl", "and", "or", "select"};
    for (std::size_t step = 1; step <= 4; ++step) {
      const std::size_t opcode = random() % 7, other = random() % step;
      const bool isConstant = opcode == 3 || random() % 3 != 0;
      const auto constant = std::uint32_t(opcode == 3 ? random() % 9 : random() % 12 << random() % 7);
      lines +=
          fmt::format("%v{} = {} {}i32 %v{}, {}{}\n", step, kOpcodes[opcode], opcode == 6 ? "i1 %c, " : "", step - 1,
                      opcode == 6 ? "i32 " : "", isConstant ? std::to_string(constant) : fmt::format("%v{}", other));
      std::vector<std::uint32_t> results = values.back();
      for (std::size_t i = 0; i < results.size(); ++i) {
        const std::uint32_t a = results[i], b = isConstant ? constant : values[other][i];
        results[i] = std::array{a + b, a - b, a * b, a << b % 32, a & b, a | b, random() % 2 == 0 ? a : b}[opcode];
      }
      values.push_back(std::move(results));
    }
  }
};

TEST(RunTimeProperty, AFindingHoldsForEveryValueTried) {
  std::mt19937 random(2);
  int misaligned = 0;
  int overrunning = 0;
  for (int round = 0; round < 2000; ++round) {
    const Computation offset(random);
    const RuleNames rules = rulesOf(validateListing(listingOf(
        offset.lines + "call %C9M8N16U0S1 @dx.op.linAlgMatrixLoadFromMemory(OP, $floats, i32 %v4, i32 16, i32 0)")));
    for (const std::uint32_t value : offset.values.back()) {
      ASSERT_FALSE(rules.contains("offset-alignment") && value % 32 == 0) << offset.lines << value;
      ASSERT_FALSE(rules.contains("groupshared-bounds") && value <= 128) << offset.lines << value;
    }
    misaligned += static_cast<int>(rules.count("offset-alignment"));
    overrunning += static_cast<int>(rules.count("groupshared-bounds"));
  }
  EXPECT_GT(misaligned, 50);
  EXPECT_GT(overrunning, 50);
}

}  // namespace
}  // namespace minidxnn::test
