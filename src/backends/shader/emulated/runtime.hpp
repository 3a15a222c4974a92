#pragma once

// What comes before a shader's source in its library: the registers that kernel.hlsli names, and the entry point.

#include <cstdio>
#include <cstring>
#include <mutex>

#include "launch.hpp"
#include "minidxnn/cpp/dispatch.hpp"
#include "minidxnn/cpp/hlsl_compat.hpp"

void kernelMain(uint group, uint thread);

namespace minidxnn::emulation {

inline ByteAddressBuffer reads[kRegisters];
inline RWByteAddressBuffer writes[kRegisters];
alignas(16) inline unsigned char constants[kConstantBytes];

}  // namespace minidxnn::emulation

#ifdef _WIN32
#define MINIDXNN_EMULATION_EXPORT __declspec(dllexport)
#else
#define MINIDXNN_EMULATION_EXPORT __attribute__((visibility("default")))
#endif

// NOLINTNEXTLINE(misc-definitions-in-headers): a shader's library has one source.
extern "C" MINIDXNN_EMULATION_EXPORT void minidxnnLaunch(minidxnn::emulation::Launch* launch) {
  using namespace minidxnn;
  static std::mutex registerOwner;
  const std::lock_guard lock(registerOwner);
  for (std::size_t i = 0; i < emulation::kRegisters; ++i) {
    emulation::reads[i] = {launch->reads[i].data, launch->reads[i].size};
    emulation::writes[i] = {launch->writes[i].data, launch->writes[i].size};
  }
  std::memcpy(emulation::constants, launch->constants, sizeof(emulation::constants));
  try {
    cpp::dispatch({{launch->groups}, {launch->threadsPerGroup}, launch->waveSize},
                  [](const cpp::ThreadIds& id) { kernelMain(id.groupId[0], id.groupIndex); });
  } catch (const std::exception& error) {
    std::snprintf(launch->fault, sizeof(launch->fault), "%s", error.what());
  }
}
