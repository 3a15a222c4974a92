#include "backends/shader/emulated/emulated_api.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <sstream>

#include "backends/shader/compilation.hpp"
#include "backends/shader/emulated/launch.hpp"
#include "backends/shader/shader_compiler.hpp"
#include "minidxnn/cpp/matrix_layout.hpp"
#include "support/data_type.hpp"
#include "support/files.hpp"
#include "support/rounding.hpp"
#include "support/shared_library.hpp"

namespace minidxnn {
std::span<const EmbeddedSource> emulationSources();
}  // namespace minidxnn

namespace minidxnn::emulation {
namespace {

static_assert(kRegisters == compute::kMaxBuffers && kConstantBytes == compute::kMaxConstantBytes,
              "a launch holds a whole dispatch");

using EntryPoint = void(Launch*);

/// The CXX variable, which may start with a launcher; or else the compiler that built this library.
std::vector<std::string> cppCompiler() {
  std::error_code ignored;
  const char* variable = std::getenv("CXX");
  if (variable != nullptr && std::filesystem::exists(variable, ignored)) return {variable};
  std::istringstream text(variable != nullptr ? variable : "");
  std::vector<std::string> words;
  for (std::string word; text >> word;) words.push_back(word);
  if (!words.empty()) return words;
#ifdef MINIDXNN_BUILD_COMPILER
  if (std::filesystem::exists(MINIDXNN_BUILD_COMPILER, ignored)) return {MINIDXNN_BUILD_COMPILER};
#endif
  return {"c++"};
}

/// A library is never unloaded, so each is loaded once.
EntryPoint* loadLibrary(const std::string& code) {
  static std::mutex mutex;
  static std::map<std::string, EntryPoint*> loaded;
  const std::lock_guard lock(mutex);
  EntryPoint*& entryPoint = loaded[code];
  if (entryPoint != nullptr) return entryPoint;
  try {
    const ScratchFolder scratch;
    const std::filesystem::path path = scratch.path() / "shader.so";
    writeFileAtomically(path, std::as_bytes(std::span(code)));
    const SharedLibrary library(std::array{path.string()});
    if (!library) throwFileError(path, "cannot be loaded; set TMPDIR to a folder from which programs may run");
    library.bind(entryPoint, "minidxnnLaunch");
    return entryPoint;
  } catch (const FileError& error) {
    throw DeviceError(error.what());
  }
}

/// Every path, with the types and sizes of NVIDIA's driver, and the groupshared memory that Direct3D 12 allows.
compute::Features emulatedFeatures() {
  return {.description = "the shaders compiled as C++, on one core",
          .software = true,
          .thread = {.inference = true, .training = true},
          .wave = {.lanes = 32, .tile = 16},
          .maxBufferBytes = std::uint64_t{1} << 31};
}

cpp::MatrixFormat formatOf(const PackedMatrix& matrix) {
  using Type = dx::linalg::ComponentType;
  using Layout = dx::linalg::MatrixLayout;
  constexpr std::array kLayouts{Layout::RowMajor, Layout::ColMajor, Layout::MulOptimal, Layout::OuterProductOptimal};
  return {byType(matrix.type, Type::F32, Type::F16), static_cast<std::uint32_t>(matrix.shape.rows),
          static_cast<std::uint32_t>(matrix.shape.columns), kLayouts.at(static_cast<std::size_t>(matrix.layout)),
          matrix.stride};
}

struct EmulatedBuffer final : compute::Buffer {
  std::vector<std::byte> bytes;
};

struct EmulatedPipeline final : compute::Pipeline {
  EntryPoint* entryPoint = nullptr;
  std::uint32_t threadsPerGroup = 0;
};

std::span<std::byte> rangeOf(compute::Buffer& buffer, std::size_t offset, std::size_t size) {
  std::vector<std::byte>& bytes = static_cast<EmulatedBuffer&>(buffer).bytes;
  if (offset > bytes.size() || size > bytes.size() - offset) {
    throw DeviceError(
        fmt::format("{} bytes at offset {} pass the end of a {}-byte buffer", size, offset, bytes.size()));
  }
  return std::span(bytes).subspan(offset, size);
}

Launch::Bytes wholeOf(compute::Buffer* buffer) {
  if (buffer == nullptr) return {};
  std::vector<std::byte>& bytes = static_cast<EmulatedBuffer*>(buffer)->bytes;
  return {bytes.data(), bytes.size()};
}

class EmulatedDevice final : public compute::Device {
 public:
  const compute::Features& features() const override { return features_; }

