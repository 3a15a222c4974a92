#include "assets/pipeline/crew.hpp"

#include <algorithm>
#include <future>
#include <utility>

namespace minidxnn::pipeline {
namespace {

struct Stopped {};

}  // namespace

void Crew::forEach(std::size_t count, int threads, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  const auto loop = [&] {
    for (std::size_t index = next++; index < count && !stopped_; index = next++) work(index);
  };
  std::vector<std::future<void>> workers;  // Each waits for its thread as it is destroyed.
  try {
    while (workers.size() < std::min<std::size_t>(count, threads))
      workers.push_back(std::async(std::launch::async, loop));
    for (std::future<void>& worker : workers) {
      while (worker.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) deliver();
      worker.get();
    }
    deliver();
  } catch (...) {
    stopped_ = true;
    throw;
  }
}

void Crew::deliver() {
  std::unique_lock lock(mutex_);
  const std::vector<std::string> notes = std::exchange(notes_, {});
  const std::vector<BuildItem> items = std::exchange(items_, {});
  BuildProgress progress = progress_;
  lock.unlock();

  for (const std::string& line : notes) {
    if (options_.note) options_.note(line);
  }
  for (const BuildItem& item : items) {
    delivered_.push_back(item);
    if (options_.finished) options_.finished(item);
  }
  progress.fraction = progress.total > 0 && progress.done == progress.total ? 1 : std::min(progress.fraction, 1.0);
  const double seconds = std::chrono::duration<double>(Clock::now() - start_).count();
  if (progress.fraction > 0) progress.secondsLeft = seconds * (1 - progress.fraction) / progress.fraction;
  if (options_.progress) options_.progress(progress);
}

void Crew::expect(std::size_t textures, double weight) {
  start_ = Clock::now();
  totalWeight_ = weight;
  progress_ = {.total = textures};
}

void Crew::note(std::string line) {
  const std::lock_guard lock(mutex_);
  notes_.push_back(std::move(line));
}

void Crew::finished(BuildItem item) {
  const std::lock_guard lock(mutex_);
  items_.push_back(std::move(item));
}

void Crew::advance(double weight, std::size_t textures) {
  const std::lock_guard lock(mutex_);
  progress_.fraction += weight / totalWeight_;
  progress_.done += textures;
}

void Crew::checkStopped() const {
  if (stopped_) throw Stopped();
}

std::optional<std::string> failureOf(const std::function<void()>& call) {
  try {
    call();
    return {};
  } catch (const std::bad_alloc&) {
    return "out of memory; a lower --memory keeps fewer materials in flight";
  } catch (const std::exception& error) {
    return error.what();
  }
}

}  // namespace minidxnn::pipeline
