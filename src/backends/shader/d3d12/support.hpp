#pragma once

// Questions to a device, beside the public querySupport.

#include "backends/shader/d3d12/com.hpp"
#include "backends/shader/d3d12/preview.hpp"
#include "backends/shader/d3d12/runtime.hpp"
#include "minidxnn/d3d12.hpp"

namespace minidxnn::d3d12 {

/// `wanted` or the device's highest, whichever is lower; 0 if the runtime has not heard of `wanted`.
std::uint32_t shaderModelUpTo(ID3D12Device& device, std::uint32_t wanted);

/// Why the device has no LinAlg at all, and the remedy; empty if it has.
std::string whyNoLinAlg(ID3D12Device& device, std::uint32_t sdkVersion = exportedSdkVersion());

/// Why nothing may be asked about LinAlg under that version of the Agility SDK, which is too new; empty if it is not.
std::string whyUnknownSdk(std::uint32_t sdkVersion);

Support querySupport(ID3D12Device& device, std::uint32_t sdkVersion);

/// Whether some product takes or gives this type. Only such matrices may be converted.
bool multiplies(ID3D12Device& device, preview::Type type);

}  // namespace minidxnn::d3d12