  std::unique_ptr<compute::Buffer> createBuffer(std::size_t bytes) override {
    if (bytes > features_.maxBufferBytes) {
      throw DeviceError(fmt::format("a buffer of {} bytes is needed, but the emulated device's hold at most {}", bytes,
                                    features_.maxBufferBytes));
    }
    auto buffer = std::make_unique<EmulatedBuffer>();
    buffer->bytes.assign(roundUp(bytes, 16), std::byte{0xFF});  // NaN, which shows a read of what was never written.
    return buffer;
  }

  void upload(std::span<const std::byte> from, compute::Buffer& to, std::size_t offset) override {
    std::ranges::copy(from, rangeOf(to, offset, from.size()).begin());
  }

  void download(compute::Buffer& from, std::size_t offset, std::span<std::byte> to) override {
    std::ranges::copy(rangeOf(from, offset, to.size()), to.begin());
  }

  void copy(compute::Buffer& from, std::size_t fromOffset, compute::Buffer& to, std::size_t toOffset,
            std::size_t bytes) override {
    upload(rangeOf(from, fromOffset, bytes), to, toOffset);
  }

  std::unique_ptr<compute::Pipeline> createPipeline(const compute::Shader& shader) override {
    std::vector<std::string> options = compute::pathOptions(shader.path, compute::Target::Dxil, features_);
    // Hidden symbols keep each library's registers its own.
    options.insert(options.end(), {"-std=c++20", "-O1", "-w", "-shared", "-fPIC", "-pthread", "-fvisibility=hidden",
                                   "-fno-strict-aliasing"});
    const compute::Compilation compilation{cppCompiler(), std::move(options),
                                           "-o",          "#include \"runtime.hpp\"\n" + shader.source,
                                           "main.cpp",    emulationSources()};
    auto pipeline = std::make_unique<EmulatedPipeline>();
    pipeline->entryPoint = loadLibrary(compilation.run());
    pipeline->threadsPerGroup = shader.threadsPerGroup;
    return pipeline;
  }

  void dispatch(compute::Pipeline& pipeline, const compute::Dispatch& dispatch) override {
    const auto& shader = static_cast<const EmulatedPipeline&>(pipeline);
    Launch launch{
        .groups = dispatch.groups, .threadsPerGroup = shader.threadsPerGroup, .waveSize = features_.wave.lanes};
    for (std::size_t i = 0; i < kRegisters; ++i) {
      if (dispatch.reads[i] != nullptr && std::ranges::count(dispatch.writes, dispatch.reads[i]) > 0) {
        throw DeviceError(fmt::format("the buffer in t{} is also bound for writing", i));
      }
      launch.reads[i] = wholeOf(dispatch.reads[i]);
      launch.writes[i] = wholeOf(dispatch.writes[i]);
    }
    std::ranges::copy(dispatch.constants, std::as_writable_bytes(std::span(launch.constants)).begin());
    shader.entryPoint(&launch);
    if (launch.fault[0] != '\0') throw DeviceError(fmt::format("a shader broke a rule: {}", +launch.fault));
  }

  std::size_t optimalSize(const PackedMatrix& matrix) override { return cpp::matrixBytes(formatOf(matrix)); }

  void convert(compute::Buffer& from, compute::Buffer& to,
               std::span<const compute::MatrixConversion> matrices) override {
    for (const compute::MatrixConversion& matrix : matrices) {
      cpp::convertMatrix(formatOf(matrix.from), rangeOf(from, matrix.from.offset, matrix.from.size),
                         formatOf(matrix.to), rangeOf(to, matrix.to.offset, matrix.to.size));
    }
  }

  void finish() override {}

 private:
  compute::Features features_ = emulatedFeatures();
};

std::vector<compute::Adapter> listAdapters() {
  try {
    if (compute::versionOf(cppCompiler())) return {{emulatedFeatures()}};
  } catch (const DeviceError& error) {
    return {{.whyUnusable = error.what()}};
  }
  return {{.whyUnusable = fmt::format("it compiles shaders as C++, but '{}' cannot be run; set the CXX variable to g++ "
                                      "or clang++",
                                      fmt::join(cppCompiler(), " "))}};
}

std::unique_ptr<compute::Device> openAdapter(std::size_t /*index*/) { return std::make_unique<EmulatedDevice>(); }

}  // namespace
}  // namespace minidxnn::emulation

namespace minidxnn::compute {

Api emulatedApi() { return {emulation::listAdapters, emulation::openAdapter}; }

}  // namespace minidxnn::compute
