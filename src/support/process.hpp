#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace minidxnn {

/// Runs a program, without a shell, and waits for it. `command` is its name or path and then its arguments, in UTF-8.
/// All that it prints goes to the file `log`. Returns its exit status, 128 plus the number of a signal that ended it,
/// or nothing if it could not be started.
std::optional<int> runProgram(std::span<const std::string> command, const std::filesystem::path& log);

/// The path in UTF-8, written so that it cannot be taken for an option.
std::string argumentFor(const std::filesystem::path& path);

/// What a program printed, less the white space at its end.
std::string readLog(const std::filesystem::path& log);

/// What the DXC variable names, or else the `dxc` on the PATH.
std::string dxcProgram();
/// `-I` and the folder of the headers that came with that DXC, or nothing if none is near it. The 1.10.2605 previews
/// have no dx/linalg.h built in.
std::vector<std::string> dxcHeaderOptions(const std::string& program = dxcProgram());
/// A clause for a message.
std::string whyDxcDidNotStart();

}  // namespace minidxnn
