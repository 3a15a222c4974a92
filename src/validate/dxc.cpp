#include "validate/dxc.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <random>
#include <string>
#include <system_error>

#include "minidxnn/error.hpp"
#include "support/files.hpp"
#include "validate/process.hpp"

namespace minidxnn::dxil {
namespace {

namespace fs = std::filesystem;

/// A new folder of the user's own, removed with its contents at the end of the scope.
class ScratchFolder {
 public:
  explicit ScratchFolder(const fs::path& shader) {
    std::error_code error;
    std::random_device random;
    path_ = fs::temp_directory_path(error) / fmt::format("minidxnn-{:08x}{:08x}", random(), random());
    if (error || !fs::create_directory(path_, error)) {
      throwFileError(shader, "no temporary folder can be made for DXC's output: " + error.message());
    }
    fs::permissions(path_, fs::perms::owner_all, error);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

/// The path in UTF-8, written so that it cannot be taken for an option.
std::string argumentFor(const fs::path& path) {
  const std::u8string text = path.u8string();
  return (text.starts_with(u8'-') || text.starts_with(u8'@') ? "./" : "") + std::string(text.begin(), text.end());
}

std::vector<std::byte> runDxc(const fs::path& shader, std::vector<std::string> command) {
  const char* variable = std::getenv("DXC");
  const bool isNamed = variable != nullptr && *variable != 0;
  const ScratchFolder scratch(shader);
  const fs::path listing = scratch.path() / "listing.ll";
  const fs::path log = scratch.path() / "log.txt";
  command.insert(command.begin(), isNamed ? variable : "dxc");
  command.insert(command.end(), {"-Fc", argumentFor(listing), argumentFor(shader)});

  const std::optional<int> status = runProgram(command, log);
  if (!status) {
    throwFileError(shader, fmt::format("this file needs DXC, but {}; set the DXC variable to the compiler's path, or "
                                       "give the listing that `dxc -Fc` writes",
                                       isNamed ? fmt::format("'{}' cannot be run", variable) : "none is on the PATH"));
  }
  if (*status != 0 || !fs::exists(listing)) {
    const std::vector<std::byte> bytes = readFile(log, kMaxListingBytes);
    std::string printed(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    printed.erase(printed.find_last_not_of(" \r\n") + 1);
    // Not throwFileError, which would join DXC's lines.
    throw FileError(
        fmt::format("{}: DXC ended with status {} and no listing:\n{}", displayName(shader), *status, printed));
  }
  return readFile(listing, kMaxListingBytes);
}

}  // namespace

std::vector<std::byte> compileToListing(const fs::path& source, const ShaderCompileOptions& options) {
  std::vector<std::string> command = {"-T", options.profile, "-Vd", "-Zi", "-Qembed_debug"};
  if (!options.profile.starts_with("lib_")) command.insert(command.end(), {"-E", options.entryPoint});
  if (options.enable16BitTypes) command.emplace_back("-enable-16bit-types");
  for (const std::string& define : options.defines) command.insert(command.end(), {"-D", define});
  for (const fs::path& folder : options.includeFolders) command.insert(command.end(), {"-I", argumentFor(folder)});
  return runDxc(source, std::move(command));
}

std::vector<std::byte> disassemble(const fs::path& compiled) { return runDxc(compiled, {"-dumpbin"}); }

}  // namespace minidxnn::dxil
