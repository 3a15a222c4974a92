// A training batch from an image, with a thread for each sample.

#include "arguments.hlsli"
#include "kernel.hlsli"

#define MININN_FORMULA inline
namespace formulas {
int mipSize(int size, int mip) { return max(size >> mip, 1); }  // All that is needed of latent.hlsli.
#include <minidxnn/hlsl/formulas/random.hlsli>
#include <minidxnn/hlsl/formulas/texel_draw.hlsli>
}  // namespace formulas

CONSTANTS(DrawArguments, g_draw);
READ_BUFFER(g_codes, 0);
READ_BUFFER(g_scales, 1);
READ_BUFFER(g_offsets, 2);
WRITE_BUFFER(g_inputs, 0);
WRITE_BUFFER(g_targets, 1);

KERNEL(kThreads) {
  const uint index = g_draw.firstSample + group * kThreads + thread;
  if (index >= g_draw.endSample) return;
  const formulas::TexelDraw draw = {(uint64_t)g_draw.runLengthHigh << 32 | g_draw.runLengthLow, g_draw.key, g_draw.width,
                                    g_draw.height};
  const formulas::DrawnTexel texel = formulas::drawTexel(draw, index);

  const uint input = g_draw.inputOffset + 4 * index * g_draw.inputCount;
  g_inputs.Store2(input, uint2(asuint(texel.u), asuint(texel.v)));
  if (g_draw.inputCount == 3) g_inputs.Store(input + 8, asuint((float)texel.mip));
  for (uint channel = 0; channel < g_draw.channels; ++channel) {
    const uint at = texel.index * g_draw.channels + channel;
    const uint code = g_codes.Load(at / 2 * 4) >> (at % 2 * 16) & 0xFFFFu;
    const float value = asfloat(g_offsets.Load(4 * channel)) + asfloat(g_scales.Load(4 * channel)) * (float)code;
    g_targets.Store(g_draw.targetOffset + 4 * (index * g_draw.channels + channel), asuint(value));
  }
}
