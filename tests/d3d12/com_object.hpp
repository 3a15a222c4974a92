#pragma once

// COM objects whose methods are lambdas, so that a test implements only those that it expects to be called.

#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <memory>
#include <utility>

#include "backends/shader/d3d12/com.hpp"

namespace minidxnn::test {

/// One interface of an object: the table of methods that a COM pointer leads to.
class ComFace {
 public:
  ComFace() { fill(std::make_index_sequence<kSlots>()); }
  ComFace(const ComFace&) = delete;
  ComFace& operator=(const ComFace&) = delete;

  template <typename Interface>
  Interface* as() {
    return reinterpret_cast<Interface*>(&head_);
  }
  static ComFace& of(const void* pointer) { return *static_cast<const Head*>(pointer)->face; }

  /// Implements a method. The lambda takes its arguments, and those are the header's own.
  template <typename Interface, typename Result, typename... Arguments, typename Lambda>
  void on(Result (STDMETHODCALLTYPE Interface::*method)(Arguments...), Lambda lambda) {
    onSlot<Result, Arguments...>(slotOf(method), lambda);
  }

  template <typename Result, typename... Arguments, typename Lambda>
  void onSlot(std::size_t slot, Lambda lambda) {
    static std::size_t mySlot = 0;  // Each lambda has a type, and so one of these, of its own.
    mySlot = slot;
    lambdas_[slot] = {new Lambda(lambda), [](void* stored) { delete static_cast<Lambda*>(stored); }};
    table_[slot] = reinterpret_cast<void*>(+[](void* self, Arguments... arguments) -> Result {
      return (*static_cast<Lambda*>(of(self).lambdas_[mySlot].get()))(arguments...);
    });
  }

  void* owner = nullptr;

 private:
  static constexpr std::size_t kSlots = 96;

  struct Head {
    void** table;
    ComFace* face;
  };
  struct Stored : std::unique_ptr<void, void (*)(void*)> {
    using unique_ptr::unique_ptr;
    Stored() : unique_ptr(nullptr, nullptr) {}
  };

  /// Every slot starts as this, which reports the call unless slotOf made it.
  template <std::size_t SLOT>
  static std::size_t unimplemented(void* self) {
    return of(self).report(SLOT);
  }
  std::size_t report(std::size_t slot) const {
    if (owner != nullptr) ADD_FAILURE() << "an unexpected call to method " << slot << " of a COM interface";
    return slot;
  }
  template <std::size_t... SLOTS>
  void fill(std::index_sequence<SLOTS...>) {
    table_ = {reinterpret_cast<void*>(&unimplemented<SLOTS>)...};
  }

  template <typename Method>
  static std::size_t slotOf(Method method) {
    ComFace probe;
    return (probe.as<IUnknown>()->*std::bit_cast<std::size_t (IUnknown::*)()>(method))();
  }

  std::array<void*, kSlots> table_{};
  std::array<Stored, kSlots> lambdas_;
  Head head_{table_.data(), this};
};

}  // namespace minidxnn::test
