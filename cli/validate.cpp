#include "minidxnn/validate.hpp"

#include <fmt/format.h>

#include <memory>
#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "minidxnn/error.hpp"

namespace minidxnn::cli {
namespace {

struct ValidateArguments {
  std::vector<std::string> files;
  std::vector<std::string> includeFolders;
  ShaderCompileOptions options;
  bool json = false;
};

struct ShaderReport {
  std::string file;
  std::vector<ShaderFinding> findings;
  /// Why the file could not be checked.
  std::string error;

  bool valid() const { return findings.empty() && error.empty(); }
};

ShaderReport checkShaderFile(const std::string& file, const ShaderCompileOptions& options) {
  try {
    return {file, validateShader(file, options)};
  } catch (const FileError& error) {
    return {file, {}, error.what()};
  }
}

/// In the form that compilers use, so that editors can follow it.
void printShaderReport(const ShaderReport& report) {
  if (report.valid()) fmt::print("{}: valid\n", report.file);
  for (const ShaderFinding& finding : report.findings) {
    const std::string source =
        finding.sourceLine > 0 ? fmt::format("{}:{}", finding.sourceFile, finding.sourceLine) : report.file;
    const std::string place = finding.line > 0 ? fmt::format("{}:{}", report.file, finding.line) : source;
    fmt::print("{}: error: {}: {} [{}]\n", place, finding.operation, finding.message, finding.rule);
    if (finding.line > 0 && finding.sourceLine > 0) fmt::print("{}: note: called here\n", source);
  }
  std::fflush(stdout);
  if (!report.error.empty()) fmt::print(stderr, "minidxnn: {}\n", report.error);
}

nlohmann::ordered_json shaderReportAsJson(const ShaderReport& report) {
  auto findings = nlohmann::ordered_json::array();
  for (const ShaderFinding& finding : report.findings) {
    nlohmann::ordered_json& entry = findings.emplace_back();
    entry["rule"] = finding.rule;
    entry["operation"] = finding.operation;
    entry["message"] = finding.message;
    if (finding.line > 0) entry["line"] = finding.line;
    if (finding.sourceLine > 0) {
      entry["source_file"] = finding.sourceFile;
      entry["source_line"] = finding.sourceLine;
    }
  }
  nlohmann::ordered_json json{{"file", report.file}, {"valid", report.valid()}, {"findings", findings}};
  if (!report.error.empty()) json["error"] = report.error;
  return json;
}

void runValidate(const ValidateArguments& arguments) {
  ShaderCompileOptions options = arguments.options;
  options.includeFolders.assign(arguments.includeFolders.begin(), arguments.includeFolders.end());

  bool allValid = true;
  auto reports = nlohmann::ordered_json::array();
  for (const std::string& file : arguments.files) {
    const ShaderReport report = checkShaderFile(file, options);
    allValid = allValid && report.valid();
    arguments.json ? reports.push_back(shaderReportAsJson(report)) : printShaderReport(report);
  }
  // A file's name need not be UTF-8.
  if (arguments.json) fmt::print("{}\n", reports.dump(2, ' ', false, nlohmann::json::error_handler_t::replace));
  if (!allValid) throw CLI::RuntimeError(1);
}

}  // namespace

void addValidateCommand(CLI::App& app) {
  const auto arguments = std::make_shared<ValidateArguments>();
  ShaderCompileOptions& options = arguments->options;
  CLI::App* command = app.add_subcommand("validate", "Check shaders against the rules of LinAlg");
  command->add_option("FILE", arguments->files, "DXIL listings; with DXC, also HLSL source and compiled shaders")
      ->required();
  command->add_option("-T", options.profile, "DXC's target profile")->capture_default_str();
  command->add_option("-E", options.entryPoint, "The entry point")->capture_default_str();
  command->add_option("-D", options.defines, "Define a macro: NAME or NAME=VALUE")->allow_extra_args(false);
  command->add_option("-I", arguments->includeFolders, "Add a folder to the include path")->allow_extra_args(false);
  command->add_flag_callback(
      "--no-16bit-types", [&options] { options.enable16BitTypes = false; }, "Compile without -enable-16bit-types");
  command->add_flag("--json", arguments->json, "Print JSON");
  command->callback([arguments] { runValidate(*arguments); });
}

}  // namespace minidxnn::cli
