#pragma once

#include <cstdint>
#include <functional>
#include <mutex>

#include "minidxnn/cpp/language/scheduler.hpp"
#include "minidxnn/cpp/language/vector.hpp"

namespace minidxnn::cpp {

struct DispatchShape {
  struct Extent {
    std::uint32_t x = 1;
    std::uint32_t y = 1;
    std::uint32_t z = 1;
  };

  /// The arguments of Dispatch: at most 65535 each.
  Extent groups;
  /// The shader's [numthreads]: 1 to 1024 in all, and z at most 64.
  Extent threads;
  /// A power of two from 4 to 128. Consecutive SV_GroupIndex values make a wave.
  std::uint32_t waveSize = 32;
};

/// The system values of a compute shader's thread.
struct ThreadIds {
  vector<std::uint32_t, 3> dispatchThreadId;
  vector<std::uint32_t, 3> groupId;
  vector<std::uint32_t, 3> groupThreadId;
  std::uint32_t groupIndex = 0;
};

/// Calls `shader` for every thread of a compute dispatch, with working barriers, waves and cooperative matrices.
///
/// One thread runs at a time, in a fixed order, so a run repeats exactly. Groups share the `groupshared` globals, and
/// so run in turn, as do dispatches from different threads. The first exception in a shader's thread unwinds the
/// others, and is thrown from here. An illegal shape throws ArgumentError.
inline void dispatch(const DispatchShape& shape, const std::function<void(const ThreadIds&)>& shader) {
  const auto [groups, threads, waveSize] = shape;
  const std::uint64_t groupSize = std::uint64_t{threads.x} * threads.y * threads.z;
  if (threads.x > 1024 || threads.y > 1024 || threads.z > 64 || groupSize == 0 || groupSize > 1024) {
    throw ArgumentError(detail::message("a group is {}x{}x{} threads, but must have 1 to 1024, with z at most 64",
                                        {threads.x, threads.y, threads.z}));
  }
  if (groups.x > 65535 || groups.y > 65535 || groups.z > 65535) {
    throw ArgumentError(detail::message("a dispatch is {}x{}x{} groups, but each count must be at most 65535",
                                        {groups.x, groups.y, groups.z}));
  }
  if (waveSize < 4 || waveSize > 128 || (waveSize & (waveSize - 1)) != 0) {
    throw ArgumentError(detail::message("the wave size is {}, but must be a power of two from 4 to 128", {waveSize}));
  }
  if (detail::dispatchedLane != nullptr) throw ArgumentError("a shader cannot call dispatch");

  using Id = vector<std::uint32_t, 3>;
  const auto unflatten = [](std::uint64_t index, DispatchShape::Extent extent) {
    return Id(index % extent.x, index / extent.x % extent.y, index / extent.x / extent.y);
  };
  const auto runThread = [&](std::uint64_t group, std::uint32_t index) {
    const Id groupId = unflatten(group, shape.groups);
    const Id threadId = unflatten(index, shape.threads);
    shader({groupId * Id(shape.threads.x, shape.threads.y, shape.threads.z) + threadId, groupId, threadId, index});
  };

  static std::mutex groupsharedOwner;
  const std::lock_guard lock(groupsharedOwner);
  detail::Scheduler(std::uint64_t{groups.x} * groups.y * groups.z, static_cast<std::uint32_t>(groupSize), waveSize,
                    runThread)
      .run();
}

}  // namespace minidxnn::cpp
