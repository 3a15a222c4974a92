#pragma once

// How the threads of a shader meet for an operation that they do together. dispatch.hpp implements the waiting.

#include <cstdint>
#include <span>

#include "minidxnn/cpp/shader_fault.hpp"

namespace minidxnn::cpp::detail {

/// Who must come to a meeting.
enum class Attendance { ActiveLanes, WholeWave, WholeGroup };

/// The arguments of each thread of the wave or group, in order; null for an inactive lane.
using Attendees = std::span<void* const>;

struct Meeting {
  Attendance attendance = Attendance::ActiveLanes;
  const char* operation = "";
  CallSite site;
  /// Called once, when all have come. It writes each thread's result through that thread's arguments.
  void (*run)(const Meeting&, Attendees) = nullptr;
  void* arguments = nullptr;
};

/// One thread of a shader. Outside a dispatch, it is the only lane of the only wave of its group.
struct Lane {
  std::uint32_t groupIndex = 0;
  std::uint32_t groupSize = 1;
  std::uint32_t waveSize = 1;
  void (*wait)(Lane&, const Meeting&) = nullptr;
};

inline thread_local Lane* dispatchedLane = nullptr;

inline Lane currentLane() { return dispatchedLane != nullptr ? *dispatchedLane : Lane{}; }

/// Returns when the meeting has been run.
inline void meet(const Meeting& meeting) {
  if (dispatchedLane != nullptr) {
    dispatchedLane->wait(*dispatchedLane, meeting);
  } else {
    meeting.run(meeting, Attendees(&meeting.arguments, 1));
  }
}

}  // namespace minidxnn::cpp::detail
