#include "backends/cuda/compiler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

#include "minidxnn/error.hpp"
#include "support/embedded_source.hpp"
#include "support/shared_library.hpp"

namespace minidxnn {
std::span<const EmbeddedSource> cudaKernelSources();
}  // namespace minidxnn

namespace minidxnn::cuda {
namespace {

constexpr std::array kOptions{"--std=c++20", "--device-as-default-execution-space", "--use_fast_math",
                              "--generate-line-info", "--ptxas-options=--verbose"};

std::vector<std::string> nvrtcCandidates(int newestMajorVersion) {
  std::vector<std::string> folders{""};
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const char* root = std::getenv(variable)) {
      for (const char* below : {"/lib64/", "/lib/", "/bin/", "/bin/x64/"}) folders.push_back(root + std::string(below));
    }
  }
  folders.emplace_back("/usr/local/cuda/lib64/");

  std::vector<std::string> candidates;
  for (int major = newestMajorVersion; major >= 12; --major) {
    for (const std::string& folder : folders) {
#ifdef _WIN32
      candidates.push_back(fmt::format("{}nvrtc64_{}0_0.dll", folder, major));
#else
      candidates.push_back(fmt::format("{}libnvrtc.so.{}", folder, major));
#endif
    }
  }
  return candidates;
}

bool knows(const SharedLibrary& nvrtc, int capability) {
  int (*getCount)(int*) = nullptr;
  int (*getCapabilities)(int*) = nullptr;
  nvrtc.bind(getCount, "nvrtcGetNumSupportedArchs");
  nvrtc.bind(getCapabilities, "nvrtcGetSupportedArchs");
  int count = 0;
  getCount(&count);
  std::vector<int> capabilities(count);
  getCapabilities(capabilities.data());
  return std::ranges::count(capabilities, capability) > 0;
}

SharedLibrary loadNvrtc(int majorVersion, int capability) {
  const char* const chosen = std::getenv("MINIDXNN_NVRTC");
  const bool isChosen = chosen != nullptr && *chosen != '\0';
  std::string tooOld;
  for (const std::string& candidate : isChosen ? std::vector<std::string>{chosen} : nvrtcCandidates(majorVersion)) {
    SharedLibrary library({&candidate, 1});
    if (library && knows(library, capability)) return library;
    if (library && tooOld.empty()) tooOld = candidate;
  }
  if (!tooOld.empty()) {
    throw DeviceError(
        fmt::format("{} cannot compile for compute capability {}.{}; install a newer CUDA toolkit, or set "
                    "MINIDXNN_NVRTC to the path of a newer libnvrtc",
                    tooOld, capability / 10, capability % 10));
  }
  if (isChosen) throw DeviceError(fmt::format("MINIDXNN_NVRTC names {}, which cannot be loaded", chosen));
  throw DeviceError(fmt::format(
      "NVRTC, which compiles the kernels, was not found; install a CUDA toolkit from 12 to {}, or set MINIDXNN_NVRTC "
      "to the path of libnvrtc",
      majorVersion));
}

/// The first error in a log, or its first line.
std::string_view firstError(std::string_view log) {
  const std::size_t error = log.find("error");
  if (error != std::string_view::npos) log.remove_prefix(log.rfind('\n', error) + 1);
  return log.substr(0, log.find('\n'));
}

}  // namespace

Compiler::Compiler(int majorVersion, int capability) {
  const SharedLibrary library = loadNvrtc(majorVersion, capability);
  library.bind(create_, "nvrtcCreateProgram");
  library.bind(destroy_, "nvrtcDestroyProgram");
  library.bind(compile_, "nvrtcCompileProgram");
  library.bind(getLogSize_, "nvrtcGetProgramLogSize");
  library.bind(getLog_, "nvrtcGetProgramLog");
  library.bind(getCubinSize_, "nvrtcGetCUBINSize");
  library.bind(getCubin_, "nvrtcGetCUBIN");
}

CompiledKernels Compiler::compile(const KernelSource& source, const std::string& architecture) const {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const auto& [name, text] : cudaKernelSources()) {
    names.push_back(name);
    texts.push_back(text);
  }
  for (const auto& [name, text] : source.generated) {
    names.push_back(name.c_str());
    texts.push_back(text.c_str());
  }
  const std::string main = fmt::format("#include \"{}\"\n", source.file);
  Program program = nullptr;
  if (create_(&program, main.c_str(), "main.cu", static_cast<int>(names.size()), texts.data(), names.data()) != 0) {
    throw DeviceError("NVRTC could not start a compilation");
  }
  const std::unique_ptr<Program, decltype(destroy_)> owner(&program, destroy_);

  const std::string target = "--gpu-architecture=" + architecture;
  std::vector<const char*> options(kOptions.begin(), kOptions.end());
  options.push_back(target.c_str());
  if (source.exactDivision) options.push_back("--prec-div=true");
  const bool compiled = compile_(program, static_cast<int>(options.size()), options.data()) == 0;

  const auto fetch = [&](auto getSize, auto getBytes) {
    std::size_t size = 0;
    getSize(program, &size);
    std::string bytes(size, '\0');
    if (size > 0) getBytes(program, bytes.data());
    return bytes;
  };
  const std::string log = fetch(getLogSize_, getLog_).c_str();
  if (!compiled) {
    throw DeviceError(fmt::format("NVRTC could not compile {} for {}: {}", source.file, architecture, firstError(log)));
  }
  return {fetch(getCubinSize_, getCubin_), log};
}

std::string compilationKey(const KernelSource& source, const std::string& architecture) {
  std::string key = fmt::format("{}\n{}\n{}\n", source.file, architecture, source.exactDivision);
  for (const char* option : kOptions) key += option;
  for (const auto& [name, text] : source.generated) key += name + text;
  for (const auto& [name, text] : cudaKernelSources()) key.append(name).append(text);
  return key;
}

}  // namespace minidxnn::cuda
