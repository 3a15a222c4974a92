#pragma once

// Wave intrinsics and barriers. A lane is inactive while it waits at a barrier or a matrix operation, and once it has
// returned. Sums and products are taken in lane order.

#include <cstddef>
#include <cstdint>

#include "minidxnn/cpp/language/intrinsics.hpp"
#include "minidxnn/cpp/language/lanes.hpp"

namespace minidxnn::cpp {
namespace detail {

template <typename T>
struct Exchange {
  T value;
  T result;
  std::uint32_t sourceLane;
};

template <typename T>
Exchange<T>& exchangeOf(void* attendee) {
  return *static_cast<Exchange<T>*>(attendee);
}

template <typename T>
T exchange(const char* operation, CallSite site, void (*run)(const Meeting&, Attendees), Exchange<T> mine) {
  meet({Attendance::ActiveLanes, operation, site, run, &mine});
  return mine.result;
}

template <typename Function, typename T>
void reduceLanes(const Meeting& /*meeting*/, Attendees lanes) {
  T total{};
  bool first = true;
  for (void* lane : lanes) {
    if (lane == nullptr) continue;
    total = first ? exchangeOf<T>(lane).value : elementwise<Function>(total, exchangeOf<T>(lane).value);
    first = false;
  }
  for (void* lane : lanes) {
    if (lane != nullptr) exchangeOf<T>(lane).result = total;
  }
}

/// Gives each lane the total of those before it. Each comes with the total of no lanes as its result.
template <typename Function, typename T>
void scanLanes(const Meeting& /*meeting*/, Attendees lanes) {
  const Exchange<T>* previous = nullptr;
  for (void* lane : lanes) {
    if (lane == nullptr) continue;
    if (previous != nullptr) exchangeOf<T>(lane).result = elementwise<Function>(previous->result, previous->value);
    previous = &exchangeOf<T>(lane);
  }
}

template <typename T>
void readLanes(const Meeting& meeting, Attendees lanes) {
  for (void* lane : lanes) {
    if (lane == nullptr) continue;
    const std::uint32_t source = exchangeOf<T>(lane).sourceLane;
    if (source >= lanes.size() || lanes[source] == nullptr) {
      fail("{}:{}: {} reads lane {}, which is not an active lane of this wave of {}",
           {meeting.site.file, meeting.site.line, meeting.operation, source, lanes.size()});
    }
    exchangeOf<T>(lane).result = exchangeOf<T>(lanes[source]).value;
  }
}

struct Earlier {
  template <typename T>
  constexpr T operator()(T a, T /*b*/) const {
    return a;
  }
};

inline void synchronizeGroup(const char* operation, CallSite site) {
  meet({Attendance::WholeGroup, operation, site, [](const Meeting&, Attendees) {}, &site});
}

}  // namespace detail

inline std::uint32_t WaveGetLaneCount() { return detail::currentLane().waveSize; }
inline std::uint32_t WaveGetLaneIndex() { return detail::currentLane().groupIndex % WaveGetLaneCount(); }
inline std::uint32_t GetGroupWaveIndex() { return detail::currentLane().groupIndex / WaveGetLaneCount(); }
inline std::uint32_t GetGroupWaveCount() { return (detail::currentLane().groupSize - 1) / WaveGetLaneCount() + 1; }

#define MINIDXNN_CPP_WAVE_INTRINSIC(name, run, Function, start)                                                       \
  template <detail::NumericValue T>                                                                                   \
  T name(const T& value, detail::CallSite site = detail::CallSite::here()) {                                          \
    return detail::exchange<T>(#name, site, detail::run<detail::Function, T>, {value, detail::as<T>(int{start}), 0}); \
  }
MINIDXNN_CPP_WAVE_INTRINSIC(WaveActiveSum, reduceLanes, Plus, 0)
MINIDXNN_CPP_WAVE_INTRINSIC(WaveActiveProduct, reduceLanes, Times, 0)
MINIDXNN_CPP_WAVE_INTRINSIC(WaveActiveMin, reduceLanes, minElement, 0)
MINIDXNN_CPP_WAVE_INTRINSIC(WaveActiveMax, reduceLanes, maxElement, 0)
MINIDXNN_CPP_WAVE_INTRINSIC(WaveActiveBitAnd, reduceLanes, BitAnd, 0)
MINIDXNN_CPP_WAVE_INTRINSIC(WaveActiveBitOr, reduceLanes, BitOr, 0)
MINIDXNN_CPP_WAVE_INTRINSIC(WaveActiveBitXor, reduceLanes, BitXor, 0)
MINIDXNN_CPP_WAVE_INTRINSIC(WaveReadLaneFirst, reduceLanes, Earlier, 0)
MINIDXNN_CPP_WAVE_INTRINSIC(WavePrefixSum, scanLanes, Plus, 0)
MINIDXNN_CPP_WAVE_INTRINSIC(WavePrefixProduct, scanLanes, Times, 1)
#undef MINIDXNN_CPP_WAVE_INTRINSIC

template <detail::NumericValue T>
T WaveReadLaneAt(const T& value, std::uint32_t lane, detail::CallSite site = detail::CallSite::here()) {
  return detail::exchange<T>("WaveReadLaneAt", site, detail::readLanes<T>, {value, value, lane});
}

inline std::uint32_t WaveActiveCountBits(bool bit, detail::CallSite site = detail::CallSite::here()) {
  return WaveActiveSum(bit ? 1U : 0U, site);
}

inline std::uint32_t WavePrefixCountBits(bool bit, detail::CallSite site = detail::CallSite::here()) {
  return WavePrefixSum(bit ? 1U : 0U, site);
}

inline bool WaveActiveAnyTrue(bool bit, detail::CallSite site = detail::CallSite::here()) {
  return WaveActiveCountBits(bit, site) != 0;
}

inline bool WaveActiveAllTrue(bool bit, detail::CallSite site = detail::CallSite::here()) {
  return WaveActiveCountBits(!bit, site) == 0;
}

inline bool WaveIsFirstLane(detail::CallSite site = detail::CallSite::here()) {
  return WavePrefixCountBits(true, site) == 0;
}

inline vector<std::uint32_t, 4> WaveActiveBallot(bool bit, detail::CallSite site = detail::CallSite::here()) {
  vector<std::uint32_t, 4> mine;
  mine[WaveGetLaneIndex() / 32] = (bit ? 1U : 0U) << WaveGetLaneIndex() % 32;
  return WaveActiveBitOr(mine, site);
}

template <detail::NumericValue T>
detail::ShapedLike<bool, T> WaveActiveAllEqual(const T& value, detail::CallSite site = detail::CallSite::here()) {
  const detail::ShapedLike<std::uint32_t, T> differs = value != WaveReadLaneFirst(value, site);
  return WaveActiveBitOr(differs, site) == 0U;
}

inline void GroupMemoryBarrierWithGroupSync(detail::CallSite site = detail::CallSite::here()) {
  detail::synchronizeGroup("GroupMemoryBarrierWithGroupSync", site);
}

inline void DeviceMemoryBarrierWithGroupSync(detail::CallSite site = detail::CallSite::here()) {
  detail::synchronizeGroup("DeviceMemoryBarrierWithGroupSync", site);
}

inline void AllMemoryBarrierWithGroupSync(detail::CallSite site = detail::CallSite::here()) {
  detail::synchronizeGroup("AllMemoryBarrierWithGroupSync", site);
}

// These only order a thread's own accesses, which here are always in order.
inline void GroupMemoryBarrier() {}
inline void DeviceMemoryBarrier() {}
inline void AllMemoryBarrier() {}

}  // namespace minidxnn::cpp
