#pragma once

#include "backends/shader/d3d12/runtime.hpp"

namespace minidxnn::d3d12 {

/// A process's use of a runtime: first the experimental features, once, and then its devices.
class Session {
 public:
  explicit Session(const Runtime& runtime);

  /// Why the experimental shader models are off, and the remedy; empty if they are on.
  const std::string& whyNoPreview() const { return whyNoPreview_; }

  /// These two are as in compute::Api, but throw DeviceError if there is no GPU.
  std::vector<compute::Adapter> adapters() const;
  std::unique_ptr<compute::Device> open(std::size_t index) const;

 private:
  std::vector<Gpu> gpus() const;
  /// Throws DeviceError if the GPU cannot run even the plain path.
  Ref<ID3D12Device> createDevice(const Gpu& gpu) const;
  compute::Features featuresOf(const Gpu& gpu, ID3D12Device& device) const;

  Runtime runtime_;
  std::string whyNoPreview_;
};

}  // namespace minidxnn::d3d12
