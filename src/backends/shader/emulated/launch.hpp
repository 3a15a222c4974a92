#pragma once

// What passes between the emulated device and a shader's library, which another compiler may have built.

#include <cstddef>
#include <cstdint>

namespace minidxnn::emulation {

inline constexpr std::size_t kRegisters = 8;
inline constexpr std::size_t kConstantBytes = 128;

struct Launch {
  struct Bytes {
    void* data;
    std::size_t size;
  };

  Bytes reads[kRegisters];
  Bytes writes[kRegisters];
  unsigned char constants[kConstantBytes];
  std::uint32_t groups;
  std::uint32_t threadsPerGroup;
  std::uint32_t waveSize;
  char fault[512];  ///< Left empty unless the shader breaks a rule.
};

}  // namespace minidxnn::emulation
