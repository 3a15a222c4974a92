#include <fmt/core.h>

#include <cstdint>

#include "backends/shader/d3d12/com.hpp"
#include "minidxnn/error.hpp"

namespace minidxnn::d3d12 {
namespace {

struct KnownError {
  std::uint32_t code;
  std::string_view cause;
  std::string_view remedy;
};

// By number, since no one header has them all.
constexpr KnownError kKnownErrors[] = {
    {0x8007000E, "it is out of memory", "use a smaller batch or model, or close other programs that use the GPU"},
    {0x80070057, "an argument was refused", "turn on the debug layer, with dxcpl, to see which"},
    {0x887A0001, "a call was invalid", "turn on the debug layer, with dxcpl, to see which"},
    {0x887A0004, "the GPU or its driver does not support it", "update the driver, or choose another device"},
    {0x887A0005, "the GPU was disconnected, or its driver restarted or updated", "check the GPU and its driver"},
    {0x887A0006, "a shader faulted or ran too long", "use a smaller batch, or raise Windows' TdrDelay"},
    {0x887A0007, "the GPU was reset", "close other programs that use it"},
    {0x887A0020, "the driver failed", "update it, or avoid LinAlg with --software-linalg"},
    {0x887E0003, "the Agility SDK that this program asks for did not load",
     "put D3D12Core.dll of the 1.721 preview in the folder D3D12 beside the program, and turn on Developer Mode in "
     "Windows' settings"},
};

}  // namespace

std::string describe(HRESULT result) {
  const auto code = static_cast<std::uint32_t>(result);
  for (const KnownError& error : kKnownErrors) {
    if (error.code == code) return fmt::format("{} (0x{:08X}); {}", error.cause, code, error.remedy);
  }
  return fmt::format("error 0x{:08X}", code);
}

void requireAlive(ID3D12Device& device) {
  const HRESULT reason = device.GetDeviceRemovedReason();
  if (SUCCEEDED(reason)) return;
  throw DeviceError(fmt::format("the Direct3D 12 device was removed: {}; then start again", describe(reason)));
}

void check(ID3D12Device& device, HRESULT result, std::string_view action) {
  if (SUCCEEDED(result)) return;
  requireAlive(device);  // Whatever fails after a removal fails for that reason.
  throw DeviceError(fmt::format("Direct3D 12 could not {}: {}", action, describe(result)));
}

}  // namespace minidxnn::d3d12
