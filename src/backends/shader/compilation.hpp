#pragma once

// Running a compiler, DXC or one for C++, on a shader and the sources that are embedded in the library.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "support/embedded_source.hpp"

namespace minidxnn {
/// The shader library, and the files of kernels/.
std::span<const EmbeddedSource> shaderSources();
}  // namespace minidxnn

namespace minidxnn::compute {

/// What `program --version` prints, or nothing if it cannot be run. A program that answers is asked only once.
std::optional<std::string> versionOf(const std::vector<std::string>& program);

struct Compilation {
  std::vector<std::string> program;  ///< Its name, after that of any launcher.
  std::vector<std::string> options;
  std::string outputOption;  ///< The one before the name of the result.
  std::string source;
  std::string sourceName;
  std::span<const EmbeddedSource> headers;  ///< What the source may include besides shaderSources().

  /// The result, from the cache on disk if it is there. Throws DeviceError with the compiler's messages.
  std::string run() const;
};

}  // namespace minidxnn::compute
