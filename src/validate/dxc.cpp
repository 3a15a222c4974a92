#include "validate/dxc.hpp"

#include <fmt/core.h>

#include <string>

#include "minidxnn/error.hpp"
#include "support/files.hpp"
#include "support/process.hpp"

namespace minidxnn::dxil {
namespace {

namespace fs = std::filesystem;

std::vector<std::byte> runDxc(const fs::path& shader, std::vector<std::string> command,
                              std::optional<std::string_view> decoded = {}) {
  const ScratchFolder scratch;
  const fs::path input = decoded ? scratch.path() / kDecodedSourceName : shader;
  if (decoded) {
    writeFileAtomically(input, std::as_bytes(std::span(*decoded)));
    command.insert(command.begin(), {"-I", argumentFor(fs::absolute(shader).parent_path())});
  }
  const fs::path listing = scratch.path() / "listing.ll";
  const fs::path log = scratch.path() / "log.txt";
  command.insert(command.begin(), dxcProgram());
  command.insert(command.end(), {"-Fc", argumentFor(listing), argumentFor(input)});

  const std::optional<int> status = runProgram(command, log);
  if (!status) {
    throwFileError(shader, fmt::format("this file needs DXC, but {}; set the DXC variable to the compiler's path, or "
                                       "give the listing that `dxc -Fc` writes",
                                       whyDxcDidNotStart()));
  }
  if (*status != 0 || !fs::exists(listing)) {
    const std::string printed = readLog(log);
    if (printed.starts_with("error: invalid profile") && printed.ends_with("_6_10")) {
      throwFileError(shader, fmt::format("'{}' has no Shader Model 6.10, which LinAlg needs; set the DXC variable to "
                                         "a preview, 1.10.2605.2 or later",
                                         dxcProgram()));
    }
    // Not throwFileError, which would join DXC's lines.
    throw FileError(
        fmt::format("{}: DXC ended with status {} and no listing:\n{}", displayName(shader), *status, printed));
  }
  return readFile(listing, kMaxListingBytes);
}

}  // namespace

std::vector<std::byte> compileToListing(const fs::path& source, const ShaderCompileOptions& options,
                                        std::optional<std::string_view> decoded) {
  std::vector<std::string> command = {"-T", options.profile, "-Vd", "-Zi", "-Qembed_debug"};
  if (!options.profile.starts_with("lib_")) command.insert(command.end(), {"-E", options.entryPoint});
  if (options.enable16BitTypes) command.emplace_back("-enable-16bit-types");
  for (const std::string& define : options.defines) command.insert(command.end(), {"-D", define});
  for (const fs::path& folder : options.includeFolders) command.insert(command.end(), {"-I", argumentFor(folder)});
  for (const std::string& option : dxcHeaderOptions()) command.push_back(option);
  return runDxc(source, std::move(command), decoded);
}

std::vector<std::byte> disassemble(const fs::path& compiled) { return runDxc(compiled, {"-dumpbin"}); }

}  // namespace minidxnn::dxil
