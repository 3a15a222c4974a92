#include "minidxnn/error.hpp"
#include "support/process.hpp"
#include "support/test_support.hpp"
#include "validate/listings.hpp"

namespace minidxnn::test {
namespace {

class WithDxc : public testing::Test {
 protected:
  void SetUp() override {
    if (!runDxc({"--version"})) GTEST_SKIP() << "DXC is neither named by the DXC variable nor on the PATH";
    ASSERT_EQ(runDxc({"--help"}), 0);
    if (readLog(folder_ / "log.txt").find("cs_6_10") == std::string::npos) {
      GTEST_SKIP() << "a retail DXC has no Shader Model 6.10";
    }
  }

  std::optional<int> runDxc(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), dxcProgram());
    for (const std::string& option : dxcHeaderOptions()) arguments.push_back(option);
    return runProgram(arguments, folder_ / "log.txt");
  }

  std::filesystem::path write(std::string_view source) const {
    writeBytes(folder_ / "my shader.hlsl", source);
    return folder_ / "my shader.hlsl";
  }

  ScratchFolder folder_;
};

TEST_F(WithDxc, FindsTheHlslLineInSourceListingAndCompiledShader) {
  const std::filesystem::path source = write(R"(#include <dx/linalg.h>
      using namespace dx::linalg;
      using Tile = Matrix<ComponentType::F32, 16, 16, MatrixUse::A, MatrixScope::Wave>;
      groupshared float tile[256];
      [numthreads(32, 1, 1)] void main() {
        [unroll] for (int i = 0; i < 2; ++i) Tile::Splat(i).Store(tile, 128, 16, MatrixLayout::RowMajor);
      })");
  const std::filesystem::path listing = folder_ / "shader.ll";
  const std::filesystem::path compiled = folder_ / "shader.cso";
  ASSERT_EQ(runDxc({"-T", "cs_6_10", "-Zi", "-Qembed_debug", "-Vd", source.string(), "-Fc", listing.string(), "-Fo",
                    compiled.string()}),
            0);
  for (const std::filesystem::path& path : {source, listing, compiled}) {
    const std::vector<ShaderFinding> findings = validateShader(path);
    ASSERT_EQ(findings.size(), path == source ? 1U : 2U) << path;
    EXPECT_EQ(findings[0].message, "reaches byte 1536 of a 1024-byte array");
    EXPECT_EQ(findings[0].line == 0, path == source);
    EXPECT_THAT(findings[0].sourceFile, testing::EndsWith("my shader.hlsl"));
    EXPECT_EQ(findings[0].sourceLine, 6);
  }
  EXPECT_THROWS_WITH(validateShader(write("void main() { nonsense; }")), FileError, "undeclared identifier 'nonsense'");
}

TEST_F(WithDxc, ReadsSourceInUtf16) {
  writeBytes(folder_ / "beside.hlsli", "#include <dx/linalg.h>\nusing namespace dx::linalg;\n");
  std::string wide = "\xFF\xFE";
  for (const char c : std::string_view(R"(#include "beside.hlsli"
      using Tile = Matrix<ComponentType::F32, 16, 16, MatrixUse::A, MatrixScope::Wave>;
      groupshared float tile[256];
      [shader("compute")] [numthreads(32, 1, 1)]
      void main() { Tile::Splat(1).Store(tile, 128, 16, MatrixLayout::RowMajor); })")) {
    wide += {c, '\0'};
  }
  for (const char* profile : {"cs_6_10", "lib_6_10"}) {
    const std::vector<ShaderFinding> findings = validateShader(write(wide), {.profile = profile});
    ASSERT_EQ(rulesOf(findings), RuleNames{"groupshared-bounds"}) << profile;
    EXPECT_THAT(findings[0].sourceFile, testing::EndsWith("my shader.hlsl"));
    EXPECT_EQ(findings[0].sourceLine, 5);
  }
}

