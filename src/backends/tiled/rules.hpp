#pragma once

// What training does to one latent, one group and one sample. The kernels of every back end share it. It has no branch,
// so that loops over it vectorise.

#include "backends/tiled/problem.hpp"

#if defined(__cplusplus) && !defined(__CUDACC_RTC__)
#include <cmath>
#endif

namespace minidxnn {
namespace tiled {

#ifdef __CUDACC_RTC__
// A comparison and a choice would be two instructions, in the GPU's busiest unit.
constexpr float atLeast(float value, float low) {
  return __builtin_is_constant_evaluated() ? (value < low ? low : value) : fmaxf(value, low);
}
constexpr float atMost(float value, float high) {
  return __builtin_is_constant_evaluated() ? (value > high ? high : value) : fminf(value, high);
}
#else
constexpr float atLeast(float value, float low) { return value < low ? low : value; }
constexpr float atMost(float value, float high) { return value > high ? high : value; }
#endif
constexpr float within(float value, float reach) { return atMost(atLeast(value, -reach), reach); }

// A latent is one word. Its low half is its value, and its high half its momentum, so that an atomic addition changes
// the one and not the other. Codes are at the odd multiples of a half.
using Latent = unsigned;
inline constexpr float kValueScale = 256;
inline constexpr float kMomentumScale = 1024;
/// A gradient counts for at most this many times its group's usual size. So a momentum fits its 16 bits.
inline constexpr float kLargestPush = 6;
/// Gradients are in bits for each code, where the right step size makes their squares about this for any material.
inline constexpr float kFirstSquare = 36;

/// The half keeps it off the boundary between two codes.
constexpr float valueOf(Latent latent) {
  return (static_cast<float>(static_cast<int>(latent << 16) >> 16) + 0.5F) * (1 / kValueScale);
}
constexpr float momentumOf(Latent latent) {
  return static_cast<float>(static_cast<int>(latent) >> 16) * (1 / kMomentumScale);
}
inline Latent withValue(float value) {
  return static_cast<unsigned>(static_cast<int>(floorf(value * kValueScale))) & 0xFFFF;
}
constexpr Latent withMomentum(float momentum) {
  return static_cast<unsigned>(static_cast<int>(momentum * kMomentumScale)) << 16;
}

/// The largest value that a width holds.
constexpr float reachOf(float width) {
  // Within 0.3% of a power of two, and exact for a whole width.
  const int whole = static_cast<int>(width);
  const float rest = width - static_cast<float>(whole);
  return 0.5F * static_cast<float>(1 << whole) * (1 + rest * (0.66F + 0.34F * rest)) - 0.5F;
}

struct Group {
  float width;
  float meanSquare;  ///< Of its latents' recent gradients.
};

/// What follows from a group in one step.
struct GroupView {
  float reach;
  float before;  ///< Where a latent is clamped before it gets its noise, and after.
  float after;
  float noise;
  float settled;

