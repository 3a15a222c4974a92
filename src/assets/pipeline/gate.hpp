#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace minidxnn::pipeline {

/// Shares out something of which there is only so much, first come first served, so that a large request is not
/// starved.
class Gate {
 public:
  explicit Gate(std::uint64_t capacity) : capacity_(capacity), free_(capacity) {}

  std::uint64_t capacity() const { return capacity_; }

  /// Waits for its amount, or for everything if that is less, and holds it to the end of the scope.
  class Pass {
   public:
    Pass(Gate& gate, std::uint64_t amount) : gate_(gate), amount_(std::min(amount, gate.capacity_)) {
      std::unique_lock lock(gate.mutex_);
      const std::uint64_t ticket = gate.tickets_++;
      gate.changed_.wait(lock, [&] { return gate.served_ == ticket && gate.free_ >= amount_; });
      ++gate.served_;
      gate.free_ -= amount_;
      gate.changed_.notify_all();
    }
    Pass(const Pass&) = delete;
    Pass& operator=(const Pass&) = delete;
    ~Pass() {
      const std::lock_guard lock(gate_.mutex_);
      gate_.free_ += amount_;
      gate_.changed_.notify_all();
    }

   private:
    Gate& gate_;
    std::uint64_t amount_;
  };

 private:
  std::uint64_t capacity_;
  std::uint64_t free_;
  std::uint64_t tickets_ = 0;
  std::uint64_t served_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
};

}  // namespace minidxnn::pipeline
