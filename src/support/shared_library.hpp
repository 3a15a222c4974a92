#pragma once

#include <span>
#include <string>

namespace minidxnn {

/// A library loaded at run time, so that one binary serves machines with and without it. It is never unloaded: drivers
/// and compilers do not survive that.
class SharedLibrary {
 public:
  /// Loads the first of `candidates` (names or paths) that can be loaded, if any.
  explicit SharedLibrary(std::span<const std::string> candidates);

  explicit operator bool() const { return handle_ != nullptr; }
  /// The candidate that was loaded.
  const std::string& name() const { return name_; }

  /// Points `function` at the symbol. Throws DeviceError if the library lacks it.
  template <typename Function>
  void bind(Function*& function, const char* symbol) const {
    function = reinterpret_cast<Function*>(address(symbol));
  }

 private:
  void* address(const char* symbol) const;

  void* handle_ = nullptr;
  std::string name_;
};

}  // namespace minidxnn
