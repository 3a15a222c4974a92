#pragma once

// Which thread of a group may run next, and whether those that wait are waiting for the same thing.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "minidxnn/cpp/language/lanes.hpp"
#include "minidxnn/cpp/linalg/verdict.hpp"

namespace minidxnn::cpp::detail {

/// A wave runs as far as it can before the next one starts, which makes a missing barrier show.
class ThreadGroup {
 public:
  ThreadGroup(std::uint32_t size, std::uint32_t waveSize) : threads_(size), waveSize_(waveSize) {}

  void restart() {
    std::fill(threads_.begin(), threads_.end(), Thread{});
    waveStart_ = cursor_ = 0;
  }
  void setWaiting(std::uint32_t thread, const Meeting& meeting) { threads_[thread].meeting = &meeting; }
  void setReturned(std::uint32_t thread) { threads_[thread].returned = true; }

  /// Runs the meetings that are complete until a thread can go on; nothing if all have returned.
  /// Throws ShaderFault for a meeting that can never be complete.
  std::optional<std::uint32_t> next() {
    const auto size = static_cast<std::uint32_t>(threads_.size());
    do {
      while (waveStart_ < size) {
        for (const std::uint32_t end = std::min(waveStart_ + waveSize_, size); cursor_ < end; ++cursor_) {
          if (threads_[cursor_].meeting == nullptr && !threads_[cursor_].returned) return cursor_;
        }
        if (!hold(Attendance::ActiveLanes, waveStart_, waveSize_) &&
            !hold(Attendance::WholeWave, waveStart_, waveSize_)) {
          waveStart_ += waveSize_;
        }
        cursor_ = waveStart_;
      }
      waveStart_ = cursor_ = 0;
    } while (hold(Attendance::WholeGroup, 0, size));
    return std::nullopt;
  }

 private:
  struct Thread {
    const Meeting* meeting = nullptr;
    bool returned = false;
  };

  static bool isSame(const Meeting& a, const Meeting& b) {
    return a.attendance == b.attendance && a.run == b.run && a.site.line == b.site.line &&
           std::strcmp(a.site.file, b.site.file) == 0;
  }

  const Meeting* meetingOf(std::uint32_t thread) const {
    return thread < threads_.size() ? threads_[thread].meeting : nullptr;
  }

  /// Runs the meeting of this kind at which some of the `count` threads from `first` wait, if there is one.
  bool hold(Attendance attendance, std::uint32_t first, std::uint32_t count) {
    const auto attends = [&](std::uint32_t thread) {
      return meetingOf(thread) != nullptr && meetingOf(thread)->attendance == attendance;
    };
    std::uint32_t leader = first;
    while (leader < first + count && !attends(leader)) ++leader;
    if (leader == first + count) return false;

    const Meeting& meeting = *meetingOf(leader);
    arguments_.assign(count, nullptr);
    for (std::uint32_t thread = first; thread < first + count; ++thread) {
      if (attendance == Attendance::ActiveLanes && !attends(thread)) continue;
      if (!attends(thread) || !isSame(*meetingOf(thread), meeting)) reportAbsence(meeting, leader, thread);
      arguments_[thread - first] = meetingOf(thread)->arguments;
    }
    meeting.run(meeting, arguments_);
    for (std::uint32_t i = 0; i < count; ++i) {
      if (arguments_[i] != nullptr) threads_[first + i].meeting = nullptr;
    }
    return true;
  }

  void reportAbsence(const Meeting& meeting, std::uint32_t present, std::uint32_t absent) const {
    std::string instead = "has returned";
    if (const Meeting* other = meetingOf(absent)) {
      instead = message("waits at {} ({}:{})", {other->operation, other->site.file, other->site.line});
    } else if (absent >= threads_.size()) {
      instead = message("does not exist: {} threads do not fill waves of {}", {threads_.size(), waveSize_});
    }
    // Lanes may part for wave intrinsics, but C++ does not tell where they join again, and so which comes first.
    const char* reason =
        meeting.attendance == Attendance::ActiveLanes ? "; the fallback cannot tell which of the two comes first" : "";
    ThrowingVerdict(meeting.operation, meeting.site)
        .report(Rule::UniformFlow, "thread {} is here, but thread {} {}{}", {present, absent, instead.c_str(), reason});
  }

  std::vector<Thread> threads_;
  std::uint32_t waveSize_;
  std::uint32_t waveStart_ = 0;
  /// The threads of the current wave before this one are waiting or have returned.
  std::uint32_t cursor_ = 0;
  std::vector<void*> arguments_;
};

}  // namespace minidxnn::cpp::detail
