#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <type_traits>

#include "decoder/bytes.hpp"
#include "decoder/report.hpp"

namespace minidxnn::decoder {

/// Memory from the caller's allocator, all given back at once.
class Arena {
 public:
  explicit Arena(const mdxn_allocator& allocator = {}) : allocator_(allocator) {}

  /// `count` objects with their default values, starting on a cache line. Null if there is no room.
  template <typename T>
  T* make(Report& report, std::size_t count = 1) {
    static_assert(std::is_trivially_destructible_v<T>, "an arena runs no destructor");
    constexpr std::size_t kLine = 64;
    constexpr std::size_t kExtra = sizeof(void*) + kLine;
    std::size_t size = count * sizeof(T) + kExtra;
    void* block = nullptr;
    if (count <= (SIZE_MAX - kExtra) / sizeof(T)) {
      block = allocator_.allocate != nullptr ? allocator_.allocate(allocator_.user, size) : std::malloc(size);
    }
    if (block == nullptr) {
      report.fail(MDXN_OUT_OF_MEMORY, "there is no memory for %zu more bytes", size);
      return nullptr;
    }
    // Each block starts with the address of the one before.
    store(static_cast<std::uint8_t*>(block), last_);
    last_ = block;
    void* start = static_cast<std::uint8_t*>(block) + sizeof(void*);
    T* objects = static_cast<T*>(std::align(kLine, 0, start, size));
    std::uninitialized_value_construct_n(objects, count);
    return objects;
  }

  /// The arena may itself lie in one of its blocks.
  void release() {
    const mdxn_allocator allocator = allocator_;
    void* block = last_;
    last_ = nullptr;
    while (block != nullptr) {
      void* earlier = load<void*>(static_cast<const std::uint8_t*>(block));
      allocator.release != nullptr ? allocator.release(allocator.user, block) : std::free(block);
      block = earlier;
    }
  }

 private:
  mdxn_allocator allocator_;
  void* last_ = nullptr;
};

}  // namespace minidxnn::decoder
