#include "minidxnn/device.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "backends/cpu/cpu_backend.hpp"
#include "backends/cuda/cuda_backend.hpp"
#include "backends/reference/reference_backend.hpp"
#include "backends/shader/shader_backend.hpp"
#include "engine/access.hpp"
#include "engine/staging.hpp"
#include "support/require.hpp"

namespace minidxnn {
namespace {

struct BackendEntry {
  std::string_view name;
  /// At least one entry, whose name is the back end's; further devices are NAME:1, NAME:2 and so on.
  std::vector<DeviceInfo> (*list)();
  /// Opens a listed device that is available, on the first of its paths.
  std::shared_ptr<detail::Backend> (*open)(const DeviceInfo&, const DeviceOptions&);
  /// Whether "auto" may choose it: it runs every model, reproducibly, and fast enough to be of use.
  bool automatic = false;
};

/// Fastest first.
constexpr std::array kBackends{
    BackendEntry{"cuda", cuda::listDevices, cuda::open, true},
    BackendEntry{"d3d12", [] { return shader::listDevices("d3d12"); }, shader::open},
    BackendEntry{"vulkan", [] { return shader::listDevices("vulkan"); }, shader::open},
    BackendEntry{"cpu", cpu::listDevices, cpu::open, true},
    BackendEntry{"reference", reference::listDevices, reference::open},
    BackendEntry{"emulated", [] { return shader::listDevices("emulated"); }, shader::open},
};

std::shared_ptr<detail::Backend> open(const BackendEntry& backend, DeviceInfo info, const DeviceOptions& options) {
  if (!info.available) throw DeviceError(fmt::format("{} cannot be used: {}", info.name, info.description));
  if (!options.path.empty()) {
    const auto path = std::find(info.paths.begin(), info.paths.end(), options.path);
    if (path == info.paths.end()) {
      throw DeviceError(
          fmt::format("{} has no path \"{}\"; it has {}", info.name, options.path, fmt::join(info.paths, ", ")));
    }
    std::rotate(info.paths.begin(), path, path + 1);
  }
  return backend.open(info, options);
}

std::shared_ptr<detail::Backend> openByName(std::string_view name, const DeviceOptions& options) {
  if (name.ends_with(":0")) name.remove_suffix(2);
  std::vector<std::string> known{"auto"};
  for (const BackendEntry& backend : kBackends) {
    // Listing a back end starts its driver, so the others are left alone.
    if (name.substr(0, name.find(':')) != backend.name) {
      known.emplace_back(backend.name);
      continue;
    }
    for (const DeviceInfo& info : backend.list()) {
      if (info.name == name) return open(backend, info, options);
      known.push_back(info.name);
    }
  }
  throw DeviceError(fmt::format("there is no device \"{}\"; the devices are {}", name, fmt::join(known, ", ")));
}

/// The fastest automatic device that opens.
std::shared_ptr<detail::Backend> openFastest(const DeviceOptions& options, std::string& reasons) {
  for (const BackendEntry& backend : kBackends) {
    if (!backend.automatic) continue;
    for (const DeviceInfo& info : backend.list()) {
      try {
        return open(backend, info, options);
      } catch (const DeviceError& error) {
        reasons += fmt::format("{}{}", reasons.empty() ? "" : "; ", error.what());
      }
    }
  }
  throw DeviceError(reasons);
}

}  // namespace

std::vector<DeviceInfo> listDevices() {
  std::vector<DeviceInfo> devices;
  for (const BackendEntry& backend : kBackends) {
    for (DeviceInfo& info : backend.list()) devices.push_back(std::move(info));
  }
  std::ranges::stable_sort(devices, {}, &DeviceInfo::software);
  return devices;
}

Device::Device(std::string_view name, const DeviceOptions& options) {
  requireRange("the number of threads", options.threads, 0, 1024);
  backend_ = name == "auto" ? openFastest(options, fallbackReason_) : openByName(name, options);
  if (fallbackReason_.empty()) fallbackReason_ = backend_->fallbackReason();
}

const DeviceInfo& Device::info() const { return backend_->info(); }

std::vector<std::string> Device::pathFailures() const {
  shader::Context* const context = backend_->shaderContext();
  return context != nullptr ? context->pathFailures() : std::vector<std::string>{};
}

void Device::copy(ConstArray from, Array to, Stream stream) const {
  requireUsable(from, "the source");
  requireUsable(to, "the destination");
  require(from.type == to.type, "a copy cannot convert between fp32 and fp16");
  require(from.size == to.size, "the source has {} numbers, but the destination {}", from.size, to.size);
  if (from.size > 0) backend_->copy(from, to, stream);
}

void Device::synchronize(Stream stream) const { backend_->synchronize(stream); }

Ceilings Device::measureCeilings() const { return backend_->measureCeilings(); }

Buffer::Buffer(const Device& device, std::size_t size, DataType type) {
  require(sizeOf(type) > 0, "the data type is neither fp32 nor fp16");
  requireRange("a buffer's size", size, 0, SIZE_MAX / sizeOf(type));
  struct Owner {
    std::shared_ptr<detail::Backend> backend;
    std::shared_ptr<void> memory;
  };
  const std::shared_ptr<detail::Backend>& backend = detail::Access::backend(device);
  auto owner =
      std::make_shared<Owner>(Owner{backend, backend->allocate(std::max<std::size_t>(size * sizeOf(type), 1))});
  array_ = {owner->memory.get(), size, type, Memory::Device};
  memory_ = std::move(owner);
}

Buffer::Buffer(const Device& device, ConstArray values) : Buffer(device, values.size, values.type) {
  device.copy(values, array_);
  device.synchronize();  // So that any stream may use it.
}

}  // namespace minidxnn
