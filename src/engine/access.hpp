#pragma once

#include "backends/backend.hpp"

namespace minidxnn::detail {

struct Access {
  static const std::shared_ptr<Backend>& backend(const Device& device) { return device.backend_; }
  static std::string& fallbackReason(Device& device) { return device.fallbackReason_; }
};

}  // namespace minidxnn::detail
