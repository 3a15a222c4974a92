#pragma once

#include <CLI/CLI.hpp>
#include <cmath>
#include <string>

namespace minidxnn::cli {

// Each adds a subcommand whose callback does the work. A callback fails by throwing: an Error is printed and gives
// exit status 1, a CLI::ValidationError gives 2, and CLI::RuntimeError(1) gives 1 without a further word.

void addBenchCommand(CLI::App& app);
void addBuildCommand(CLI::App& app);
void addCompressCommand(CLI::App& app);
void addDecompressCommand(CLI::App& app);
void addCompareCommand(CLI::App& app);
void addViewCommand(CLI::App& app);
void addInfoCommand(CLI::App& app);
void addDemoCommand(CLI::App& app);
void addDevicesCommand(CLI::App& app);
void addValidateCommand(CLI::App& app);
void addExportCommand(CLI::App& app);

/// -o. It refuses an empty name, which is what a script's unset variable gives.
inline CLI::Option* addOutputOption(CLI::App& command, std::string& path, const std::string& help) {
  return command.add_option("-o,--output", path, help)->check([](const std::string& name) {
    return name.empty() ? "the name is empty" : "";
  });
}

/// CLI11's own checks let NaN through, and print their bounds at great length.
inline CLI::Validator aboveZero() {
  return {[](const std::string& text) {
            const double value = std::strtod(text.c_str(), nullptr);
            return value > 0 && std::isfinite(value) ? "" : '"' + text + "\" is not a number above 0";
          },
          ""};
}

/// Its bounds stay out of the help.
inline CLI::Validator between(int lowest, int highest) { return CLI::Range(lowest, highest).description(""); }

/// --force, for OutputOptions::force.
inline void addForceFlag(CLI::App& command, bool& force) {
  command.add_flag("--force", force, "Replace an existing file, even one that is not an earlier output of this source");
}

}  // namespace minidxnn::cli
