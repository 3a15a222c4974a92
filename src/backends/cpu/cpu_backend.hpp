#pragma once

#include "backends/backend.hpp"

namespace minidxnn::cpu {

std::vector<DeviceInfo> listDevices();
std::shared_ptr<detail::Backend> open(const DeviceInfo& info, const DeviceOptions& options);

}  // namespace minidxnn::cpu
