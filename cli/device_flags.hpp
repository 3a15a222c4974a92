#pragma once

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>
#include <string>

#include "commands.hpp"
#include "minidxnn/device.hpp"

namespace minidxnn::cli {

/// Tells the user something beside the result, on standard error. If nobody reads that, the work goes on.
inline void printNote(const std::string& line) {
#ifndef _WIN32
  const auto onBrokenPipe = std::signal(SIGPIPE, SIG_IGN);
#endif
  std::fputs((line + '\n').c_str(), stderr);
#ifndef _WIN32
  std::signal(SIGPIPE, onBrokenPipe);
#endif
}

template <typename... Arguments>
void note(fmt::format_string<Arguments...> message, Arguments&&... arguments) {
  printNote(fmt::format(message, std::forward<Arguments>(arguments)...));
}

/// --device, --threads and the choice of path.
struct DeviceFlags {
  std::string name;  ///< The default, until the flags are parsed.
  int threads = 0;
  std::string path;

  void addTo(CLI::App& command) {
    command.add_option("--device", name, "auto, cpu, cuda, or another that `minidxnn devices` lists")
        ->capture_default_str();
    command.add_option("--threads", threads, "How many threads the cpu device uses [one for each core]")
        ->check(between(0, 1024));
    command.add_option("--path", path,
                       "How the device multiplies: one of the paths that `minidxnn devices` lists [the fastest]");
    command
        .add_flag_callback(
            "--software-linalg", [this] { path = "plain"; }, "The same as --path plain, for vulkan, d3d12 or emulated")
        ->excludes("--path");
  }

  DeviceOptions options() const { return {.threads = threads, .path = path}; }
  Device open() const { return Device(name, options()); }
};

/// Says why, if a faster device or path was passed over.
inline void noteFallback(const Device& device) {
  if (device.fallbackReason().empty()) return;
  note("falling back to {} ({}): {}", device.info().name, device.info().paths.front(), device.fallbackReason());
}

/// Likewise after the work, for paths whose shaders failed.
inline void notePathFailures(const Device& device) {
  for (const std::string& line : device.pathFailures()) note("{}", line);
}

}  // namespace minidxnn::cli
