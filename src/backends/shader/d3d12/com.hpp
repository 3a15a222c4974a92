#pragma once

// Ownership of Direct3D 12's objects, and its errors.

#include <memory>
#include <string>
#include <string_view>

#include "backends/shader/d3d12/retail.hpp"

namespace minidxnn::d3d12 {

/// Copies share one COM reference.
template <typename Interface>
using Ref = std::shared_ptr<Interface>;

/// Stands for the `void**` through which a call returns an object, and hands that to a Ref when the statement ends.
template <typename Interface>
class Into {
 public:
  explicit Into(Ref<Interface>& target) : target_(target) {}
  Into(const Into&) = delete;
  Into& operator=(const Into&) = delete;
  ~Into() {
    if (object_ != nullptr) target_.reset(object_, [](Interface* object) { object->Release(); });
  }

  operator Interface**() { return &object_; }
  operator void**() { return reinterpret_cast<void**>(&object_); }

 private:
  Ref<Interface>& target_;
  Interface* object_ = nullptr;
};

/// The object's interface of that id, or null.
template <typename Interface>
Ref<Interface> queryInterface(IUnknown& object, const IID& id) {
  Ref<Interface> result;
  object.QueryInterface(id, Into(result));
  return result;
}

/// Fills `data`, and says whether the runtime and the driver know the question.
template <typename Data>
bool queryFeature(ID3D12Device& device, int feature, Data& data) {
  return SUCCEEDED(device.CheckFeatureSupport(static_cast<D3D12_FEATURE>(feature), &data, sizeof data));
}

/// The cause, the code and, where one is known, the remedy.
std::string describe(HRESULT result);
/// Throws DeviceError if the device has been removed.
void requireAlive(ID3D12Device& device);
/// Throws DeviceError if `result` is a failure. `action` completes "Direct3D 12 could not".
void check(ID3D12Device& device, HRESULT result, std::string_view action);

}  // namespace minidxnn::d3d12
