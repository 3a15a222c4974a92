// Automatic loss scaling. See README.md for how to include this file.
//
// Gradients travel back through the layers in fp16, times a power of two chosen from the largest gradient that the last
// layer has lately seen. That peak is scaled to between 8 and 16, which leaves a factor of 4096 for gradients to grow,
// from step to step and from layer to layer, and 2^28 below before they vanish.

static const int kLog2ScaledPeak = 4;

// The bits of the fp32 factor, from those of the peak.
MININN_FORMULA unsigned int lossScaleBits(unsigned int peakBits, float backOff) {
  const int log2Peak = (int)(peakBits >> 23) - 126;
  const int exponent = peakBits == 0 ? 0 : kLog2ScaledPeak - log2Peak - (int)backOff;
  return (unsigned int)(min(max(exponent, -100), 100) + 127) << 23;
}

// The two below give the state after a step in which the last layer saw `seen`.

// It falls slowly, since small batches vary, and rises within the headroom, so that one wild sample blinds no later
// step.
MININN_FORMULA float nextPeakGradient(float peak, float seen) {
  const float before = peak > 0.0f ? peak : 1.0f;
  return seen > 0.0f ? min(max(seen, min(0.5f * before, 256.0f * seen)), 4096.0f * before) : before;
}

// An overflow that the last layer does not explain came from a hidden one, and calls for more room.
MININN_FORMULA float nextBackOff(float backOff, float peak, float seen, bool overflowedWithFiniteLoss) {
  const bool inHiddenLayer = overflowedWithFiniteLoss && seen < 16.0f * (peak > 0.0f ? peak : 1.0f);
  return inHiddenLayer ? min(backOff + 2.0f, 12.0f) : max(backOff - 1.0f / 64.0f, 0.0f);
}
