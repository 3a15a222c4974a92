#include "backends/shader/compilation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdio>
#include <fstream>
#include <map>
#include <mutex>

#include "minidxnn/error.hpp"
#include "support/files.hpp"
#include "support/kernel_cache.hpp"
#include "support/process.hpp"

namespace minidxnn::compute {
namespace {

/// Not writeFileAtomically, which would wait for the disk on each of many files.
void writeScratchFile(const std::filesystem::path& path, std::string_view text) {
  std::error_code ignored;
  std::filesystem::create_directories(path.parent_path(), ignored);
  std::ofstream file(path, std::ios::binary);
  if (!(file << text).flush()) throwFileError(path, "cannot be written");
}

std::string runCompiler(const Compilation& compilation, std::span<const EmbeddedSource> includes) {
  const ScratchFolder scratch;
  const std::filesystem::path source = scratch.path() / compilation.sourceName;
  const std::filesystem::path result = scratch.path() / "result.bin";
  const std::filesystem::path log = scratch.path() / "log.txt";
  for (const auto& [name, text] : includes) writeScratchFile(scratch.path() / name, text);
  writeScratchFile(source, compilation.source);

  std::vector<std::string> command = compilation.program;
  command.insert(command.end(), compilation.options.begin(), compilation.options.end());
  command.insert(command.end(), {"-I", argumentFor(scratch.path()), compilation.outputOption, argumentFor(result),
                                 argumentFor(source)});
  const std::optional<int> status = runProgram(command, log);
  if (!status) throw DeviceError(fmt::format("'{}' cannot be run", command.front()));
  if (*status != 0) {
    throw DeviceError(fmt::format("{} could not compile a shader, and ended with status {}:\n{:.4000}", command.front(),
                                  *status, readLog(log)));
  }
  const std::vector<std::byte> bytes = readFile(result, KernelCache::kDefaultCapacity);
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace

std::optional<std::string> versionOf(const std::vector<std::string>& program) {
  static std::mutex mutex;
  static std::map<std::vector<std::string>, std::string> known;
  const std::lock_guard lock(mutex);
  if (const auto found = known.find(program); found != known.end()) return found->second;
  try {
    const ScratchFolder scratch;
    std::vector<std::string> command = program;
    command.emplace_back("--version");
    if (runProgram(command, scratch.path() / "log.txt") != 0) return std::nullopt;
    return known[program] = readLog(scratch.path() / "log.txt");
  } catch (const FileError& error) {
    throw DeviceError(error.what());
  }
}

std::string Compilation::run() const {
  std::vector<EmbeddedSource> includes(headers.begin(), headers.end());
  includes.insert(includes.end(), shaderSources().begin(), shaderSources().end());
  std::string key = fmt::format("{}\n{}\n{}", versionOf(program).value_or(""), fmt::join(options, "\n"), source);
  for (const auto& [name, text] : includes) key.append(name).append(text);

  const KernelCache cache(KernelCache::defaultFolder());
  if (std::optional<std::string> cached = cache.find(key)) return std::move(*cached);
  try {
    std::string result = runCompiler(*this, includes);
    cache.store(key, result);
    return result;
  } catch (const FileError& error) {
    throw DeviceError(error.what());
  }
}

}  // namespace minidxnn::compute
