#include "minidxnn/spirv.hpp"

#include "support/test_support.hpp"

namespace minidxnn::test {
namespace {

TEST(DeclaringSpirvExtensions, AddsWhatACapabilityNeedsAfterTheCapabilitiesAndOnlyOnce) {
  const std::vector<std::uint32_t> start{0x07230203, 0x00010600, 0, 1, 0, 0x00020011, 1, 0x00020011, 5394};
  const std::vector<std::uint32_t> memoryModel{0x0003000E, 0, 3};
  std::vector<std::uint32_t> words = start;
  words.insert(words.end(), memoryModel.begin(), memoryModel.end());
  declareSpirvExtensions(words);
  declareSpirvExtensions(words);

  ASSERT_EQ(words.size(), start.size() + 8 + memoryModel.size());
  EXPECT_TRUE(std::equal(start.begin(), start.end(), words.begin()));
  EXPECT_EQ(words[start.size()], 0x0008000AU);
  EXPECT_STREQ(reinterpret_cast<const char*>(&words[start.size() + 1]), "SPV_NV_cooperative_vector");
  EXPECT_TRUE(std::equal(memoryModel.rbegin(), memoryModel.rend(), words.rbegin()));
}

TEST(DeclaringSpirvExtensions, LeavesOtherModulesAloneAndRefusesOtherBytes) {
  std::vector<std::uint32_t> words{0x07230203, 0x00010600, 0, 1, 0, 0x00020011, 1, 0x00020011};
  declareSpirvExtensions(words);
  EXPECT_EQ(words.size(), 8U);
  words[0] = 0x43425844;
  EXPECT_THROWS_WITH(declareSpirvExtensions(words), ArgumentError, "SPIR-V");
}

}  // namespace
}  // namespace minidxnn::test
