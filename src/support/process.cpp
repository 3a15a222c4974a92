#include "support/process.hpp"

#ifdef _WIN32
#include <windows.h>
#else
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <cerrno>

extern char** environ;
#endif

#include <cstdlib>
#include <sstream>

#include "support/files.hpp"
#include "support/text.hpp"

namespace minidxnn {
namespace {

#ifdef _WIN32
constexpr char kPathSeparator = ';';
#else
constexpr char kPathSeparator = ':';
#endif

/// The file that a program's name or path leads to, through any link; empty if there is none.
std::filesystem::path locateProgram(const std::filesystem::path& program) {
  const char* variable = std::getenv("PATH");
  std::istringstream folders(program.has_parent_path() || variable == nullptr ? "." : variable);
  for (std::string folder; std::getline(folders, folder, kPathSeparator);) {
    for (const char* extension : {"", ".exe"}) {
      const std::filesystem::path file = (folder / program).concat(extension);
      std::error_code ignored;
      if (std::filesystem::is_regular_file(file, ignored)) return std::filesystem::canonical(file, ignored);
    }
  }
  return {};
}

}  // namespace

std::string argumentFor(const std::filesystem::path& path) {
  const std::u8string text = path.u8string();
  return (text.starts_with(u8'-') || text.starts_with(u8'@') ? "./" : "") + std::string(text.begin(), text.end());
}

std::string readLog(const std::filesystem::path& log) {
  std::string printed(charactersOf(readFile(log, std::uint64_t{256} << 20)));
  return printed.erase(printed.find_last_not_of(" \r\n") + 1);
}

std::string dxcProgram() {
  const char* variable = std::getenv("DXC");
  return variable != nullptr && *variable != 0 ? variable : "dxc";
}

std::vector<std::string> dxcHeaderOptions(const std::string& program) {
  // The program is in a package's bin/ or bin/x64/.
  const std::filesystem::path above = locateProgram(program).parent_path().parent_path();
  if (above.empty()) return {};
  for (const std::filesystem::path& package : {above, above.parent_path()}) {
    for (const char* folder : {"inc/hlsl", "include/hlsl", "include/dxc/hlsl"}) {
      std::error_code ignored;
      if (std::filesystem::exists(package / folder / "dx/linalg.h", ignored))
        return {"-I", argumentFor(package / folder)};
    }
  }
  return {};
}

std::string whyDxcDidNotStart() {
  const std::string program = dxcProgram();
  return program == "dxc" ? "none is on the PATH" : "'" + program + "' cannot be run";
}

#ifdef _WIN32

namespace {

/// Quotes an argument so that the C runtime reads it back: backslashes are doubled only before a quote.
std::wstring quoteArgument(const std::string& argument) {
  std::wstring quoted = L"\"";
  std::size_t backslashes = 0;
  for (const wchar_t c : std::filesystem::path(std::u8string(argument.begin(), argument.end())).wstring()) {
    if (c == L'"') quoted.append(backslashes + 1, L'\\');
    backslashes = c == L'\\' ? backslashes + 1 : 0;
    quoted += c;
  }
  return quoted.append(backslashes, L'\\') + L'"';
}

}  // namespace

std::optional<int> runProgram(std::span<const std::string> command, const std::filesystem::path& log) {
  std::wstring line;
  for (const std::string& argument : command) line += quoteArgument(argument) + L' ';

  SECURITY_ATTRIBUTES inherited{sizeof(inherited), nullptr, TRUE};
  const HANDLE output = CreateFileW(log.c_str(), GENERIC_WRITE, FILE_SHARE_READ, &inherited, CREATE_ALWAYS, 0, nullptr);
  if (output == INVALID_HANDLE_VALUE) return std::nullopt;
  STARTUPINFOW startup{sizeof(startup)};
  startup.dwFlags = STARTF_USESTDHANDLES;
  startup.hStdOutput = startup.hStdError = output;
  PROCESS_INFORMATION process{};
  const bool started =
      CreateProcessW(nullptr, line.data(), nullptr, nullptr, TRUE, 0, nullptr, nullptr, &startup, &process);
  CloseHandle(output);
  if (!started) return std::nullopt;

  DWORD status = 1;
  WaitForSingleObject(process.hProcess, INFINITE);
  GetExitCodeProcess(process.hProcess, &status);
  CloseHandle(process.hThread);
  CloseHandle(process.hProcess);
  return static_cast<int>(status);
}

#else

std::optional<int> runProgram(std::span<const std::string> command, const std::filesystem::path& log) {
  std::vector<char*> arguments;
  for (const std::string& argument : command) arguments.push_back(const_cast<char*>(argument.c_str()));
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, 1, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&files, 1, 2);
  pid_t child = 0;
  const int error = posix_spawnp(&child, command.front().c_str(), &files, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) return std::nullopt;

  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) return std::nullopt;
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

#endif

}  // namespace minidxnn
