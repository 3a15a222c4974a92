// The arithmetic of backends/filtered, on buffers. Sums across threads are in fixed point or in a fixed order, so a
// seed always gives the same bytes.

#include "kernel.hlsli"

#define MININN_FORMULA inline
#include <minidxnn/hlsl/formulas/optimizer.hlsli>
#include <minidxnn/hlsl/formulas/random.hlsli>

// This comes after all other HLSL.
#include "backends/filtered/problem.hpp"

using namespace minidxnn;
using namespace minidxnn::filtered;

#include "filtered_arguments.hlsli"

CONSTANTS(FilteredArguments, g_filtered);
READ_BUFFER(g_problem, 0);
READ_BUFFER(g_targets, 1);
READ_BUFFER(g_pins, 2);
READ_BUFFER(g_network, 3);
READ_BUFFER(g_blockStep, 4);
WRITE_BUFFER(g_blocks, 0);
WRITE_BUFFER(g_texels, 1);
WRITE_BUFFER(g_gradients, 2);
WRITE_BUFFER(g_chunkSums, 3);
WRITE_BUFFER(g_results, 4);

// Its Problem and Arrays have the members that the arithmetic reads.
namespace training {

template <typename T>
struct ProblemArray {
  uint first;

  T operator[](int index) SUBSET_CONST { return g_problem.Load<T>(first + index * sizeof(T)); }
};

struct Problem {
  ProblemArray<OutputRule> outputs;
  int mipCount;
  ProblemArray<TargetMip> mips;
  bool tiles[2];
  ProblemArray<int> shifts;
  ProblemArray<int> firstLevel;
  ProblemArray<Level> levels;
  int maskCount;
};

Problem theProblem() {
  Problem problem;
  problem.outputs.first = g_filtered.outputsAt;
  problem.mipCount = g_filtered.mipCount;
  problem.mips.first = g_filtered.mipsAt;
  problem.tiles[0] = g_filtered.tilesU != 0;
  problem.tiles[1] = g_filtered.tilesV != 0;
  problem.shifts.first = g_filtered.shiftsAt;
  problem.firstLevel.first = g_filtered.firstLevelAt;
  problem.levels.first = g_filtered.levelsAt;
  problem.maskCount = g_filtered.maskCount;
  return problem;
}

Draw theDraw() {
  const Draw draw = {g_filtered.key, g_filtered.filteredShare, g_filtered.anisotropicShare};
  return draw;
}

Quad quadOf(float4 four) {
  Quad quad;
  UNROLL for (int i = 0; i < 4; ++i) quad.at[i] = four[i];
  return quad;
}

float4 fourOf(Quad quad) { return float4(quad.at[0], quad.at[1], quad.at[2], quad.at[3]); }

uint offsetOfTexel(int texel) { return 16 * (uint)texel; }

struct Pins {
  Pin operator[](int block) SUBSET_CONST { return g_pins.Load<Pin>(block * sizeof(Pin)); }
};

struct Texels {
  Quad operator[](int texel) SUBSET_CONST { return quadOf(g_texels.Load<float4>(offsetOfTexel(texel))); }
};

// It gives the offset that addRounded takes.
struct Gradients {
  uint operator[](int texel) SUBSET_CONST { return offsetOfTexel(texel); }
};

struct Arrays {
  Pins pins;
  Texels texels;
  Gradients gradients;
};

float multiplyAdd(float a, float b, float addend) { return a * b + addend; }
float ifPositive(float test, float then, float otherwise) { return test > 0 ? then : otherwise; }
Quad multiplyAdd(float factor, Quad quad, Quad sum) { return quadOf(factor * fourOf(quad) + fourOf(sum)); }

// One kernel serves any number of outputs: the codes beyond them are zeros.
Quad loadCodes(Arrays /*arrays*/, int texel, int /*outputs*/, int first) {
  uint2 words = uint2(0, 0);
  if (first < g_filtered.paddedOutputs) words = g_targets.Load2(2 * ((uint)texel * g_filtered.paddedOutputs + first));
  return quadOf((float4)uint4(words.x & 0xFFFFu, words.x >> 16, words.y & 0xFFFFu, words.y >> 16));
}

void addRounded(uint offset, float factor, Quad quad) {
  UNROLL for (int i = 0; i < 4; ++i) {
    const int units = (int)round(factor * quad.at[i]);
    if (units != 0) g_gradients.InterlockedAdd(offset + 4 * i, (uint)units);
  }
}

#define FILTERED_INLINE
#define FILTERED_UNROLL UNROLL

#include "backends/filtered/samples-inl.hpp"
// This needs the first.
#include "backends/filtered/blocks-inl.hpp"

}  // namespace training

// The sample, block or chunk of this thread, if it is before g_filtered.end.
int itemOf(uint group, uint thread) { return g_filtered.first + (int)(group * kFilteredThreads + thread); }
