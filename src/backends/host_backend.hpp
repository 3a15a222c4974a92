#pragma once

#include "backends/backend.hpp"

namespace minidxnn::detail {

/// What the back ends that compute in host memory have in common.
class HostBackend : public Backend {
 public:
  bool isHost() const final { return true; }
  std::shared_ptr<void> allocate(std::size_t bytes) final;
  void copy(ConstArray from, Array to, Stream stream) final;
  void synchronize(Stream /*stream*/) final {}
};

/// BackendImage::draw for samples `first` to `end` of a batch. The pointers are those of the whole batch.
void drawTexels(const TexelData& texels, const formulas::TexelDraw& draw, float* inputs, float* targets,
                std::size_t first, std::size_t end);

}  // namespace minidxnn::detail
