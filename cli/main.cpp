#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdio>
#include <exception>
#include <new>

#ifndef _WIN32
#include <fcntl.h>
#include <unistd.h>
#endif

#include "commands.hpp"
#include "minidxnn/error.hpp"

namespace minidxnn::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;

/// CLI11 would say only that a subcommand is required.
void explainMissingCommand(CLI::App& app) {
  const std::vector<std::string> words = app.remaining();
  if (words.empty()) return fmt::print(stderr, "{}", app.help());
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  fmt::print(stderr, "minidxnn: there is no command \"{}\"; the commands are {}\n", words.front(),
             fmt::join(names, ", "));
}

/// If standard error is closed, the next file opened would take its number, and the notes with it.
void occupyStandardError() {
#ifndef _WIN32
  if (fcntl(STDERR_FILENO, F_GETFD) != -1) return;
  const int nowhere = open("/dev/null", O_WRONLY);
  if (nowhere < 0 || nowhere == STDERR_FILENO) return;
  dup2(nowhere, STDERR_FILENO);
  close(nowhere);
#endif
}

int run(int argc, char** argv) {
  occupyStandardError();
  CLI::App app("Small neural networks that live inside shaders.", "minidxnn");
  app.set_version_flag("--version", "minidxnn " MINIDXNN_VERSION);
  app.require_subcommand(1);
  addCompressCommand(app);
  addBuildCommand(app);
  addDecompressCommand(app);
  addCompareCommand(app);
  addViewCommand(app);
  addInfoCommand(app);
  addDemoCommand(app);
  addValidateCommand(app);
  addExportCommand(app);
  addDevicesCommand(app);
  addBenchCommand(app);
  app.footer("Each command has its own --help, where a default stands after = or in [brackets].");

  try {
    app.parse(argc, argv);
  } catch (const CLI::RuntimeError& error) {
    return error.get_exit_code();
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);  // --help or --version.
    if (app.get_subcommands().empty()) {
      explainMissingCommand(app);
    } else {
      app.exit(error);
    }
    return kWrongUsage;
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) throw FileError("standard output: cannot be written");
  return 0;
}

}  // namespace
}  // namespace minidxnn::cli

int main(int argc, char** argv) {
  try {
    return minidxnn::cli::run(argc, argv);
  } catch (const std::bad_alloc&) {
    std::fputs("minidxnn: out of memory\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "minidxnn: %s\n", error.what());
  }
  return minidxnn::cli::kFailed;
}
