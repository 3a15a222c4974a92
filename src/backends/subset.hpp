#pragma once

// The encoders' arithmetic, in backends/tiled and backends/filtered, is written in a subset of C++ that HLSL takes too.
// It has no pointer, lambda or `auto`, and braces only initialise a variable. These macros stand for the rest.
//
// In HLSL this file redefines keywords, so it comes after all other HLSL.

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#ifdef __cplusplus

#define SUBSET_IN(...) const __VA_ARGS__&
#define SUBSET_INOUT(...) __VA_ARGS__&
/// Before a parameter that is an array, and is written.
#define SUBSET_OUT
/// After a method's parameters.
#define SUBSET_CONST const
/// After the name of a member.
#define SUBSET_DEFAULT(value) = value
#define SUBSET_ZERO(...) (__VA_ARGS__{})

namespace minidxnn {
using Bits64 = unsigned long long;
}

#else

#define SUBSET_IN(...) __VA_ARGS__
#define SUBSET_INOUT(...) inout __VA_ARGS__
#define SUBSET_OUT inout
#define SUBSET_CONST
#define SUBSET_DEFAULT(value)
#define SUBSET_ZERO(...) ((__VA_ARGS__)0)

using Bits64 = uint64_t;

// A literal that is shifted has 32 bits, as in C++.
#pragma dxc diagnostic ignored "-Wambig-lit-shift"

template <typename To, typename From>
To converted(From value) {
  return (To)value;
}

#define static_cast converted
#define static_assert(condition, message)
#define inline static
#define constexpr const
#define alignas(bytes)
#define unsigned uint
#define short
#define fabsf abs
#define floorf floor
#define sqrtf sqrt

#endif
// NOLINTEND(bugprone-macro-parentheses)
