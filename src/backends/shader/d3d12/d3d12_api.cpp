#include "backends/shader/d3d12/d3d12_api.hpp"

#include "backends/shader/d3d12/session.hpp"
#include "minidxnn/d3d12.hpp"

namespace minidxnn {
namespace {

const d3d12::Session& systemSession() {
  static const d3d12::Session session(d3d12::loadRuntime());
  return session;
}

std::vector<compute::Adapter> systemAdapters() {
  try {
    return systemSession().adapters();
  } catch (const DeviceError& error) {
    return {{.whyUnusable = error.what()}};
  }
}

}  // namespace

std::string d3d12::enableLinAlg() {
  try {
    return systemSession().whyNoPreview();
  } catch (const DeviceError& error) {
    return error.what();
  }
}

compute::Api compute::d3d12Api() {
  return {systemAdapters, [](std::size_t index) { return systemSession().open(index); }};
}

}  // namespace minidxnn
