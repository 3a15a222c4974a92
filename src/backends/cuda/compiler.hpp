#pragma once

// Compiles the embedded kernels with NVRTC. It needs no GPU and no driver.

#include <string>
#include <vector>

#include "backends/cuda/kernel_source.hpp"

namespace minidxnn::cuda {

struct CompiledKernels {
  std::string cubin;
  std::string log;  ///< Warnings, and each kernel's registers and spills.
};

class Compiler {
 public:
  /// Loads the library that MINIDXNN_NVRTC names, or else the newest found that is no newer than CUDA `majorVersion`.
  /// It must know the compute capability, which is 86 for 8.6. Throws DeviceError, with the remedy, if there is none.
  explicit Compiler(int majorVersion, int capability = 80);

  /// `architecture` is "sm_86" or the like. Throws DeviceError.
  CompiledKernels compile(const KernelSource& source, const std::string& architecture) const;

 private:
  using Program = struct OpaqueProgram*;

  int (*create_)(Program*, const char* text, const char* name, int headerCount, const char* const* headerTexts,
                 const char* const* headerNames) = nullptr;
  int (*destroy_)(Program*) = nullptr;
  int (*compile_)(Program, int optionCount, const char* const* options) = nullptr;
  int (*getLogSize_)(Program, std::size_t*) = nullptr;
  int (*getLog_)(Program, char*) = nullptr;
  int (*getCubinSize_)(Program, std::size_t*) = nullptr;
  int (*getCubin_)(Program, char*) = nullptr;
};

/// Everything that a compilation depends on, bar the compiler's version: any version's result will do.
std::string compilationKey(const KernelSource& source, const std::string& architecture);

}  // namespace minidxnn::cuda
