#include "backends/shader/context.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>

#include "backends/shader/paths.hpp"
#include "support/require.hpp"
#include "support/rounding.hpp"

namespace minidxnn::shader {

SharedBuffer Context::createBuffer(std::size_t bytes) {
  compute::Buffer* const made = device()->createBuffer(bytes).release();
  return {made, [this](const compute::Buffer* buffer) {
            const std::lock_guard lock(mutex_);
            delete buffer;
          }};
}

SharedBuffer Context::zeroedBuffer(std::size_t bytes) {
  SharedBuffer buffer = createBuffer(bytes);
  const std::vector<std::byte> zeros(std::min<std::size_t>(bytes, 4 << 20));
  for (std::size_t done = 0; done < bytes; done += zeros.size()) {
    device()->upload(std::span(zeros).first(std::min(zeros.size(), bytes - done)), *buffer, done);
  }
  return buffer;
}

std::shared_ptr<void> Context::allocate(std::size_t bytes) {
  // Shared by all devices and never reused, so that an array of another device, or a released one, is found out.
  static std::atomic<std::uintptr_t> nextAddress = UINTPTR_MAX / 4 + 1;
  SharedBuffer buffer = createBuffer(bytes);
  const std::uintptr_t address = nextAddress.fetch_add(roundUp(bytes + 1, 256));
  {
    const std::lock_guard lock(mutex_);
    allocations_[address] = {buffer.get(), bytes};
  }
  return {reinterpret_cast<void*>(address), [this, address, owner = std::move(buffer)](void* /*pointer*/) {
            const std::lock_guard lock(mutex_);
            allocations_.erase(address);
          }};
}

Location Context::locate(ConstArray array) {
  const auto address = reinterpret_cast<std::uintptr_t>(array.data);
  const std::lock_guard lock(mutex_);
  const auto found = allocations_.lower_bound(address);
  require(found != allocations_.end() && address - found->first + array.bytes() <= found->second.bytes,
          "an array of {} numbers is marked as device memory, but lies in no Buffer of this device", array.size);
  return {found->second.buffer, static_cast<std::uint32_t>(address - found->first)};
}

compute::Pipeline& Context::pipeline(const compute::Shader& shader) {
  const std::lock_guard lock(mutex_);
  std::unique_ptr<compute::Pipeline>& compiled = pipelines_[{shader.path, shader.source}];
  if (!compiled) compiled = device_->createPipeline(shader);
  return *compiled;
}

void Context::onFirstWorkingPath(compute::MatrixPath first, const std::function<void(compute::MatrixPath)>& attempt) {
  for (compute::MatrixPath path = first;; path = pathAfter(features(), path)) {
    try {
      return attempt(path);
    } catch (const DeviceError& error) {
      if (pathWasChosen_ || path == compute::MatrixPath::Plain) throw;
      const std::lock_guard lock(mutex_);
      pathFailures_.emplace(path, describeFailure(path, pathAfter(features(), path), error.what()));
    }
  }
}

std::vector<std::string> Context::pathFailures() {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> lines;
  for (const auto& [path, line] : pathFailures_) lines.push_back(line);
  return lines;
}

std::size_t Context::mostGroups(const compute::Pipeline& compiled, std::size_t limit, std::size_t grain) {
  const std::lock_guard lock(mutex_);
  return features().software ? limit : paces_[&compiled].mostGroups(limit, grain);
}

void Context::dispatchPaced(compute::Pipeline& compiled, const compute::Dispatch& dispatch, std::size_t work) {
  const std::lock_guard lock(mutex_);
  Pace& pace = paces_[&compiled];
  if (features().software || !pace.needsTiming(work)) return device_->dispatch(compiled, dispatch);
  device_->finish();
  const auto start = std::chrono::steady_clock::now();
  device_->dispatch(compiled, dispatch);
  device_->finish();
  pace.record(work, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}

compute::Pipeline& Context::kernel(const std::string& file, compute::MatrixPath path, std::uint32_t threads) {
  return pipeline({"#include \"" + file + "\"\n", path, threads, file.substr(0, file.find('.'))});
}

}  // namespace minidxnn::shader
