#include <fmt/core.h>

#include "support/process.hpp"
#include "support/test_support.hpp"
#include "validate/listings.hpp"

namespace minidxnn::test {
namespace {

using testing::HasSubstr;

class ValidateCommand : public testing::Test {
 protected:
  std::string write(const std::string& name, std::string_view content) const {
    writeBytes(folder_ / name, content);
    return (folder_ / name).string();
  }

  /// Runs the command, with `dxc` as the DXC variable, and keeps what it prints.
  int run(std::vector<std::string> arguments, const std::string& dxc = "no-such-compiler") {
    arguments.insert(arguments.begin(), {MINIDXNN_CMAKE, "-E", "env", "DXC=" + dxc, MINIDXNN_PROGRAM, "validate"});
    const std::optional<int> status = runProgram(arguments, folder_ / "printed.txt");
    printed_ = replaceAll(readBytes(folder_ / "printed.txt"), "\r", "");
    return status.value_or(-1);
  }

  ScratchFolder folder_;
  std::string valid_ = write("valid.ll", listingOf(""));
  std::string sample_ = kSampleListing.string();
  std::string printed_;
};

TEST_F(ValidateCommand, SucceedsOnlyIfEveryFileIsValid) {
  EXPECT_EQ(run({valid_}), 0);
  EXPECT_EQ(printed_, valid_ + ": valid\n");

  EXPECT_EQ(run({"missing.ll", sample_, valid_}), 1);
  EXPECT_THAT(printed_, HasSubstr("minidxnn: missing.ll: no such file\n"));
  EXPECT_THAT(printed_,
              HasSubstr(sample_ + ":20: error: MatrixLoadFromMemory: reaches byte 1536 of a 1024-byte array "
                                  "[groupshared-bounds]\nshaders\\caf\xC3\xA9; tile.hlsl:8: note: called here\n"));
  EXPECT_THAT(printed_, HasSubstr(":41: error: "));
  EXPECT_THAT(printed_, HasSubstr(valid_ + ": valid\n"));
}

TEST_F(ValidateCommand, ExitsWithTwoOnWrongUsage) {
  const std::string program = MINIDXNN_PROGRAM;
  EXPECT_EQ(runProgram(std::vector<std::string>{program, "validate"}, folder_ / "log"), 2);
  EXPECT_EQ(runProgram(std::vector<std::string>{program, "validate", valid_, "--fast"}, folder_ / "log"), 2);
}

TEST_F(ValidateCommand, PrintsOnlyJsonWhenAsked) {
  EXPECT_EQ(run({"--json", valid_, write("notes.txt", "notes"), sample_}), 1);
  const std::string json = replaceAll(replaceAll(printed_, "\n", ""), "  ", "");
  EXPECT_TRUE(json.starts_with("[{") && json.ends_with("}]")) << json;
  EXPECT_THAT(json, HasSubstr(R"(valid.ll","valid": true,"findings": []})"));
  EXPECT_THAT(json, HasSubstr(R"(notes.txt","valid": false,"findings": [],"error": ")"));
  EXPECT_THAT(json, HasSubstr(R"({"rule": "groupshared-bounds","operation": "MatrixLoadFromMemory","message": )"
                              R"("reaches byte 1536 of a 1024-byte array","line": 20,"source_file": "shaders\\)"));
  EXPECT_THAT(json, HasSubstr(R"(tile.hlsl","source_line": 8})"));
}

TEST_F(ValidateCommand, SaysWhatToDoWithoutDxc) {
  EXPECT_EQ(run({write("shader.HLSL", ""), write("shader.spv", "\x03\x02\x23\x07")}), 1);
  EXPECT_THAT(printed_, HasSubstr("needs DXC, but 'no-such-compiler' cannot be run; set the DXC variable"));
  EXPECT_THAT(printed_, HasSubstr("this is SPIR-V"));
}

TEST_F(ValidateCommand, SaysWhatToDoWithARetailDxc) {
#ifdef _WIN32
  GTEST_SKIP() << "the stand-in for DXC is a shell script";
#endif
  const std::string dxc = write("retail", "#!/bin/sh\necho 'error: invalid profile cs_6_10' >&2\nexit 5\n");
  std::filesystem::permissions(dxc, std::filesystem::perms::owner_all);
  EXPECT_EQ(run({write("shader.hlsl", "")}, dxc), 1);
  EXPECT_THAT(printed_, HasSubstr("has no Shader Model 6.10, which LinAlg needs; set the DXC variable to a preview"));
}

TEST_F(ValidateCommand, KnowsSourceUnderAnyName) {
  const std::string kernel = (kSourceFolder / "example/kernel/01_texture_inference.comp").string();
  for (const std::string& source : {kernel, write("shader.usf", "\xEF\xBB\xBF#include <dx/linalg.h>\r\n")}) {
    EXPECT_EQ(run({source}), 1);
    EXPECT_THAT(printed_, HasSubstr("needs DXC"));
  }
  EXPECT_EQ(run({write("debug.txt", listingOf("") + "\n!99 = !{!\"a.hlsl\", !\"\\0A#include <b>\"}\n")}), 0);
}

TEST_F(ValidateCommand, PassesItsOptionsToDxcAndShowsItsErrors) {
#ifdef _WIN32
  GTEST_SKIP() << "the stand-in for DXC is a shell script";
#endif
  const std::string dxc = write("fake dxc", "#!/bin/sh\nprintf '<%s>' \"$@\"\nprintf '\\nsecond line' >&2\nexit 5\n");
  std::filesystem::permissions(dxc, std::filesystem::perms::owner_all);
  const std::string shader = write("a $b.hlsl", "");
  EXPECT_EQ(run({"-T", "ps_6_10", "-Eshade", "-DA=1", "-D", "B=x y,z", "-I", "my folder", shader}, dxc), 1);
  EXPECT_THAT(printed_, HasSubstr("DXC ended with status 5 and no listing:\n<-T><ps_6_10>"));
  EXPECT_THAT(printed_, HasSubstr("<-E><shade><-enable-16bit-types><-D><A=1><-D><B=x y,z><-I><my folder>"));
  EXPECT_THAT(printed_, HasSubstr(fmt::format("<{}>\nsecond line", shader)));

  run({"--no-16bit-types", shader}, dxc);
  EXPECT_THAT(printed_, HasSubstr("<-E><main><-Fc>"));
}

}  // namespace
}  // namespace minidxnn::test
