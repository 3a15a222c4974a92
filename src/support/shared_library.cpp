#include "support/shared_library.hpp"

#include <fmt/core.h>

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#endif

#include "minidxnn/error.hpp"

namespace minidxnn {

SharedLibrary::SharedLibrary(std::span<const std::string> candidates) {
  for (const std::string& candidate : candidates) {
#ifdef _WIN32
    handle_ = LoadLibraryA(candidate.c_str());
#else
    handle_ = dlopen(candidate.c_str(), RTLD_NOW | RTLD_LOCAL);
#endif
    if (handle_ != nullptr) {
      name_ = candidate;
      return;
    }
  }
}

void* SharedLibrary::address(const char* symbol) const {
#ifdef _WIN32
  void* found = reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), symbol));
#else
  void* found = dlsym(handle_, symbol);
#endif
  if (found == nullptr) throw DeviceError(fmt::format("{} lacks {}; install a newer version", name_, symbol));
  return found;
}

}  // namespace minidxnn