  float normaliser;  ///< From the gradient of the loss by a latent to a push.
  float growth;      ///< Undoes a shrinking that the latents have had, and their gain has yet to follow.
};

inline GroupView viewOf(Group group, int level, SUBSET_IN(Phase) phase) {
  const float reach = reachOf(group.width);
  const float spread = sqrtf(atMost(group.width, 1));
  const bool relaxed = phase.relaxed != 0;
  // Below one bit, noise must blur a latent's sign, or it would tell a whole bit for the price of less.
  const float whole = atLeast(2 * atMost(group.width, 1) - 1, 0);
  const float slack = 0.5F * whole * whole;
  const GroupView view = {reach,
                          relaxed ? reach + slack * spread : 1e3F,
                          relaxed ? reach + (0.5F - slack) * spread : reach,
                          phase.noise * spread,
                          phase.settled[level],
                          phase.bitsPerLoss / sqrtf(group.meanSquare),
                          1};
  return view;
}

constexpr float fractionOf(unsigned bits) {
  return static_cast<float>(static_cast<int>(bits >> 8)) * (1.0F / (1 << 24));
}

/// Latents settle in an order that keeps neighbours apart, so that those still free can make up for the rounding.
constexpr bool isSettled(unsigned index, float share) { return fractionOf(index * 0x6A09E667U) < share; }

struct Seen {
  float value;
  float slope;  ///< 1 where the value follows the latent, and otherwise 0.
};

inline float withNoise(Latent latent, unsigned index, SUBSET_IN(GroupView) group, SUBSET_IN(Phase) phase) {
  unsigned hash = (index ^ phase.seed) * 0x9E3779B1U;
  hash = (hash ^ hash >> 15) * 0x85EBCA77U;
  hash = (hash ^ hash >> 13) * 0xC2B2AE3DU;
  return within(valueOf(latent) * group.growth, group.before) +
         (isSettled(index, group.settled) ? 0 : group.noise) * (fractionOf(hash) - 0.5F);
}

/// A latent as the network sees it: with noise, and rounded softly.
inline Seen see(Latent latent, unsigned index, SUBSET_IN(GroupView) group, SUBSET_IN(Phase) phase) {
  const bool settled = isSettled(index, group.settled);
  const float noisy = withNoise(latent, index, group, phase);
  const float boundary = floorf(noisy + 0.5F);
  const float ramp = (noisy - boundary) * (settled ? 1e4F : phase.sharpness);
  const float rounded = boundary + within(ramp, 0.5F);
  const Seen seen = {
      within(rounded, group.after),
      (fabsf(ramp) <= 0.5F) & (fabsf(rounded) <= (phase.relaxed != 0 ? 1e3F : group.after)) ? 1.0F : 0.0F};
  return seen;
}

/// `gradient` is that of the loss by the latent as it was seen.
constexpr float pushOf(float gradient, SUBSET_IN(GroupView) group) {
  return within(gradient * group.normaliser, kLargestPush);
}

/// What to add to a latent of another block.
constexpr Latent nudgeOf(float push, SUBSET_IN(Phase) phase) { return withMomentum(push * (1 - phase.momentum)); }

inline Latent move(Latent latent, unsigned index, float push, float shrink, SUBSET_IN(GroupView) group,
                   SUBSET_IN(Phase) phase) {
  const float momentum = within(momentumOf(latent) + push * (1 - phase.momentum), kLargestPush);
  const float moved = valueOf(latent) * shrink - (isSettled(index, group.settled) ? 0 : phase.rate) * momentum;
  return withValue(within(moved, atMost(group.reach + phase.overshoot, 127.9F))) |
         withMomentum(momentum * phase.momentum);
}

/// How a latent, as it is seen, changes with its quantiser.
struct Leverage {
  float byReach;
  float byStep;  ///< By its logarithm, if the latent shrinks to make up for it.
};

inline Leverage leverageOf(Latent latent, float seen, SUBSET_IN(GroupView) group) {
  const float value = valueOf(latent);
  const bool clamped = (fabsf(value) > group.before) | (fabsf(seen) >= group.after);
  const Leverage leverage = {clamped ? (value < 0 ? -1.0F : 1.0F) : 0, clamped ? seen : seen - value};
  return leverage;
}

/// The group after a step, from the means over its latents of the squared pushes and the pushes outwards at the ends. A
/// width grows if the wider range would save more than its bits cost.
inline Group adapt(Group group, int level, float squaredPush, float pressure, SUBSET_IN(Phase) phase) {
  constexpr float kForgetting = 0.15F;
  // Gradients smaller than its root move a latent by less than the rate.
  constexpr float kLeastSquare = 0.6F;
  const float saving = pressure * sqrtf(group.meanSquare) * 0.6931472F * (reachOf(group.width) + 0.5F);
  const float width = group.width + phase.widthRate * within(saving - 1, 12);
  const Group adapted = {level == kBase ? group.width : atMost(atLeast(width, 0), kMaxBits),
                         group.meanSquare * (1 + kForgetting * (squaredPush - 1)) + kForgetting * kLeastSquare};
  return adapted;
}

/// A plane or an activation of an integer profile.
inline float roundedToUnit(float value) { return floorf(value * kUnit + 0.5F) * (1 / kUnit); }
inline constexpr float kLargestPlane = 127 / kUnit;
inline constexpr float kLargestActivation = 255 / kUnit;

/// Nothing drives a plane further past its clamp.
constexpr float planeGradient(float gradient, float plane) {
  return (plane >= kLargestPlane && gradient < 0) || (plane <= -kLargestPlane && gradient > 0) ? 0 : gradient;
}

struct SampleError {
  float trained;  ///< What the loss counts.
  float shown;    ///< What a decoder would get wrong.
};

/// Decoders clamp, so an output beyond the end of its range is right if the target is at that end.
inline SampleError errorOf(float output, int target, SUBSET_IN(OutputScale) scale) {
  const float share = atMost(atLeast(static_cast<float>(target - 1) * (1 / kTargetSteps), 0), 1);
  const float wanted = scale.low + (scale.high - scale.low) * share;
  float error = output - wanted + (target == kSolidLow ? scale.margin : 0) - (target == kSolidHigh ? scale.margin : 0);
  error = target <= kSolidLow + 1 ? atLeast(error, 0) : error;
  error = target >= kSolidHigh - 1 ? atMost(error, 0) : error;
  const float shown = atMost(atLeast(output, scale.low), scale.high) - wanted;
  const SampleError errors = {error, floorf(shown * (1 / scale.quantum) + 0.5F) * scale.quantum};
  return errors;
}

/// Whether an epoch takes a block after its neighbour, which is the next one across, or down, or both.
constexpr bool comesAfter(Block block, bool across, bool down) {
  return (block.colour ^ (across ? 1 : 0) ^ (down ? 2 : 0)) < block.colour;
}

/// Which of a block's bands add to the layers' gradients.
constexpr bool teachesLayers(int band, Block block, unsigned seed, int bandsPerGradient) {
  return ((band + block.x / 2 + block.y / 2 + (seed >> 8)) & (bandsPerGradient - 1)) == 0;
}

/// The inputs that follow neighbours 4 to 7.
constexpr float positionInput(int neighbour, int x, int y, int mip) {
  const int position = neighbour == 4 ? x : neighbour == 5 ? y : x + y;
  return static_cast<float>(neighbour == 7 ? (mip < 3 ? mip : 3) : 2 * (position & 1) - 1) * (kPositionInput / kUnit);
}

}  // namespace tiled
}  // namespace minidxnn
