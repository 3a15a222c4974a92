#include "backends/shader/d3d12/resources.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "minidxnn/error.hpp"
#include "support/rounding.hpp"

namespace minidxnn::d3d12 {

Ref<ID3D12Resource> createBuffer(ID3D12Device& device, D3D12_HEAP_TYPE heap, std::uint64_t bytes) {
  if (bytes > kMaxBufferBytes) {
    throw DeviceError(
        fmt::format("a buffer of {} bytes is beyond Direct3D 12's 2 GiB; use a smaller batch or model", bytes));
  }
  const D3D12_HEAP_PROPERTIES properties{.Type = heap};
  const D3D12_RESOURCE_DESC description{
      .Dimension = D3D12_RESOURCE_DIMENSION_BUFFER,
      .Width = roundUp(std::max<std::uint64_t>(bytes, 1), 16),
      .Height = 1,
      .DepthOrArraySize = 1,
      .MipLevels = 1,
      .SampleDesc = {.Count = 1},
      .Layout = D3D12_TEXTURE_LAYOUT_ROW_MAJOR,
      .Flags = heap == D3D12_HEAP_TYPE_DEFAULT ? D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS : D3D12_RESOURCE_FLAG_NONE};
  D3D12_RESOURCE_STATES state = D3D12_RESOURCE_STATE_COMMON;
  if (heap == D3D12_HEAP_TYPE_UPLOAD) state = D3D12_RESOURCE_STATE_GENERIC_READ;
  if (heap == D3D12_HEAP_TYPE_READBACK) state = D3D12_RESOURCE_STATE_COPY_DEST;

  Ref<ID3D12Resource> buffer;
  check(device,
        device.CreateCommittedResource(&properties, D3D12_HEAP_FLAG_NONE, &description, state, nullptr,
                                       __uuidof(ID3D12Resource), Into(buffer)),
        fmt::format("create a buffer of {} bytes", bytes));
  return buffer;
}

std::byte* mapForWriting(ID3D12Device& device, ID3D12Resource& buffer) {
  const D3D12_RANGE nothingRead{};
  void* bytes = nullptr;
  check(device, buffer.Map(0, &nothingRead, &bytes), "map a buffer");
  return static_cast<std::byte*>(bytes);
}

D3D12_RESOURCE_BARRIER transition(ID3D12Resource& buffer, D3D12_RESOURCE_STATES from, D3D12_RESOURCE_STATES to) {
  D3D12_RESOURCE_BARRIER barrier{.Type = D3D12_RESOURCE_BARRIER_TYPE_TRANSITION};
  barrier.Transition = {&buffer, D3D12_RESOURCE_BARRIER_ALL_SUBRESOURCES, from, to};
  return barrier;
}

D3D12_RESOURCE_BARRIER unorderedAccessBarrier(ID3D12Resource& buffer) {
  D3D12_RESOURCE_BARRIER barrier{.Type = D3D12_RESOURCE_BARRIER_TYPE_UAV};
  barrier.UAV = {&buffer};
  return barrier;
}

}  // namespace minidxnn::d3d12
