// Runs the C++ code of the docs as it stands there.

#include <cmath>

#include "minidxnn/minidxnn.hpp"
#include "support/test_support.hpp"

namespace minidxnn::test {
namespace {

using testing::FloatNear;
using testing::Pointwise;

/// The pages name their files without a folder.
class Docs : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::current_path(folder_.path()); }
  void TearDown() override { std::filesystem::current_path(before_); }

 private:
  std::filesystem::path before_ = std::filesystem::current_path();
  TemporaryFolder folder_;
};

TEST_F(Docs, TheApiPageLearnsExclusiveOr) {
#include "api.inc"
  EXPECT_THAT(outputs, Pointwise(FloatNear(0.02F), targets));
  EXPECT_LT(loss, 1e-3);
  EXPECT_NEAR(parameterGradients.back(), 4, 0.01) << "the last bias takes each sample's gradient whole";
  EXPECT_EQ(resumed.status().steps, 301);
}

}  // namespace
}  // namespace minidxnn::test
