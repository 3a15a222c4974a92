#pragma once

#include <cstddef>

#include "backends/shader/d3d12/com.hpp"

namespace minidxnn::d3d12 {

/// The largest resource that Direct3D 12 promises on any device.
inline constexpr std::uint64_t kMaxBufferBytes = std::uint64_t{2} << 30;

/// A committed buffer, rounded up to a multiple of 16 bytes. One in the default heap allows unordered access, and
/// starts in the state COMMON; the other heaps have one state each.
Ref<ID3D12Resource> createBuffer(ID3D12Device& device, D3D12_HEAP_TYPE heap, std::uint64_t bytes);

/// Maps a buffer of the upload heap for as long as it lives.
std::byte* mapForWriting(ID3D12Device& device, ID3D12Resource& buffer);

D3D12_RESOURCE_BARRIER transition(ID3D12Resource& buffer, D3D12_RESOURCE_STATES from, D3D12_RESOURCE_STATES to);
D3D12_RESOURCE_BARRIER unorderedAccessBarrier(ID3D12Resource& buffer);

}  // namespace minidxnn::d3d12
