#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <thread>
#include <vector>

namespace minidxnn::cpu {

/// Threads that stay alive between loops. The thread that calls forEach() is one of them.
class ThreadPool {
 public:
  /// Throws DeviceError if the system refuses that many.
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int threads() const { return static_cast<int>(helpers_.size()) + 1; }

  /// Calls task(index, thread) for each index below `count`, and waits. Tasks run in any order, rounding to nearest and
  /// flushing denormals; no two of a loop run at once with the same `thread`, which is below threads(). A task must
  /// neither throw nor call forEach(). Loops from several threads take turns.
  template <typename Task>
  void forEach(std::size_t count, const Task& task) {
    run({count, &task, [](const void* erased, std::size_t index, int thread) {
           (*static_cast<const Task*>(erased))(index, thread);
         }});
  }

 private:
  struct Loop {
    std::size_t count;
    const void* task;
    void (*call)(const void* task, std::size_t index, int thread);
  };

  void run(const Loop& loop);
  void runUnclaimedTasks(int thread);
  void help(int thread);
  void stop();
  template <typename Condition>
  void waitUntil(std::condition_variable& signal, const Condition& condition);
  void wake(std::condition_variable& signal);

  // A loop ends when its tasks have, so it never waits for a helper that the system has not scheduled. A helper reads
  // loop_ only while it holds a task, which keeps that loop from ending.
  Loop loop_{};
  std::atomic<std::size_t> unclaimed_ = 0;
  std::atomic<bool> stopping_ = false;
  alignas(64) std::atomic<std::size_t> unfinished_ = 0;  // Away from the cache line that idle helpers poll.

  std::mutex turn_;
  std::mutex sleep_;
  std::condition_variable started_;
  std::condition_variable finished_;
  std::vector<std::thread> helpers_;
};

}  // namespace minidxnn::cpu
