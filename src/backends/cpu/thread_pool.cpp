#include "backends/cpu/thread_pool.hpp"

#include <fmt/core.h>
#include <hwy/cache_control.h>

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <system_error>

#ifndef _WIN32
#include <pthread.h>
#endif

#include "backends/cpu/processor.hpp"
#include "minidxnn/error.hpp"

namespace minidxnn::cpu {
namespace {

/// Long enough to bridge the loops of a training step, since waking a sleeper takes longer than the shortest of them.
constexpr std::chrono::microseconds kSpinTime{200};

/// What each pool does in the child of a fork, which inherits the pools but none of their helpers.
struct ForkHandlers {
  std::mutex mutex;
  std::map<const ThreadPool*, std::function<void()>> inChild;
};

ForkHandlers& forkHandlers() {
  static ForkHandlers* const handlers = [] {
#ifndef _WIN32
    pthread_atfork([] { forkHandlers().mutex.lock(); }, [] { forkHandlers().mutex.unlock(); },
                   [] {
                     for (const auto& [pool, handler] : forkHandlers().inChild) handler();
                     forkHandlers().mutex.unlock();
                   });
#endif
    return new ForkHandlers;  // Never freed, as a pool may outlast static objects.
  }();
  return *handlers;
}

}  // namespace

ThreadPool::ThreadPool(int threads) {
  helpers_.reserve(threads);
  try {
    for (int thread = 1; thread < threads; ++thread) helpers_.emplace_back([this, thread] { help(thread); });
  } catch (const std::system_error& error) {
    stop();
    throw DeviceError(fmt::format("cpu cannot start {} threads ({}); ask for fewer", threads, error.what()));
  }
  const std::lock_guard lock(forkHandlers().mutex);
  forkHandlers().inChild[this] = [this] {
    // It goes on with one thread. Destroying these would wait for the helpers, so they are abandoned.
    std::construct_at(&helpers_);
    std::construct_at(&sleep_);
    std::construct_at(&started_);
    std::construct_at(&finished_);
  };
}

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(forkHandlers().mutex);
    forkHandlers().inChild.erase(this);
  }
  stop();
}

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
