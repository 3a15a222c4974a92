#include <fmt/core.h>

#include <random>

#include "minidxnn/error.hpp"
#include "support/test_support.hpp"
#include "validate/listings.hpp"

namespace minidxnn::test {
namespace {

std::string summaryOf(std::string_view listing) {
  std::string summary;
  for (const ShaderFinding& finding : validateListing(listing)) {
    summary += fmt::format("{} {} {} {}:{}\n", finding.line, finding.operation, finding.rule, finding.sourceFile,
                           finding.sourceLine);
  }
  return summary;
}

constexpr const char* kSampleSummary =
    "20 MatrixLoadFromMemory groupshared-bounds shaders\\caf\xC3\xA9; tile.hlsl:8\n"
    "28 MatrixStoreToMemory offset-alignment :0\n"
    "41 MatrixLoadFromDescriptor buffer-kind :0\n";

std::string sampleListing() { return replaceAll(readBytes(kSampleListing), "\r", ""); }

TEST(ListingReader, ReportsEveryFaultWithItsLines) { EXPECT_EQ(summaryOf(sampleListing()), kSampleSummary); }

TEST(ListingReader, ReadsAFileAsWindowsSavesIt) {
  const std::string crlf = replaceAll(sampleListing(), "\n", "\r\n");
  std::string littleEndian;
  std::string bigEndian;
  for (const char c : crlf) {
    littleEndian += {c, 0};
    bigEndian += {0, c};
  }
  for (const std::string& saved :
       {crlf, "\xEF\xBB\xBF" + crlf, "\xFF\xFE" + littleEndian, "\xFE\xFF" + bigEndian, littleEndian, bigEndian,
        crlf + "\x1A", replaceAll(crlf, "\n", ""), crlf.substr(0, crlf.size() - 2)}) {
    EXPECT_EQ(summaryOf(saved), kSampleSummary);
  }
}

TEST(ListingReader, RefusesWhatIsNoWholeListing) {
  const std::string sample = sampleListing();
  EXPECT_THROWS_WITH(validateListing("", "empty.ll"), FileError, "empty.ll: cannot be read as a DXIL listing");
  EXPECT_THROWS_WITH(validateListing("\ngroupshared float tile[4];"), FileError, "line 2: expected a definition");
  EXPECT_THROWS_WITH(validateListing("\x89PNG"), FileError, "line 1: only ASCII can stand here");
  EXPECT_THROWS_WITH(validateListing(replaceAll(sample, "%3 = call", "%3 = cal")), FileError,
                     "line 41: expected 'call'");
  EXPECT_THROWS_WITH(validateListing(replaceAll(sample, "@dx.op.group", "@dx.hl.op")), FileError, "-fcgl");
  for (std::size_t length = 0; length + 1 < sample.size(); ++length) {
    ASSERT_THROW(validateListing(sample.substr(0, length)), FileError) << length;
  }
}

TEST(ListingReader, StatesItsLimitOnNesting) {
  const auto nested = [](int depth) {
    return listingOf("@deep = global " + replaceAll(std::string(depth, '['), "[", "[1 x ") + "i32" +
                     std::string(depth, ']'));
  };
  EXPECT_THAT(validateListing(nested(64)), testing::IsEmpty());
  EXPECT_THROWS_WITH(validateListing(nested(65)), FileError, "nest more than 64 deep");
  EXPECT_THROWS_WITH(
      messagesOf("%struct.S = type { %struct.S }\n@s = global %struct.S undef\nbitcast %struct.S* @s to i8*"),
      FileError, "nest more than 64 deep");
}

// Recursion would overflow the stack here, and quadratic work would not end.
TEST(ListingReader, FollowsLongChainsAndWidePhis) {
  constexpr int kLength = 100000;
  std::string lines = "%v0 = add i32 0, 16\n";
  std::string phi = "%o = phi i32 [ 16, %1 ]";
  for (int i = kLength; i > 0; --i) {
    lines += fmt::format("%v{} = add i32 %v{}, 32\n", i, i - 1);
    phi += fmt::format(", [ %v{}, %1 ]", i);
  }
  EXPECT_THAT(messagesOf(lines + phi +
                         "\ncall %C9M4N4U0S1 @dx.op.linAlgMatrixLoadFromMemory(OP, $floats, i32 %o, i32 4, i32 0)"),
              testing::ElementsAre(testing::HasSubstr("always 64 bytes past")));
}

TEST(ListingProperty, ADamagedListingGivesFindingsOnItsLinesOrAFileError) {
  const std::string sample = sampleListing();
  std::mt19937 random(3);
  int read = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string damaged = sample;
    for (int edits = 1 + static_cast<int>(random() % 3); edits > 0; --edits) {
      const std::size_t at = random() % damaged.size();
      const std::size_t length = random() % 12;
      const std::string pieces[] = {"", std::string(1, static_cast<char>(random())), "-99999999999999999999999",
                                    sample.substr(random() % sample.size(), random() % 40)};
      damaged.replace(at, length, pieces[random() % 4]);
    }
    try {
      for (const ShaderFinding& finding : validateListing(damaged)) {
        ASSERT_TRUE(finding.line >= 1 && finding.line <= 1 + std::count(damaged.begin(), damaged.end(), '\n'));
        ASSERT_THAT(finding.message, testing::Not(testing::HasSubstr("{}")));
      }
      ++read;
    } catch (const FileError& error) {
      ASSERT_THAT(error.what(), testing::StartsWith("listing: cannot be read"));
    }
  }
  EXPECT_GT(read, 500);
  EXPECT_LT(read, 4500);
}

}  // namespace
}  // namespace minidxnn::test
