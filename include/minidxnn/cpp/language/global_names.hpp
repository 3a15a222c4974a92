#pragma once

// The names that HLSL predefines, put where a shader looks for them.

#include <cstdint>
#include <type_traits>

#include "minidxnn/cpp/language/buffers.hpp"
#include "minidxnn/cpp/language/intrinsics.hpp"
#include "minidxnn/cpp/language/wave.hpp"

// Thread groups run one after another, so an ordinary global is shared by exactly one group at a time.
#define groupshared

using minidxnn::cpp::ByteAddressBuffer, minidxnn::cpp::RWByteAddressBuffer, minidxnn::cpp::half, minidxnn::cpp::vector;
using std::int16_t, std::int32_t, std::int64_t, std::uint16_t, std::uint32_t, std::uint64_t;

using uint = unsigned int;
using float16_t = half;
using float32_t = float;
using float64_t = double;
using int8_t4_packed = std::uint32_t;
using uint8_t4_packed = std::uint32_t;

#define MINIDXNN_CPP_VECTOR_NAMES(T) \
  using T##1 = vector<T, 1>;         \
  using T##2 = vector<T, 2>;         \
  using T##3 = vector<T, 3>;         \
  using T##4 = vector<T, 4>;
MINIDXNN_CPP_VECTOR_NAMES(bool)
MINIDXNN_CPP_VECTOR_NAMES(int)
MINIDXNN_CPP_VECTOR_NAMES(uint)
MINIDXNN_CPP_VECTOR_NAMES(half)
MINIDXNN_CPP_VECTOR_NAMES(float)
MINIDXNN_CPP_VECTOR_NAMES(double)
MINIDXNN_CPP_VECTOR_NAMES(int16_t)
MINIDXNN_CPP_VECTOR_NAMES(int32_t)
MINIDXNN_CPP_VECTOR_NAMES(int64_t)
MINIDXNN_CPP_VECTOR_NAMES(uint16_t)
MINIDXNN_CPP_VECTOR_NAMES(uint32_t)
MINIDXNN_CPP_VECTOR_NAMES(uint64_t)
MINIDXNN_CPP_VECTOR_NAMES(float16_t)
MINIDXNN_CPP_VECTOR_NAMES(float32_t)
#undef MINIDXNN_CPP_VECTOR_NAMES

using minidxnn::cpp::abs, minidxnn::cpp::acos, minidxnn::cpp::all, minidxnn::cpp::any, minidxnn::cpp::asfloat,
    minidxnn::cpp::asfloat16, minidxnn::cpp::asin, minidxnn::cpp::asint, minidxnn::cpp::asint16, minidxnn::cpp::asuint,
    minidxnn::cpp::asuint16, minidxnn::cpp::atan, minidxnn::cpp::atan2, minidxnn::cpp::ceil, minidxnn::cpp::clamp,
    minidxnn::cpp::cos, minidxnn::cpp::cosh, minidxnn::cpp::countbits, minidxnn::cpp::dot, minidxnn::cpp::exp,
    minidxnn::cpp::exp2, minidxnn::cpp::f16tof32, minidxnn::cpp::f32tof16, minidxnn::cpp::floor, minidxnn::cpp::fmod,
    minidxnn::cpp::frac, minidxnn::cpp::isfinite, minidxnn::cpp::isinf, minidxnn::cpp::isnan, minidxnn::cpp::length,
    minidxnn::cpp::lerp, minidxnn::cpp::log, minidxnn::cpp::log10, minidxnn::cpp::log2, minidxnn::cpp::mad,
    minidxnn::cpp::max, minidxnn::cpp::min, minidxnn::cpp::normalize, minidxnn::cpp::pow, minidxnn::cpp::rcp,
    minidxnn::cpp::round, minidxnn::cpp::rsqrt, minidxnn::cpp::saturate, minidxnn::cpp::select, minidxnn::cpp::sign,
    minidxnn::cpp::sin, minidxnn::cpp::sinh, minidxnn::cpp::smoothstep, minidxnn::cpp::sqrt, minidxnn::cpp::step,
    minidxnn::cpp::tan, minidxnn::cpp::tanh, minidxnn::cpp::trunc;

using minidxnn::cpp::dot4add_i8packed, minidxnn::cpp::dot4add_u8packed;

using minidxnn::cpp::InterlockedAdd, minidxnn::cpp::InterlockedAnd, minidxnn::cpp::InterlockedCompareExchange,
    minidxnn::cpp::InterlockedCompareStore, minidxnn::cpp::InterlockedExchange, minidxnn::cpp::InterlockedMax,
    minidxnn::cpp::InterlockedMin, minidxnn::cpp::InterlockedOr, minidxnn::cpp::InterlockedXor;

using minidxnn::cpp::GetGroupWaveCount, minidxnn::cpp::GetGroupWaveIndex, minidxnn::cpp::WaveActiveAllEqual,
    minidxnn::cpp::WaveActiveAllTrue, minidxnn::cpp::WaveActiveAnyTrue, minidxnn::cpp::WaveActiveBallot,
    minidxnn::cpp::WaveActiveBitAnd, minidxnn::cpp::WaveActiveBitOr, minidxnn::cpp::WaveActiveBitXor,
    minidxnn::cpp::WaveActiveCountBits, minidxnn::cpp::WaveActiveMax, minidxnn::cpp::WaveActiveMin,
    minidxnn::cpp::WaveActiveProduct, minidxnn::cpp::WaveActiveSum, minidxnn::cpp::WaveGetLaneCount,
    minidxnn::cpp::WaveGetLaneIndex, minidxnn::cpp::WaveIsFirstLane, minidxnn::cpp::WavePrefixCountBits,
    minidxnn::cpp::WavePrefixProduct, minidxnn::cpp::WavePrefixSum, minidxnn::cpp::WaveReadLaneAt,
    minidxnn::cpp::WaveReadLaneFirst;

using minidxnn::cpp::AllMemoryBarrier, minidxnn::cpp::AllMemoryBarrierWithGroupSync, minidxnn::cpp::DeviceMemoryBarrier,
    minidxnn::cpp::DeviceMemoryBarrierWithGroupSync, minidxnn::cpp::GroupMemoryBarrier,
    minidxnn::cpp::GroupMemoryBarrierWithGroupSync;

/// The traits of DXC's <enable_if> and <type_traits> that dx/linalg.h brings with it.
namespace hlsl {

using std::enable_if, std::is_same;

template <typename T>
struct is_arithmetic
    : std::bool_constant<minidxnn::cpp::detail::RealNumber<T> || (std::is_integral_v<T> && !std::is_same_v<T, bool>)> {
};

template <typename T>
struct is_signed : std::is_signed<minidxnn::cpp::detail::Wide<T>> {};

template <typename T>
struct strip_vector_type {
  using type = minidxnn::cpp::detail::ElementOf<T>;
};

}  // namespace hlsl
