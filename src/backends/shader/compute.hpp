#pragma once

// The little that the shader back end needs of a graphics API. Vulkan, Direct3D 12 and the C++ emulation implement it.
//
// Work is queued, and runs in order: each command sees all that the earlier ones wrote. Every failure is a DeviceError.
// A device and what is made from it are used by one thread at a time.

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "minidxnn/packing.hpp"

namespace minidxnn::compute {

/// A shader's registers are t0 to t7, u0 to u7, and b0 for its constants. All buffers are byte-addressed.
inline constexpr std::size_t kMaxBuffers = 8;
inline constexpr std::size_t kMaxConstantBytes = 128;
/// What Direct3D 12 gives a group. Every usable device has at least that.
inline constexpr std::uint32_t kLeastGroupsharedBytes = 32768;

/// How mlp.hlsl multiplies. `Features` says which a device has; all have Plain.
enum class MatrixPath { Thread, Wave, Plain };

/// What a device reports. Operands are fp16 throughout.
struct Features {
  struct Thread {
    bool inference = false;       ///< A matrix times a vector, plus a bias, into fp16.
    bool training = false;        ///< Also by a transposed optimal matrix; outer products; and atomic sums in fp16.
    bool floatGradients = false;  ///< Those outer products and sums in fp32 too.
    std::string whyNot;           ///< What is missing for inference, or else for training, and how to get it.
  };
  struct Wave {
    std::uint32_t lanes = 0;   ///< 0 if there are no wave matrices with fp32 sums.
    std::uint32_t tile = 0;    ///< The side of the squares that mlp.hlsl works in.
    bool conversions = false;  ///< An accumulator becomes an operand without going through memory.
    std::string whyNot;
    /// M, N and K of the device's own M x K by K x N product, each dividing `tile`; or zeros, for `tile`.
    std::array<std::uint32_t, 3> matrix{};
    bool floatSumsOnly = false;
    bool denseTiles = false;  ///< A lane is known to hold just its share of a tile, two halves to a register.
  };

  std::string description;      ///< The hardware and the driver.
  bool software = false;        ///< The driver runs on the CPU.
  bool integrated = false;      ///< It is part of the processor. Only Vulkan tells.
  bool byteDotProducts = true;  ///< Shader Model 6.4's.
  Thread thread;
  Wave wave;
  std::uint32_t groupsharedBytes = kLeastGroupsharedBytes;
  std::uint64_t maxBufferBytes = 0;  ///< That a shader can address.
  std::string whyNoCompiler;         ///< Unless it is empty, only the kernels that the build compiled can run.
};

/// It may be released while queued work uses it, but not after its device.
class Buffer {
 public:
  virtual ~Buffer() = default;
};

/// Likewise.
class Pipeline {
 public:
  virtual ~Pipeline() = default;
};

/// A compute shader whose entry point is `main`. It may include the shader library and the files of kernels/, of
/// which kernel.hlsli declares its buffers, constants and entry point for every implementation.
struct Shader {
  std::string source;
  /// The implementation defines the macros that choose this path in mlp.hlsl, all but MINIDXNN_WAVES_PER_GROUP.
  MatrixPath path = MatrixPath::Plain;
  std::uint32_t threadsPerGroup = 0;  ///< As in its [numthreads], which has one dimension.
  std::string name;                   ///< Under which the build may have compiled it: see built_in.hpp.
};

struct Dispatch {
  /// Register by register; null where the shader has none. No buffer is in both.
  std::array<Buffer*, kMaxBuffers> reads{};
  std::array<Buffer*, kMaxBuffers> writes{};
  std::span<const std::byte> constants;  ///< Whole 32-bit words.
  std::uint32_t groups = 0;              ///< 1 to 65535.
};

/// The two have one shape and type, and lie at multiples of 128 bytes.
struct MatrixConversion {
  PackedMatrix from;
  PackedMatrix to;
};

class Device {
 public:
  virtual ~Device() = default;

  virtual const Features& features() const = 0;

  /// At least `bytes` bytes of no particular value, rounded up to a multiple of 16.
  virtual std::unique_ptr<Buffer> createBuffer(std::size_t bytes) = 0;
  /// Returns once `from` has been read. These three take any offset and any size but 0.
  virtual void upload(std::span<const std::byte> from, Buffer& to, std::size_t offset) = 0;
  /// Waits for the queued work.
  virtual void download(Buffer& from, std::size_t offset, std::span<std::byte> to) = 0;
  /// The buffers may be the same if the ranges do not overlap.
  virtual void copy(Buffer& from, std::size_t fromOffset, Buffer& to, std::size_t toOffset, std::size_t bytes) = 0;

  virtual std::unique_ptr<Pipeline> createPipeline(const Shader& shader) = 0;
  virtual void dispatch(Pipeline& pipeline, const Dispatch& dispatch) = 0;

  /// The bytes that a matrix takes in its optimal layout; or 0 if the driver cannot convert it, and it must stay
  /// row-major.
  virtual std::size_t optimalSize(const PackedMatrix& matrix) = 0;
  /// From one buffer to another, into or out of an optimal layout.
  virtual void convert(Buffer& from, Buffer& to, std::span<const MatrixConversion> matrices) = 0;

  /// Has the queued work begin, and does not wait for it.
  virtual void flush() {}
  /// Whether `downloadLater` takes its place in the queue, so that later work may write to the buffer.
  virtual bool queuesDownloads() const { return false; }
  /// Flushes. The result, which is used as the device is, waits for the buffer's first `bytes`: at most a megabyte.
  virtual std::function<std::vector<std::byte>()> downloadLater(Buffer& from, std::size_t bytes) {
    flush();
    return [this, &from, bytes] {
      std::vector<std::byte> result(bytes);
      download(from, 0, result);
      return result;
    };
  }
  /// Waits for the queued work.
  virtual void finish() = 0;
};

/// One device of an API, not yet opened.
struct Adapter {
  Features features;
  std::string whyUnusable;  ///< The reason and the remedy; empty if it can be opened.
};

/// An implementation.
struct Api {
  /// Fastest first. If the API is not built in, or has no driver or no device, one unusable entry says so.
  std::vector<Adapter> (*adapters)();
  /// Opens a usable entry of that list.
  std::unique_ptr<Device> (*open)(std::size_t index);
};

struct NamedApi {
  const char* name;  ///< Also that of its first minidxnn::Device.
  Api api;
};

/// Every implementation, built in or not.
std::span<const NamedApi> apis();

}  // namespace minidxnn::compute
