#include "backends/cpu/thread_pool.hpp"

#include <fmt/core.h>
#include <hwy/cache_control.h>

#include <chrono>
#include <system_error>

#include "backends/cpu/processor.hpp"
#include "minidxnn/error.hpp"

namespace minidxnn::cpu {
namespace {

/// Long enough to bridge the loops of a training step, since waking a sleeper takes longer than the shortest of them.
constexpr std::chrono::microseconds kSpinTime{200};

}  // namespace

ThreadPool::ThreadPool(int threads) {
  helpers_.reserve(threads);
  try {
    for (int thread = 1; thread < threads; ++thread) helpers_.emplace_back([this, thread] { help(thread); });
  } catch (const std::system_error& error) {
    stop();
    throw DeviceError(fmt::format("cpu cannot start {} threads ({}); ask for fewer", threads, error.what()));
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::stop() {
  stopping_ = true;
  wake(started_);
  for (std::thread& helper : helpers_) helper.join();
}

template <typename Condition>
void ThreadPool::waitUntil(std::condition_variable& signal, const Condition& condition) {
  const auto bedtime = std::chrono::steady_clock::now() + kSpinTime;
  while (!condition()) {
    if (std::chrono::steady_clock::now() < bedtime) {
      // Pausing leaves the core to its other hardware thread, and yielding to a thread that has none.
      for (int i = 0; i < 64 && !condition(); ++i) hwy::Pause();
      if (!condition()) std::this_thread::yield();
    } else {
      std::unique_lock lock(sleep_);
      signal.wait(lock, condition);
      return;
    }
  }
}

void ThreadPool::wake(std::condition_variable& signal) {
  // Taking the lock keeps the signal from falling between a sleeper's last check and its sleep.
  const std::lock_guard lock(sleep_);
  signal.notify_all();
}

void ThreadPool::run(const Loop& loop) {
  const FlushDenormals mode;
  if (loop.count <= 1 || helpers_.empty()) {
    for (std::size_t index = 0; index < loop.count; ++index) loop.call(loop.task, index, 0);
    return;
  }
  const std::lock_guard lock(turn_);
  loop_ = loop;
  unfinished_ = loop.count;
  unclaimed_ = loop.count;
  wake(started_);
  runUnclaimedTasks(0);
  waitUntil(finished_, [this] { return unfinished_ == 0; });
}

void ThreadPool::runUnclaimedTasks(int thread) {
  for (std::size_t left = unclaimed_; left > 0;) {
    if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
    loop_.call(loop_.task, loop_.count - left, thread);
    if (--unfinished_ == 0 && thread != 0) wake(finished_);
    left = unclaimed_;
  }
}

void ThreadPool::help(int thread) {
  const FlushDenormals mode;
  while (!stopping_) {
    runUnclaimedTasks(thread);
    waitUntil(started_, [this] { return unclaimed_ > 0 || stopping_; });
  }
}

}  // namespace minidxnn::cpu
