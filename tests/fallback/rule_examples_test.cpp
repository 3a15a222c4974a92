#include <vector>

#include "minidxnn/cpp/dispatch.hpp"
#include "minidxnn/cpp/hlsl_compat.hpp"
#include "support/test_support.hpp"

namespace {

namespace documented {
#define WRONG_VALUE
#include "rule_examples.hlsli"
}  // namespace documented

void runExample(void (*example)(uint)) {
  std::vector<std::byte> input(1024);
  std::vector<std::byte> output(1024);
  documented::input = input;
  documented::output = output;
  minidxnn::cpp::dispatch({.threads = {32}}, [&](const minidxnn::cpp::ThreadIds& id) { example(id.groupIndex); });
}

TEST(DocumentedRules, RightExamplesRun) {
#define RUN_RIGHT(id, rule) runExample(documented::right_##id);
  EXPECT_NO_THROW({TYPE_EXAMPLES(RUN_RIGHT)});
  EXPECT_NO_THROW({VALUE_EXAMPLES(RUN_RIGHT)});
}

TEST(DocumentedRules, WrongValuesThrowWithTheRulesName) {
#define EXPECT_WRONG(id, rule) \
  EXPECT_THROWS_WITH(runExample(documented::wrong_##id), minidxnn::cpp::ShaderFault, "[" rule "]");
  VALUE_EXAMPLES(EXPECT_WRONG)
}

}  // namespace
