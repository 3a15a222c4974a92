#pragma once

#include "support/test_support.hpp"

namespace minidxnn::test {

/// The pages name their files without a folder.
class Docs : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::current_path(folder_.path()); }
  void TearDown() override { std::filesystem::current_path(before_); }

 private:
  std::filesystem::path before_ = std::filesystem::current_path();
  ScratchFolder folder_;
};

}  // namespace minidxnn::test
