// BC4: one channel, on eight points between two bytes; or on six, and 0 and 255. BC5 is two such blocks.

struct Ramp {
  Float low;
  Float high;
  Float error;
};

// Keeps the ramp of eight points between these ends if it is the best yet, and returns the ends that least squares
// gives for its indices.
inline Ramp tryRamp(BCN_REF(PerTexel) values, Float mean, Float low, Float high, BCN_INOUT(Ramp) best) {
  const Float scale = 7.0f / (high - low);
  Float missed = 0.0f;
  Float sum = 0.0f;
  Float squares = 0.0f;
  Float products = 0.0f;
  BCN_EACH_TEXEL(i) {
    const Float place = (values.at[i] - low) * scale;
    const Float index = nearest(place, Float(7.0f));
    missed += (place - index) * (place - index);
    sum += index;
    squares += index * index;
    products += index * values.at[i];
  }
  const Float error = missed / (scale * scale);
  const Bool better = error < best.error - 0.001f;
  best.low = select(better, low, best.low);
  best.high = select(better, high, best.high);
  best.error = select(better, error, best.error);

  const Float slope = (products - sum * mean) / max(squares - sum * sum * (1.0f / 16.0f), Float(0.5f));
  Ramp next = best;
  next.low = mean - slope * sum * (1.0f / 16.0f);
  next.high = next.low + 7.0f * slope;
  return next;
}

BCN_STEP Block packBc4(Float first, Float second, BCN_REF(PerTexel) codes) {
  Float upper = 0.0f;
  Float lower = 0.0f;
  BCN_LOOP(back, 1, 9) {
    upper = upper * 8.0f + codes.at[8 - back];
    lower = lower * 8.0f + codes.at[16 - back];
  }
  Block block = emptyBlock();
  block.word[0] = toUint(first + 256.0f * second) | (toUint(upper) << 16u);
  block.word[1] = (toUint(upper) >> 16u) | (toUint(lower) << 8u);
  return block;
}

// Six points span the values that are neither 0 nor 255.
inline void trySixPoints(BCN_REF(PerTexel) values, Bool wanted, BCN_INOUT(Candidate) best) {
  Float low = 250.0f;
  Float high = 0.0f;
  BCN_EACH_TEXEL(i) {
    const Bool between = values.at[i] > 0.0f && values.at[i] < 255.0f;
    low = min(low, select(between, trunc(values.at[i] + 0.5f), low));
    high = max(high, select(between, trunc(values.at[i] + 0.5f), high));
  }
  high = max(high, low + 5.0f);
  const Float scale = 5.0f / (high - low);
  Float missed = 0.0f;
  PerTexel codes;
  BCN_EACH_TEXEL(j) {
    const Bool between = values.at[j] > 0.0f && values.at[j] < 255.0f;
    const Float place = (values.at[j] - low) * scale;
    const Float index = nearest(place, Float(5.0f));
    const Float code = select(index == Float(5.0f), Float(1.0f), select(index > 0.0f, index + 1.0f, index));
    codes.at[j] = select(between, code, select(values.at[j] > 0.0f, Float(7.0f), Float(6.0f)));
    missed += select(between, (place - index) * (place - index), Float(0.0f));
  }
  const Float error = missed / (scale * scale);
  keepIf(wanted && error < best.error, packBc4(low, high, codes), error, best);
}

// The values are from 0 to 255, and need not be whole. Those two stay exact.
BCN_STEP Block encodeBc4(BCN_REF(PerTexel) values) {
  Float lowest = 255.0f;
  Float highest = 0.0f;
  Float mean = 0.0f;
  BCN_EACH_TEXEL(i) {
    lowest = min(lowest, values.at[i]);
    highest = max(highest, values.at[i]);
    mean += values.at[i];
  }
  mean *= 1.0f / 16.0f;
  const Bool black = lowest == Float(0.0f);
  const Bool white = highest == Float(255.0f);

  // Ends that are 7 apart put a point on every byte between them, however a decoder rounds.
  Ramp ramp;
  ramp.low = ramp.high = 0.0f;
  ramp.error = kHuge;
  const Float inset = (highest - lowest) * 0.05f;
  BCN_LOOP(start, 0, 3) {
    Ramp next = ramp;
    next.low = lowest + inset * (float)(start & 1);
    next.high = highest - inset * (float)(start >> 1);
    BCN_LOOP(attempt, 0, 2) {
      const Float low = select(black, Float(0.0f), nearest(next.low, Float(254.0f)));
      const Float high = select(white, Float(255.0f), max(nearest(next.high, Float(255.0f)), low + 1.0f));
      const Bool widen = start + attempt == 0 ? high - low < 7.0f : high < low;
      const Float wideLow = min(low, Float(248.0f));
      next = tryRamp(values, mean, select(widen, wideLow, low), select(widen, wideLow + 7.0f, high), ramp);
    }
  }

  const Float scale = 7.0f / (ramp.high - ramp.low);
  PerTexel codes;
  BCN_EACH_TEXEL(j) {
    const Float index = nearest((ramp.high - values.at[j]) * scale, Float(7.0f));
    codes.at[j] = select(index == Float(7.0f), Float(1.0f), select(index > 0.0f, index + 1.0f, index));  // Ends first.
  }
  Candidate best;
  best.block = packBc4(ramp.high, ramp.low, codes);
  best.error = ramp.error;
  const Bool solid = (black || white) && ramp.error > 0.001f;
  if (any(solid)) trySixPoints(values, solid, best);
  return best.block;
}

inline Block encodeBc5(BCN_REF(Texels) texels) {
  Block block = emptyBlock();
  BCN_LOOP(c, 0, 2) {
    const Block part = encodeBc4(texels.channel[c]);
    BCN_EACH(i, 0, 2) {
      block.word[i] = block.word[2 + i];
      block.word[2 + i] = part.word[i];
    }
  }
  return block;
}
