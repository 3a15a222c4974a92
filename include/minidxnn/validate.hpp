#pragma once

// Checks shaders against the rules of Shader Model 6.10's linear algebra. docs/linalg-rules.md lists them.

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace minidxnn {

/// One broken rule.
struct ShaderFinding {
  /// The rule's stable name, such as "groupshared-bounds".
  std::string rule;
  /// The DXIL operation, such as "MatrixLoadFromMemory".
  std::string operation;
  /// What was found, with the numbers.
  std::string message;
  /// The line of the listing, from 1; for a compiled shader, of its disassembly. 0 for HLSL source.
  int line = 0;
  /// Where the HLSL makes the call. Empty and 0 without debug information.
  std::string sourceFile;
  int sourceLine = 0;
};

/// How DXC compiles HLSL source for validateShader.
struct ShaderCompileOptions {
  std::string profile = "cs_6_10";
  std::string entryPoint = "main";
  /// Each is NAME or NAME=VALUE.
  std::vector<std::string> defines;
  std::vector<std::filesystem::path> includeFolders;
  bool enable16BitTypes = true;
};

/// Every fault in a DXIL listing as DXC prints it, in the order of their lines. `bytes` are UTF-8 or UTF-16.
/// Throws FileError, starting with `name`, if they are no such listing.
std::vector<ShaderFinding> validateListing(std::string_view bytes, const std::filesystem::path& name = "listing");

/// The same for a file of at most 256 MiB. Source is known by an #include, or by a name that ends in .hlsl, .hlsli or
/// .fx. It and a compiled shader go through DXC: the program that the DXC environment variable names, or else `dxc` on
/// the PATH. Throws FileError also if that is missing or fails; the message then has DXC's own lines.
std::vector<ShaderFinding> validateShader(const std::filesystem::path& path, const ShaderCompileOptions& options = {});

}  // namespace minidxnn
