#pragma once

// What an x86-64 processor and its operating system can run.

#include "decoder/kernels.hpp"
#include "decoder/kernels/targets.hpp"

#ifdef MDXN_X86

#ifdef _MSC_VER
#include <intrin.h>
#else
#include <cpuid.h>
#endif

// Given intrinsics, GCC 12 copies each sum to another register at every step of a dot product. So it gets assembly.
#if defined(__GNUC__) && !defined(__clang__)
#define MDXN_GCC
#endif

namespace minidxnn::decoder {

struct X86Features {
  MDXN_TARGET("xsave") X86Features() {
    const auto all = [](std::uint64_t bits, std::uint64_t wanted) { return (bits & wanted) == wanted; };
    sse4 = all(ask(1).c, 1U << 9 | 1U << 19);  // With SSSE3.
    // FMA, and XGETBV, which tells the registers that the system saves.
    if (ask(0).a < 7 || !all(ask(1).c, 1U << 12 | 1U << 27)) return;
    const std::uint64_t saved = _xgetbv(0);
    const Registers leaf = ask(7);
    avx2 = all(saved, 0x06) && all(leaf.b, 1U << 5);
    avxVnni = avx2 && leaf.a >= 1 && all(ask(7, 1).a, 1U << 4);
    // F, DQ, BW and VL; then VNNI.
    avx512Vnni =
        avx2 && all(saved, 0xE0) && all(leaf.b, 1U << 16 | 1U << 17 | 1U << 30 | 1U << 31) && all(leaf.c, 1U << 11);
  }

  bool sse4 = false;
  bool avx2 = false;
  bool avxVnni = false;
  bool avx512Vnni = false;

 private:
  struct Registers {
    unsigned a, b, c, d;
  };

  static Registers ask(unsigned leaf, unsigned part = 0) {
    Registers answer{};
#ifdef _MSC_VER
    __cpuidex(reinterpret_cast<int*>(&answer), static_cast<int>(leaf), static_cast<int>(part));
#else
    __cpuid_count(leaf, part, answer.a, answer.b, answer.c, answer.d);
#endif
    return answer;
  }
};

}  // namespace minidxnn::decoder

#endif
