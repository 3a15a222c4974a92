#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backends/shader/compute.hpp"
#include "backends/shader/pace.hpp"

namespace minidxnn::shader {

#include "backends/shader/kernels/arguments.hlsli"

using SharedBuffer = std::shared_ptr<compute::Buffer>;

/// Where an array of the engine's lies.
struct Location {
  compute::Buffer* buffer = nullptr;
  std::uint32_t offset = 0;
};

/// A compute device on one of its paths, which several threads may share. It outlives its buffers.
class Context {
 public:
  /// A path that was chosen is never left for another.
  Context(std::unique_ptr<compute::Device> device, compute::MatrixPath path, bool pathWasChosen = false)
      : device_(std::move(device)), path_(path), pathWasChosen_(pathWasChosen) {}

  const compute::Features& features() const { return device_->features(); }
  compute::MatrixPath path() const { return path_; }
  bool pathWasChosen() const { return pathWasChosen_; }

  /// The device, which is this thread's until the end of the expression: `context.device()->finish()`.
  class Locked {
   public:
    Locked(std::mutex& mutex, compute::Device& device) : lock_(mutex), device_(device) {}
    compute::Device* operator->() const { return &device_; }

   private:
    std::lock_guard<std::mutex> lock_;
    compute::Device& device_;
  };
  Locked device() { return {mutex_, *device_}; }

  SharedBuffer createBuffer(std::size_t bytes);
  SharedBuffer zeroedBuffer(std::size_t bytes);
  template <typename Range>
  SharedBuffer bufferOf(const Range& values) {
    const auto bytes = std::as_bytes(std::span(values));
    SharedBuffer buffer = createBuffer(bytes.size());
    device()->upload(bytes, *buffer, 0);
    return buffer;
  }

  /// The engine's arrays are pointers, so each of its buffers gets a range of addresses that no host memory has.
  std::shared_ptr<void> allocate(std::size_t bytes);
  /// Throws ArgumentError unless the array lies within one allocation of this device.
  Location locate(ConstArray array);

  /// Compiled once, and kept as long as the context.
  compute::Pipeline& pipeline(const compute::Shader& shader);
  /// Calls `attempt` with `first`, and while that throws DeviceError with each slower path that the device has.
  void onFirstWorkingPath(compute::MatrixPath first, const std::function<void(compute::MatrixPath)>& attempt);
  /// Why it has had to, once for each path.
  std::vector<std::string> pathFailures();
  /// The path that the encoder trains on. Only the first call that succeeds runs `prove`.
  compute::MatrixPath provenPath(const std::function<compute::MatrixPath()>& prove) {
    const std::lock_guard lock(proving_);
    if (!provenPath_) provenPath_ = prove();
    return *provenPath_;
  }
  /// That of a file of kernels/. Unless the build has compiled it, it is compiled now.
  compute::Pipeline& kernel(const std::string& file, compute::MatrixPath path = compute::MatrixPath::Plain,
                            std::uint32_t threads = kThreads);

  /// How many groups, at most `limit`, one dispatch may have and stay far from the driver's watchdog.
  std::size_t mostGroups(const compute::Pipeline& compiled, std::size_t limit, std::size_t grain = Pace::kGrain);

  /// `turns` is how many groups' work each of them does.
  template <typename Arguments>
  void dispatch(compute::Pipeline& compiled, std::size_t groups, const Arguments& arguments, compute::Dispatch buffers,
                std::size_t turns = 1) {
    static_assert(sizeof(Arguments) <= compute::kMaxConstantBytes, "a kernel's arguments are its constants");
    buffers.constants = std::as_bytes(std::span(&arguments, 1));
    buffers.groups = static_cast<std::uint32_t>(groups);
    dispatchPaced(compiled, buffers, groups * turns);
  }

 private:
  struct Allocation {
    compute::Buffer* buffer;
    std::size_t bytes;
  };

  void dispatchPaced(compute::Pipeline& compiled, const compute::Dispatch& dispatch, std::size_t work);

  std::mutex mutex_;
  std::unique_ptr<compute::Device> device_;
  compute::MatrixPath path_;
  bool pathWasChosen_;
  std::map<compute::MatrixPath, std::string> pathFailures_;
  std::mutex proving_;
  std::optional<compute::MatrixPath> provenPath_;
  std::map<std::pair<compute::MatrixPath, std::string>, std::unique_ptr<compute::Pipeline>> pipelines_;
  std::map<const compute::Pipeline*, Pace> paces_;
  std::map<std::uintptr_t, Allocation, std::greater<>> allocations_;
};

}  // namespace minidxnn::shader
