#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "support/files.hpp"

namespace minidxnn::test {

/// The folder that MINIDXNN_TEST_DATA names, if it is set.
std::optional<std::filesystem::path> testData();

std::string readBytes(const std::filesystem::path& path);
void writeBytes(const std::filesystem::path& path, std::string_view bytes);

}  // namespace minidxnn::test

#define SKIP_WITHOUT_TEST_DATA() \
  if (!minidxnn::test::testData()) GTEST_SKIP() << "MINIDXNN_TEST_DATA is not set"

/// Expects `statement` to throw `Exception` with `text` in its message.
#define EXPECT_THROWS_WITH(statement, Exception, text) \
  EXPECT_THAT([&] { statement; }, testing::ThrowsMessage<Exception>(testing::HasSubstr(text)))
