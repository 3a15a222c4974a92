#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "minidxnn/array.hpp"
#include "minidxnn/error.hpp"

namespace minidxnn {

namespace detail {
class Backend;
struct Access;
}  // namespace detail

/// The caller's queue: a cudaStream_t on a cuda device, where null is the default stream. Other devices ignore it.
///
/// A call whose arrays all lie in device memory only queues its work there. With a host array it returns once that
/// array has been read or written. Calls on one object from different streams must be ordered by the caller.
struct Stream {
  void* handle = nullptr;
};

struct DeviceOptions {
  /// Threads of the cpu device, or those that do the host's share of compress on a GPU. 0 means one for each core that
  /// the process may use. Results do not depend on it.
  int threads = 0;
  /// One of DeviceInfo::paths; empty means the first.
  std::string path;
};

struct DeviceInfo {
  std::string name;         ///< What Device takes: "cuda", "cuda:1", "vulkan", "cpu" and so on.
  bool available = false;   ///< Whether it can be opened.
  std::string description;  ///< The hardware; or, if it is not available, the reason and the remedy.
  /// The instruction sets that it can use, fastest first: "avx2", "mma" and so on. An open device has its own first.
  std::vector<std::string> paths;
  /// On a device that runs shaders, a line for each matrix path: its number types, or why it is missing.
  std::vector<std::string> notes;
  bool software = false;     ///< It stands in for a GPU on the CPU, slowly, to check shaders.
  bool gpu = false;          ///< It is a real GPU, of any vendor.
  bool runsShaders = false;  ///< It runs the shader library, and so has a "plain" path.
};

/// Every back end, usable or not, fastest first. This starts their drivers.
std::vector<DeviceInfo> listDevices();

/// The most that a device was seen to do, in the number format that its networks use.
struct Ceilings {
  double flopsPerSecond = 0;
  double bytesPerSecond = 0;  ///< Read plus written, in a copy too large for the caches.
};

/// A processor that runs networks. Copies share it, and whatever is made on it keeps it open. Different objects on one
/// device may be used from different threads at once; each object, from one thread at a time.
class Device {
 public:
  /// Opens the device of that name. "auto" is cuda, or else cpu: those run every model, and reproducibly. Throws
  /// DeviceError, saying why it cannot.
  explicit Device(std::string_view name = "auto", const DeviceOptions& options = {});

  const DeviceInfo& info() const;
  /// Why "auto" passed over a faster device, or a device that runs shaders a faster path; empty if neither did.
  const std::string& fallbackReason() const { return fallbackReason_; }
  /// A shader that does not compile or load takes the next path, unless DeviceOptions::path chose one. This has a line
  /// for each path on which that has happened so far, with the reason.
  std::vector<std::string> pathFailures() const;

  /// Copies between arrays of one size and type, in either memory.
  void copy(ConstArray from, Array to, Stream stream = {}) const;
  /// Waits for the work queued on `stream`.
  void synchronize(Stream stream = {}) const;
  /// Measures the device, for a fraction of a second.
  Ceilings measureCeilings() const;

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::Backend> backend_;
  std::string fallbackReason_;
};

/// An array in a device's memory. Copies share it.
class Buffer {
 public:
  /// `size` numbers of no particular value.
  Buffer(const Device& device, std::size_t size, DataType type = DataType::Float32);
  /// A copy of `values`.
  Buffer(const Device& device, ConstArray values);

  Array array() const { return array_; }
  operator Array() const { return array_; }
  operator ConstArray() const { return array_; }

 private:
  std::shared_ptr<void> memory_;
  Array array_;
};

}  // namespace minidxnn
