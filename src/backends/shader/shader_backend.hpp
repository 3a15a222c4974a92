#pragma once

#include <string_view>

#include "backends/backend.hpp"
#include "backends/shader/context.hpp"

namespace minidxnn::shader {

/// The devices of one of compute::apis(); none if there is no such API.
std::vector<DeviceInfo> listDevices(std::string_view api);
std::shared_ptr<detail::Backend> open(const DeviceInfo& info, const DeviceOptions& options);

}  // namespace minidxnn::shader
