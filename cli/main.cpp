#include <cstdio>
#include <exception>
#include <new>

#include "commands.hpp"

namespace minidxnn::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;

int run(int argc, char** argv) {
  CLI::App app("Small neural networks that live inside shaders.", "minidxnn");
  app.set_version_flag("--version", "minidxnn " MINIDXNN_VERSION);
  app.require_subcommand(1);
  addCompressCommand(app);
  addDecompressCommand(app);
  addCompareCommand(app);
  addInfoCommand(app);
  addDemoCommand(app);
  addValidateCommand(app);
  addExportCommand(app);
  addDevicesCommand(app);
  addBenchCommand(app);

  try {
    app.parse(argc, argv);
  } catch (const CLI::RuntimeError& error) {
    return error.get_exit_code();
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kWrongUsage;
  }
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
