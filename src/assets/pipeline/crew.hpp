#pragma once

// Runs a build's stages on threads, and brings what they have to say to the caller's.

#include <atomic>
#include <chrono>
#include <mutex>

#include "minidxnn/build.hpp"

namespace minidxnn::pipeline {

class Crew {
 public:
  explicit Crew(const BuildOptions& options) : options_(options) {}

  // For the caller's thread. They pass on what its callbacks throw.

  /// Calls `work` for each index below `count`, starting them in order.
  void forEach(std::size_t count, int threads, const std::function<void(std::size_t)>& work);
  /// Calls the callbacks with what has happened since the last time.
  void deliver();
  /// Starts the clock for so many textures, whose weights sum to `weight`.
  void expect(std::size_t textures, double weight);
  /// All that has been delivered.
  const std::vector<BuildItem>& items() const { return delivered_; }

  // For any thread.

  void note(std::string line);
  void finished(BuildItem item);
  void advance(double weight, std::size_t textures = 0);
  /// Ends the thread's work if the caller has stopped the build, by throwing what is no std::exception.
  void checkStopped() const;

 private:
  using Clock = std::chrono::steady_clock;

  const BuildOptions& options_;
  std::atomic<bool> stopped_ = false;
  std::vector<BuildItem> delivered_;
  Clock::time_point start_;
  double totalWeight_ = 1;

  std::mutex mutex_;
  std::vector<std::string> notes_;
  std::vector<BuildItem> items_;
  BuildProgress progress_;
};

/// Makes a call, and returns the message of any failure; or nothing.
std::optional<std::string> failureOf(const std::function<void()>& call);

}  // namespace minidxnn::pipeline
