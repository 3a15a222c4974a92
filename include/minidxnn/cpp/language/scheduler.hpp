#pragma once

// Gives a shader's threads their stacks. They are threads of the operating system, which debuggers and sanitizers
// understand, but only the one that has the turn runs. Another is started only when all there are hold a waiting
// shader thread, so a shader that never waits runs on the caller's alone.

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "minidxnn/cpp/language/thread_group.hpp"

namespace minidxnn::cpp::detail {

class Scheduler {
 public:
  using ThreadFunction = std::function<void(std::uint64_t group, std::uint32_t index)>;

  Scheduler(std::uint64_t groups, std::uint32_t groupSize, std::uint32_t waveSize, ThreadFunction function)
      : groups_(groups),
        shape_{0, groupSize, waveSize, waitAt},
        function_(std::move(function)),
        group_(groupSize, waveSize),
        workerOf_(groupSize) {
    idle_.reserve(groupSize);
  }

  void run() {
    if (groups_ == 0) return;
    work(caller_);
    for (const auto& worker : started_) {
      worker->wake();
      worker->thread.join();
    }
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  /// Unwinds a waiting thread of a dispatch that has failed.
  struct Abandoned {};

  struct Worker : Lane {
    Scheduler& scheduler;
    std::thread thread;
    std::mutex mutex;
    std::condition_variable signal;
    bool hasTurn = false;

    explicit Worker(Scheduler& owner) : Lane(owner.shape_), scheduler(owner) {}

    void wake() {
      {
        const std::lock_guard lock(mutex);
        hasTurn = true;
      }
      signal.notify_one();
    }

    void sleep() {
      std::unique_lock lock(mutex);
      signal.wait(lock, [this] { return hasTurn; });
      hasTurn = false;
    }
  };

  /// Runs shader threads on `self`, which has the turn, until the dispatch ends. The caller's worker then has the turn.
  void work(Worker& self) {
    try {
      while (!ended_) {
        const std::uint32_t thread = self.groupIndex;
        workerOf_[thread] = &self;
        dispatchedLane = &self;
        function_(groupNumber_, thread);
        workerOf_[thread] = nullptr;
        group_.setReturned(thread);
        idle_.push_back(&self);
        passTurn(self);
      }
    } catch (...) {
      if (!ended_) failure_ = std::current_exception();
      end(self);
    }
    dispatchedLane = nullptr;
  }

  static void waitAt(Lane& lane, const Meeting& meeting) {
    auto& self = static_cast<Worker&>(lane);
    Scheduler& scheduler = self.scheduler;
    if (scheduler.ended_) throw Abandoned{};
    scheduler.group_.setWaiting(self.groupIndex, meeting);
    try {
      scheduler.passTurn(self);
    } catch (...) {
      // The group is past repair, so the dispatch must fail even if the shader catches this.
      scheduler.failure_ = std::current_exception();
      scheduler.end(self);
    }
    if (scheduler.ended_) throw Abandoned{};
  }

  /// Returns when `self` has a thread to run, or the dispatch has ended.
  void passTurn(Worker& self) {
    if (ended_) return;
    std::optional<std::uint32_t> thread = group_.next();
    if (!thread && ++groupNumber_ < groups_) {
      group_.restart();
      thread = group_.next();
    }
    if (!thread) return end(self);
    Worker& worker = workerOf_[*thread] != nullptr ? *workerOf_[*thread] : idleWorker();
    worker.groupIndex = *thread;
    switchTo(worker, self);
  }

  Worker& idleWorker() {
    if (!idle_.empty()) {
      Worker& worker = *idle_.back();
      idle_.pop_back();
      return worker;
    }
    started_.reserve(shape_.groupSize);
    auto worker = std::make_unique<Worker>(*this);
    worker->thread = std::thread([this, self = worker.get()] {
      self->sleep();
      work(*self);
    });
    return *started_.emplace_back(std::move(worker));
  }

  /// Hands the turn to the caller's worker, which wakes the others one by one in run().
  void end(Worker& self) {
    if (!std::exchange(ended_, true)) switchTo(caller_, self);
  }

  static void switchTo(Worker& next, Worker& self) {
    if (&next == &self) return;
    next.wake();
    self.sleep();
  }

  // Only the worker that has the turn touches these.
  std::uint64_t groups_;
  Lane shape_;
  ThreadFunction function_;
  ThreadGroup group_;
  std::uint64_t groupNumber_ = 0;
  /// Who holds the stack of each thread that has started and not returned.
  std::vector<Worker*> workerOf_;
  std::vector<Worker*> idle_;
  std::vector<std::unique_ptr<Worker>> started_;
  Worker caller_{*this};
  bool ended_ = false;
  std::exception_ptr failure_;
};

}  // namespace minidxnn::cpp::detail
