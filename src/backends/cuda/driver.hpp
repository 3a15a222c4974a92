#pragma once

// The part of the CUDA driver's interface that we use, declared here so that building needs no toolkit.

#include <cstddef>
#include <string_view>

namespace minidxnn::cuda {

using Status = int;
using Context = struct OpaqueContext*;
using ModuleHandle = struct OpaqueModule*;
using FunctionHandle = struct OpaqueFunction*;

inline constexpr Status kOutOfMemory = 2;

enum class DeviceAttribute {
  Multiprocessors = 16,
  Major = 75,
  Minor = 76,
  SharedBytesPerMultiprocessor = 81,
  SharedBytesPerBlock = 97,
};

enum class FunctionAttribute { MaxDynamicSharedBytes = 8 };
enum class PointerAttribute { DevicePointer = 3 };

struct LaunchAttribute {
  static constexpr int kOverlapEarlierKernel = 6;

  int id;
  alignas(8) int value[16];
};

struct LaunchConfig {
  unsigned grid[3];
  unsigned block[3];
  unsigned sharedBytes;
  void* stream;
  LaunchAttribute* attributes;
  unsigned attributeCount;
};

/// Device addresses are declared as pointers, which on 64-bit systems are passed as the driver's integers are.
struct Driver {
  Status (*init)(unsigned flags);
  Status (*getVersion)(int* version);
  Status (*getErrorString)(Status status, const char** text);
  Status (*getDeviceCount)(int* count);
  Status (*getDevice)(int* device, int ordinal);
  Status (*getDeviceName)(char* name, int capacity, int device);
  Status (*getDeviceAttribute)(int* value, DeviceAttribute attribute, int device);
  Status (*retainPrimaryContext)(Context* context, int device);
  Status (*pushContext)(Context context);
  Status (*popContext)(Context* context);
  Status (*synchronizeContext)();
  Status (*synchronizeStream)(void* stream);
  Status (*getMemoryInfo)(std::size_t* free, std::size_t* total);
  Status (*allocate)(void** memory, std::size_t bytes);
  Status (*allocatePinned)(void** memory, std::size_t bytes);
  Status (*releasePinned)(void* memory);
  Status (*release)(void* memory);
  Status (*copy)(void* to, const void* from, std::size_t bytes, void* stream);
  Status (*fill)(void* memory, unsigned char value, std::size_t bytes, void* stream);
  Status (*getPointerAttribute)(void* value, PointerAttribute attribute, const void* pointer);
  Status (*loadModule)(ModuleHandle* module, const void* image);
  Status (*unloadModule)(ModuleHandle module);
  Status (*getFunction)(FunctionHandle* function, ModuleHandle module, const char* name);
  Status (*setFunctionAttribute)(FunctionHandle function, FunctionAttribute attribute, int value);
  Status (*getOccupancy)(int* blocks, FunctionHandle function, int threads, std::size_t sharedBytes);
  Status (*launch)(const LaunchConfig* config, FunctionHandle function, void** arguments, void** extra);

  int majorVersion;  ///< The newest CUDA whose code it runs.
};

/// Loads and starts the driver on the first call. Throws DeviceError, with the remedy, if it cannot.
const Driver& driver();

/// Throws DeviceError unless `status` is success. `action` completes "CUDA could not ...".
void check(Status status, std::string_view action);

}  // namespace minidxnn::cuda
