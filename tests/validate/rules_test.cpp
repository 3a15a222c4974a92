#include <map>
#include <sstream>

#include "minidxnn/cpp/linalg/verdict.hpp"
#include "support/test_support.hpp"
#include "validate/listings.hpp"

namespace minidxnn::test {
namespace {

/// One operation that is valid, and the changes to it that each break one rule alone.
struct RuleCases {
  struct Change {
    const char* from;
    const char* to;
    const char* rule;
  };

  std::string valid;
  std::vector<Change> changes;
};

// clang-format off
const RuleCases kRuleCases[] = {
    {"call %C8M4N4U0S1 @dx.op.linAlgFillMatrix(OP, i32 1)\n!0 = !{!\"cs\", i32 6, i32 10}",
     {{"C8", "C1", "component-type"}, {"C8", "C17", "component-type"}, {"M4", "M0", "matrix-type"},
      {"U0", "U3", "matrix-type"}, {"S1", "S3", "matrix-type"}, {"%C8M4N4U0S1", "%dx.types.LinAlgMatrixX", "matrix-type"},
      {"N4", "N3", "k-dimension"}, {"N4", "N129", "k-dimension"}, {"M4N4U0", "M3N4U1", "k-dimension"},
      {"S1", "S0", "cooperative-scope"}, {"i32 1)", "i32 undef)", "undefined-operand"},
      {"OP", "i32 %op", "constant-operand"}, {"Fill", "Spill", "call-signature"},
      {"i32 1)", "<2 x i32> %v)", "call-signature"}, {"%C8M4N4U0S1", "void", "call-signature"},
      {"cs", "ms", "shader-stage"}, {"i32 10", "i32 9", "shader-model"}}},
    {"call %C23M2000N1024U0S2 @dx.op.linAlgFillMatrix(OP, float 1.0)", {{"N1024", "N1025", "k-dimension"}}},
    {"call %C9M4N8U1S1 @dx.op.linAlgCopyConvertMatrix(OP, %C8M8N4U0S1 %m, i1 true)",
     {{"true", "false", "cast-shape"}, {"true", "%t", "constant-operand"}, {"U1S1", "U1S2", "same-scope"},
      {"S1", "S0", "cooperative-scope"}}},
    {"bitcast i32 %x to float", {{"i32", "%C8M4N4U0S1", "matrix-bitcast"}, {"float", "%C8M4N4U0S1", "matrix-bitcast"}}},

    {"call %C9M4N6U2S1 @dx.op.linAlgMatrixMultiply(OP, %C8M4N8U0S1 %a, %C8M8N6U1S1 %b)",
     {{"U0", "U1", "matrix-use"}, {"U1", "U0", "matrix-use"}, {"U2", "U0", "matrix-use"}, {"S1", "S0", "cooperative-scope"},
      {"U1S1", "U1S2", "same-scope"}, {"U2S1", "U2S2", "same-scope"}, {"M8", "M16", "multiply-k"},
      {"C9M4N6", "C9M6N4", "multiply-shape"}}},
    {"call %C9M4N6U2S2 @dx.op.linAlgMatrixMultiplyAccumulate(OP, %C8M4N1U0S2 %a, %C8M1N6U1S2 %b, %C8M4N6U2S2 %c)",
     {{"U2S2 %c", "U0S2 %c", "matrix-use"}, {"S2 %c", "S1 %c", "same-scope"}, {"C8M4N6", "C8M4N7", "multiply-shape"},
      {"C9M4", "C9M5", "multiply-shape"}, {"N1", "N2", "multiply-k"}}},
    {"call %C9M4N6U2S1 @dx.op.linAlgMatrixAccumulate(OP, %C9M4N6U2S1 %a, %C8M4N6U1S1 %b)",
     {{"call %C9", "call %C8", "same-type"}, {"U1", "U2", "matrix-use"}, {"U2", "U0", "matrix-use"},
      {"U1S1", "U1S2", "same-scope"}, {"C8M4", "C8M5", "accumulate-shape"}}},

    {"call i32 @dx.op.linAlgMatrixLength(OP, %C8M4N4U0S1 %m)", {{"C8", "C21", "element-access"}}},
    {"call <2 x i32> @dx.op.linAlgMatrixGetCoordinate(OP, %C8M4N4U0S1 %m, i32 0)", {{"S1", "S0", "cooperative-scope"}}},
    {"call half @dx.op.linAlgMatrixGetElement(OP, %C8M4N4U0S1 %m, i32 0)", {{"C8", "C23", "element-access"}}},
    {"call %C4M4N4U0S1 @dx.op.linAlgMatrixSetElement(OP, %C4M4N4U0S1 %m, i32 0, i32 1)",
     {{"C4", "C19", "element-access"}, {"call %C4M4", "call %C4M5", "same-type"}}},
    {"call i32 @dx.op.linAlgMatrixQueryAccumulatorLayout(OP)", {{"OP", "", "call-signature"}}},

    {"call <3 x half> @dx.op.linAlgMatVecMulAdd(OP, %C21M3N7U0S0 %m, i1 true, <2 x i32> %x, i32 21, <3 x half> %b)",
     {{"S0", "S1", "thread-scope"}, {"U0", "U2", "matrix-use"}, {"N7", "N9", "vector-length"},
      {"call <3", "call <4", "vector-length"}, {", <3", ", <4", "vector-length"}, {"half> %b", "float> %b", "bias-type"},
      {"true", "false", "signed-result"}, {"i32 21", "i32 18", "component-type"}, {"i32 21", "i32 %t", "constant-operand"}}},
    {"call <3 x i32> @dx.op.linAlgMatVecMul(OP, %C20M3N4U0S0 %m, i1 false, <1 x i32> %x, i32 20)",
     {{"i32 20", "i32 5", "vector-length"}}},
    {"call %C8M3N5U2S0 @dx.op.linAlgMatrixOuterProduct(OP, <3 x half> %a, <5 x half> %b)",
     {{"S0", "S1", "thread-scope"}, {"U2", "U0", "matrix-use"}, {"M3", "M4", "vector-length"}, {"N5", "N4", "vector-length"},
      {"C8", "C9", "vector-type"}, {"5 x half", "5 x float", "vector-type"}}},
    {"call %C19M8N8U2S0 @dx.op.linAlgMatrixOuterProduct(OP, <2 x i32> %a, <8 x i32> %b)", {{"<2", "<3", "vector-length"}}},
    {"call <2 x i32> @dx.op.linAlgConvert(OP, <7 x half> %x, i32 8, i32 22)",
     {{"<2", "<1", "vector-length"}, {"half", "float", "vector-type"}, {"2 x i32", "2 x half", "vector-type"},
      {"i32 22", "i32 0", "component-type"}}},

    {"call %C8M4N4U0S0 @dx.op.linAlgMatrixLoadFromDescriptor(OP, $in, i32 256, i32 0, i32 3, i32 128)",
     {{"$in", "$out", "buffer-kind"}, {"256", "64", "offset-alignment"}, {"i32 0,", "i32 16,", "optimal-stride"},
      {"i32 0,", "i32 %s,", "constant-operand"}, {"i32 3", "i32 6", "layout"}, {"S0", "S1", "layout"},
      {"128", "64", "align-argument"}, {"128", "0", "align-argument"}}},
    {"call %C8M4N4U0S1 @dx.op.linAlgMatrixLoadFromDescriptor(OP, $out, i32 %o, i32 %s, i32 1, i32 256)",
     {{"$out", "$structured", "buffer-kind"}, {"%s", "8", "stride-alignment"}}},
    {"call void @dx.op.linAlgMatrixStoreToDescriptor(OP, %C8M4N4U0S1 %m, $out, i32 256, i32 0, i32 1, i32 128)",
     {{"$out", "$in", "buffer-kind"}, {"S1", "S0", "cooperative-scope"}, {"i32 1,", "i32 2,", "layout"},
      {"256", "64", "offset-alignment"}}},
    {"call void @dx.op.linAlgMatrixAccumulateToDescriptor(OP, %C8M4N4U2S0 %m, $out, i32 64, i32 0, i32 4, i32 128)",
     {{"$out", "$in", "buffer-kind"}, {"U2", "U0", "matrix-use"}, {"i32 4", "i32 0", "layout"}, {"S0", "S2", "layout"},
      {"64", "32", "offset-alignment"}}},
    {"call void @dx.op.linAlgVectorAccumulateToDescriptor(OP, $out, i32 192, i32 64, <3 x half> %x)",
     {{"$out", "$in", "buffer-kind"}, {"192", "96", "offset-alignment"}, {"64", "32", "align-argument"}}},

    {"call %C9M8N16U0S1 @dx.op.linAlgMatrixLoadFromMemory(OP, $floats, i32 128, i32 16, i32 0)",
     {{"S1", "S0", "cooperative-scope"}, {"C9", "C4", "groupshared-type"}, {"$floats", "float* %p", "groupshared-type"},
      {"$floats", "i8 addrspace(3)* %p", "groupshared-type"}, {"i32 0)", "i32 4)", "layout"},
      {"128", "16", "offset-alignment"}, {"i32 16", "i32 14", "stride-alignment"}, {"128", "160", "groupshared-bounds"},
      {"i32 0)", "i32 1)", "groupshared-bounds"}, {"i32 16", "i32 -16", "groupshared-bounds"}}},
    {"call void @dx.op.linAlgMatrixStoreToMemory(OP, %C10M4N4U1S2 %m, <2 x i32> addrspace(3)* %p, i32 16, i32 4, i32 %l)",
     {{"C10", "C9", "offset-alignment"}, {"2 x i32", "2 x i64", "groupshared-type"}}},
    {"@words = addrspace(3) global [64 x i32] undef\n"
     "call void @dx.op.linAlgMatrixAccumulateToMemory(OP, %C9M16N16U2S1 %m, [64 x i32] addrspace(3)* @words, i32 19, "
     "i32 0, i32 16, i32 0)",
     {{"i32 19", "i32 9", "groupshared-bounds"}, {"i32 19", "i32 1", "component-type"}, {"U2", "U1", "matrix-use"},
      {"x i32", "x float", "groupshared-type"}}},

    // The forms of DXC's 1.10.2605 previews.
    {"call <3 x half> @dx.op.linAlgMatVecMulAdd(OP, %C8M3N7U0S0 %m, i1 true, <7 x half> %x, i32 8, <3 x half> %b, i32 8)",
     {{", <3", ", <4", "vector-length"}, {"i32 8)", "i32 1)", "component-type"}, {"i32 8)", "i32 %t)", "constant-operand"}}},
    {"call void @dx.op.linAlgMatrixAccumulateToDescriptor(OP, %C8M4N4U2S0 %m, $out, i32 64, i32 0, i32 4, i32 0)",
     {{"i32 0)", "i32 32)", "align-argument"}, {"64", "32", "offset-alignment"}}},
    {"call void @dx.op.linAlgVectorAccumulateToDescriptor(OP, <3 x half> %x, $out, i32 192, i32 64)",
     {{"$out", "$in", "buffer-kind"}, {"192", "96", "offset-alignment"}, {"64", "32", "align-argument"}}},
    {"call void @dx.op.linAlgMatrixAccumulateToMemory(OP, %C9M8N16U2S1 %m, $floats, i32 128, i32 16, i32 0)",
     {{"128", "160", "groupshared-bounds"}, {"C9", "C4", "groupshared-type"}, {"U2", "U1", "matrix-use"}}},
};
// clang-format on

TEST(Rules, EachIsBrokenAloneByOneChangeToAValidCall) {
  RuleNames covered = {"buffer-bounds", "uniform-flow", "uniform-arguments"};  // Only the C++ fallback can tell these.
  for (const RuleCases& cases : kRuleCases) {
    EXPECT_THAT(messagesOf(cases.valid), testing::IsEmpty()) << cases.valid;
    for (const RuleCases::Change& change : cases.changes) {
      const std::string wrong = replaceAll(cases.valid, change.from, change.to);
      EXPECT_EQ(rulesOf(validateListing(listingOf(wrong))), RuleNames{change.rule}) << wrong;
      covered.insert(change.rule);
    }
  }
  EXPECT_EQ(covered, RuleNames(std::begin(cpp::detail::kRuleNames), std::end(cpp::detail::kRuleNames)));
}

TEST(Rules, StagesOfALibraryReachTheFunctionsThatTheyCall) {
  const std::string library = R"(
      call void @helper()
      }
      define void @helper() {
      call void @main()
      call %C8M4N4U0S1 @dx.op.linAlgFillMatrix(OP, i32 1)
      !0 = !{!"lib", i32 6, i32 10}
      !dx.entryPoints = !{!1}
      !1 = !{void ()* @main, !"main", null, null, !2}
      !2 = !{i32 6, i32 8, i32 8, i32 11})";
  EXPECT_THAT(messagesOf(library), testing::ElementsAre(testing::HasSubstr("the miss stage uses it")));
  EXPECT_THAT(messagesOf(replaceAll(library, "i32 11", "i32 5")), testing::IsEmpty());
  EXPECT_THAT(messagesOf(replaceAll(library, "call void @helper()", "")), testing::IsEmpty());
}

TEST(Rules, AllAreDocumentedAndTheExamplesInDxilHold) {
  struct Example {
    std::string wrong;
    std::string right;
    bool isDxil = false;
  };
  std::map<std::string, Example> examples;
  std::istringstream doc(readBytes(kSourceFolder / "docs/linalg-rules.md"));
  std::string rule;
  bool isDxil = false;
  for (std::string line; std::getline(doc, line);) {
    isDxil = isDxil || line.starts_with("## Rules about DXIL");
    if (line.starts_with("### ")) examples[rule = line.substr(4, line.find_last_not_of('\r') - 3)].isDxil = isDxil;
    if (rule.empty()) continue;
    if (line.starts_with(' ') || line.starts_with('-')) examples[rule].wrong += line.substr(1) + "\n";
    if (line.starts_with(' ') || line.starts_with('+')) examples[rule].right += line.substr(1) + "\n";
  }

  EXPECT_EQ(examples.size(), std::size(cpp::detail::kRuleNames));
  for (const char* name : cpp::detail::kRuleNames) {
    const Example& example = examples[name];
    EXPECT_NE(example.wrong, example.right) << name;
    if (!example.isDxil) continue;
    EXPECT_EQ(rulesOf(validateListing(listingOf(example.wrong))), RuleNames{name});
    EXPECT_THAT(messagesOf(example.right), testing::IsEmpty()) << name;
  }
}

TEST(Rules, GiveEveryVerdictOfTheSharedCases) {
  SKIP_WITHOUT_TEST_DATA();
  const std::filesystem::path folder = *testData() / "linalg-cases";
  std::istringstream table(readBytes(folder / "expected.tsv"));
  std::string rest;
  std::getline(table, rest);
  int count = 0;
  for (std::string name, verdict; table >> name >> verdict && std::getline(table, rest); ++count) {
    EXPECT_EQ(rulesOf(validateShader(folder / (name + ".ll"))).size(), verdict == "valid" ? 0U : 1U) << name << rest;
  }
  EXPECT_GE(count, 48);
}

}  // namespace
}  // namespace minidxnn::test