TEST_F(WithDxc, AgreesWithTheDocumentedExamples) {
  const std::filesystem::path shader = write(R"(#include <dx/linalg.h>
      #include "rule_examples.hlsli"
      #define CALL_RIGHT(id, rule) right_##id(thread);
      #define CALL_WRONG(id, rule) wrong_##id(thread);
      [numthreads(32, 1, 1)] void main(uint thread : SV_GroupIndex) {
        TYPE_EXAMPLES(CALL_RIGHT)
        VALUE_EXAMPLES(CALL_RIGHT)
      #ifdef WRONG_VALUE
        VALUE_EXAMPLES(CALL_WRONG)
      #endif
      })");
  EXPECT_EQ(rulesOf(validateShader(shader, {.includeFolders = {MINIDXNN_DOC_EXAMPLES}})), RuleNames{});
  EXPECT_THAT(rulesOf(validateShader(shader, {.defines = {"WRONG_VALUE"}, .includeFolders = {MINIDXNN_DOC_EXAMPLES}})),
              testing::UnorderedElementsAre("layout", "optimal-stride", "stride-alignment", "offset-alignment",
                                            "groupshared-bounds", "undefined-operand"));
}

TEST_F(WithDxc, FindsAWrongAlignAsThisCompilerSpellsIt) {
  const std::filesystem::path shader = write(R"(#include <dx/linalg.h>
      using namespace dx::linalg;
      using Tile = Matrix<ComponentType::F32, 16, 16, MatrixUse::A, MatrixScope::Wave>;
      RWByteAddressBuffer output;
      [numthreads(32, 1, 1)] void main() {
      #ifdef __ARITHMETIC_TYPE
        Tile::Splat(1).Store(output, 0, 64, MatrixLayout::RowMajor, ALIGN);
      #else
        Tile::Splat(1).Store<ALIGN>(output, 0, 64, MatrixLayout::RowMajor);
      #endif
      })");
  EXPECT_EQ(rulesOf(validateShader(shader, {.defines = {"ALIGN=256"}})), RuleNames{});
  EXPECT_EQ(rulesOf(validateShader(shader, {.defines = {"ALIGN=64"}})), RuleNames{"align-argument"});
}

TEST_F(WithDxc, FindsNothingInTheShaderLibrary) {
  const std::vector<std::string> networks[] = {
      {"NET_INPUTS=2", "NET_HIDDEN=64", "NET_OUTPUTS=2", "NET_TYPE=F16", "NET_LAYOUT=OuterProductOptimal"},
      {"NET_INPUTS=2", "NET_HIDDEN=130", "NET_OUTPUTS=2", "NET_TYPE=F16", "NET_LAYOUT=RowMajor"},
      {"NET_INPUTS=6", "NET_HIDDEN=17", "NET_OUTPUTS=4", "NET_TYPE=F32", "NET_LAYOUT=ColMajor"},
      {"NET_INPUTS=2", "NET_HIDDEN=17", "NET_OUTPUTS=2", "NET_TYPE=F16", "NET_LAYOUT=RowMajor",
       "MINIDXNN_WAVE_SIZE=32"}};
  const std::filesystem::path listing = folder_ / "network.ll";
  for (const std::vector<std::string>& defines : networks) {
    std::vector<std::string> arguments = {"-T",
                                          "cs_6_10",
                                          "-enable-16bit-types",
                                          "-I",
                                          (kSourceFolder / "include").string(),
                                          "-Fc",
                                          listing.string(),
                                          (kSourceFolder / "tests/validate/mlp_network.hlsl").string()};
    for (const std::string& define : defines) arguments.push_back("-D" + define);
    SCOPED_TRACE(testing::PrintToString(defines));
    ASSERT_EQ(runDxc(arguments), 0) << readBytes(folder_ / "log.txt");
    const bool isWavePath = defines.back().starts_with("MINIDXNN_WAVE_SIZE");
    EXPECT_TRUE(readBytes(listing).find(isWavePath ? "linAlgMatrixLoadFromMemory" : "linAlgMatVecMul") !=
                std::string::npos);
    EXPECT_EQ(rulesOf(validateShader(listing)), RuleNames{});
  }
}

}  // namespace
}  // namespace minidxnn::test
