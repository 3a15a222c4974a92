#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>

namespace minidxnn {

/// Runs a program, without a shell, and waits for it. `command` is its name or path and then its arguments, in UTF-8.
/// All that it prints goes to the file `log`. Returns its exit status, 128 plus the number of a signal that ended it,
/// or nothing if it could not be started.
std::optional<int> runProgram(std::span<const std::string> command, const std::filesystem::path& log);

}  // namespace minidxnn
