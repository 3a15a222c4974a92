#pragma once

#include "backends/backend.hpp"

namespace minidxnn::cuda {

/// One entry for each GPU; or a single one that says why there is none.
std::vector<DeviceInfo> listDevices();
std::shared_ptr<detail::Backend> open(const DeviceInfo& info, const DeviceOptions& options);

}  // namespace minidxnn::cuda
