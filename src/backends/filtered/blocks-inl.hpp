// BC1 blocks with continuous parameters: fitting, stepping, expanding and packing them. See samples-inl.hpp for how to
// include this file.

// A shader keeps a block in registers only if every index into it is a constant, even where it seldom runs.
#ifdef __cplusplus
#define SHADER_UNROLL
#else
#define SHADER_UNROLL FILTERED_UNROLL
#endif

inline constexpr int kFirstEndpoint = kBlockTexels;
inline constexpr int kSecondEndpoint = kBlockTexels + 4;

/// The largest code of a block's parameter.
FILTERED_INLINE float topCode(int parameter) {
  return parameter < kBlockTexels ? 3.0F : (parameter % 4 == 1 ? 63.0F : 31.0F);
}

/// The product of an axis and a point, with lengths measured by what they do to the loss.
FILTERED_INLINE float along(const float curvature[3], const float axis[3], const float to[3]) {
  return curvature[0] * axis[0] * to[0] + curvature[1] * axis[1] * to[1] + curvature[2] * axis[2] * to[2];
}

/// Moves each texel to where a linear network wants it, and lays the block along the main axis of those points.
FILTERED_INLINE void fitBlock(const Quad texels[kBlockTexels], const Quad gradients[kBlockTexels],
                              const float curvature[3], SUBSET_INOUT(Block) block) {
  float points[kBlockTexels][3];
  float mean[3] = {0, 0, 0};
  float count = 1e-9F;
  SHADER_UNROLL for (int i = 0; i < kBlockTexels; ++i) {
    const float read = gradients[i].at[3] > 0 ? 1 : 0;
    SHADER_UNROLL for (int c = 0; c < 3; ++c) {
      const float move = gradients[i].at[c] / (max(gradients[i].at[3], 1e-3F) * curvature[c]);
      points[i][c] = min(max(texels[i].at[c] - move, 0.0F), 1.0F);
      mean[c] += read * points[i][c];
    }
    count += read;
  }
  if (count < 1) return;
  SHADER_UNROLL for (int i = 0; i < kBlockTexels; ++i) {
    SHADER_UNROLL for (int c = 0; c < 3; ++c) points[i][c] =
        gradients[i].at[3] > 0 ? points[i][c] - mean[c] / count : 0;
  }

  // Power iteration.
  float axis[3] = {0.3F, 1, 0.2F};
  for (int round = 0; round < 6; ++round) {
    float next[3] = {1e-9F * axis[0], 1e-9F * axis[1], 1e-9F * axis[2]};
    SHADER_UNROLL for (int i = 0; i < kBlockTexels; ++i) {
      SHADER_UNROLL for (int c = 0; c < 3; ++c) next[c] += along(curvature, axis, points[i]) * points[i][c];
    }
    SHADER_UNROLL for (int c = 0; c < 3; ++c) axis[c] = next[c];
    const float length = sqrt(along(curvature, axis, axis));
    SHADER_UNROLL for (int c = 0; c < 3; ++c) axis[c] /= length;
  }

  float lowest = -1e-3F;
  float highest = 1e-3F;
  SHADER_UNROLL for (int i = 0; i < kBlockTexels; ++i) {
    lowest = min(lowest, along(curvature, axis, points[i]));
    highest = max(highest, along(curvature, axis, points[i]));
  }
  SHADER_UNROLL for (int i = 0; i < kBlockTexels; ++i) block.values[i] =
      (along(curvature, axis, points[i]) - lowest) / (highest - lowest);
  SHADER_UNROLL for (int c = 0; c < 3; ++c) {
    block.values[kFirstEndpoint + c] = min(max(mean[c] / count + lowest * axis[c], 0.0F), 1.0F);
    block.values[kSecondEndpoint + c] = min(max(mean[c] / count + highest * axis[c], 0.0F), 1.0F);
  }
}

/// How far a value is from the nearest that can be stored, in steps.
FILTERED_INLINE float roundingError(float value, float top) { return value * top - floor(value * top + 0.5F); }

FILTERED_INLINE void stepParameter(int i, float slope, SUBSET_IN(AdamStep) adam, Rounding rounding,
                                   SUBSET_INOUT(Block) block) {
  const OptimizerRates<float> rates = {rounding.rate,    adam.beta1,      adam.beta2, 1e-6F, 0,
                                       adam.correction1, adam.correction2};
  const float top = topCode(i);
  const ParameterState<float> old = {block.values[i], block.moments1[i], block.moments2[i]};
  const ParameterState<float> state = optimize<float>(kAdam, rates, old, slope);
  const float error = roundingError(old.value, top);
  block.values[i] = abs(error) < rounding.capture ? old.value - error / top : min(max(state.value, 0.0F), 1.0F);
  block.moments1[i] = state.moment1;
  block.moments2[i] = state.moment2;
}

FILTERED_INLINE void stepBlock(const Quad texels[kBlockTexels], const Quad gradients[kBlockTexels],
                               SUBSET_IN(BlockStep) step, int texture, SUBSET_INOUT(Block) block) {
  float slopes[kBlockParameters];
  Quad first = SUBSET_ZERO(Quad);
  Quad second = SUBSET_ZERO(Quad);
  FILTERED_UNROLL for (int i = 0; i < kBlockTexels; ++i) {
    slopes[i] = 0;
    FILTERED_UNROLL for (int c = 0; c < 3; ++c) {
      slopes[i] += gradients[i].at[c] * (block.values[kSecondEndpoint + c] - block.values[kFirstEndpoint + c]);
    }
    first = multiplyAdd(1 - texels[i].at[3], gradients[i], first);
    second = multiplyAdd(texels[i].at[3], gradients[i], second);
  }
  FILTERED_UNROLL for (int c = 0; c < 4; ++c) {
    slopes[kFirstEndpoint + c] = first.at[c];
    slopes[kSecondEndpoint + c] = second.at[c];
  }

  const Rounding places = step.places;
  const Rounding endpoints = step.endpoints[texture];
  FILTERED_UNROLL for (int i = 0; i < kBlockTexels; ++i) stepParameter(i, slopes[i], step.adam, places, block);
  FILTERED_UNROLL for (int i = kBlockTexels; i < kBlockParameters; ++i) {
    stepParameter(i, slopes[i], step.adam, endpoints, block);
  }
}

/// Sets what the pin holds, and returns a bit for each such parameter.
FILTERED_INLINE unsigned applyPin(SUBSET_IN(Pin) pin, bool afterFit, SUBSET_INOUT(Block) block) {
  if (pin.kind == Pin::kNothing) return 0;
  block.values[kFirstEndpoint + 1] = static_cast<float>(pin.greens[0]) / 63;
  block.values[kSecondEndpoint + 1] = static_cast<float>(pin.greens[1]) / 63;
  constexpr unsigned kGreenBits = 2U << kFirstEndpoint | 2U << kSecondEndpoint;
  if (pin.kind == Pin::kGreens) return kGreenBits;

  FILTERED_UNROLL for (int i = 0; i < kBlockTexels; ++i) block.values[i] =
      static_cast<float>(pin.places >> 2 * i & 3) / 3;
  // Red and blue were fitted to other places.
  FILTERED_UNROLL for (int c = 0; c < 3; c += 2) {
    const float middle = 0.5F * (block.values[kFirstEndpoint + c] + block.values[kSecondEndpoint + c]);
    if (afterFit) block.values[kFirstEndpoint + c] = block.values[kSecondEndpoint + c] = middle;
  }
  return kGreenBits | ((1U << kBlockTexels) - 1);
}

/// GPUs widen an endpoint to 8 bits by repeating its upper bits.
FILTERED_INLINE float widened(float value, float top) {
  return floor(floor(value * top + 0.5F) * (top > 32 ? 65.0F / 16 : 33.0F / 4)) * (1.0F / 255);
}

/// Parameter i as this step sees it, and the noise that a texel gets from it if it is an endpoint's.
FILTERED_INLINE void perturb(SUBSET_IN(Block) block, int i, unsigned pinned, Rounding rounding, float texelNoise,
                             unsigned key, SUBSET_INOUT(float) seen, SUBSET_INOUT(float) jitter) {
  const float top = topCode(i);
  const unsigned bits = randomBits(key, static_cast<unsigned>(i));
  const float value = block.values[i];
  const float noisy = value + rounding.noise / top * (byteFraction(bits, 0) - 0.5F);
  const float settled = i < kBlockTexels ? value : widened(value, top);
  seen = (abs(roundingError(value, top)) < rounding.capture) | ((pinned >> i & 1) != 0) ? settled : noisy;
  jitter = texelNoise * (byteFraction(bits, 1) - 0.5F);
}

/// As some GPU would, with noise for the roundings that are yet to come.
FILTERED_INLINE void expandBlock(SUBSET_IN(Block) block, unsigned pinned, SUBSET_IN(BlockStep) step, int texture,
                                 unsigned key, SUBSET_OUT Quad texels[kBlockTexels]) {
  float values[kBlockParameters];
  float jitter[kBlockParameters];
  const Rounding places = step.places;
  const Rounding endpoints = step.endpoints[texture];
  FILTERED_UNROLL for (int i = 0; i < kBlockTexels; ++i)
      perturb(block, i, pinned, places, step.texelNoise, key, values[i], jitter[i]);
  FILTERED_UNROLL for (int i = kBlockTexels; i < kBlockParameters; ++i) {
    perturb(block, i, pinned, endpoints, step.texelNoise, key, values[i], jitter[i]);
  }

  Quad start = SUBSET_ZERO(Quad);
  Quad length = SUBSET_ZERO(Quad);
  Quad skew = SUBSET_ZERO(Quad);
  FILTERED_UNROLL for (int c = 0; c < 3; ++c) {
    start.at[c] = values[kFirstEndpoint + c] + jitter[kFirstEndpoint + c];
    length.at[c] = values[kSecondEndpoint + c] + jitter[kSecondEndpoint + c] - start.at[c];
    skew.at[c] = -step.skew[c] * length.at[c];
  }
  length.at[3] = 1;
  FILTERED_UNROLL for (int i = 0; i < kBlockTexels; ++i) {
    const float place = values[i];
    const float bend = 13.5F * place * (1 - place) * (1 - 2 * place);  // 0, 1, -1 and 0 at BC1's four places.
    texels[i] = multiplyAdd(bend, skew, multiplyAdd(place, length, start));
  }
}

FILTERED_INLINE Level levelOfBlock(SUBSET_IN(Problem) problem, int block) {
  int index = 0;
  while (index + 1 < problem.firstLevel[kTextures] && block >= problem.levels[index + 1].firstBlock) ++index;
  return problem.levels[index];
}

/// The number of texel i of a block of that level.
FILTERED_INLINE int texelOfBlock(SUBSET_IN(Level) level, int block, int i) {
  const int pitch = 4 * level.blocksAcross;
  const int within = block - level.firstBlock;
  const int corner =
      kBlockTexels * level.firstBlock + 4 * (within / level.blocksAcross * pitch + within % level.blocksAcross);
  return corner + i / 4 * pitch + i % 4;
}

/// Does a BlockStep to block number `index`, which lies in that texture, and expands it anew.
FILTERED_INLINE void renewBlock(SUBSET_IN(Problem) problem, SUBSET_IN(Arrays) arrays, SUBSET_IN(BlockStep) step,
                                int index, int texture, const Quad gradients[kBlockTexels],
                                SUBSET_OUT Quad texels[kBlockTexels], SUBSET_INOUT(Block) block) {
  if (step.fit < 0) stepBlock(texels, gradients, step, texture, block);
  if (step.fit == texture) fitBlock(texels, gradients, step.curvature, block);
  if (step.fit == kTextures) {
    SHADER_UNROLL for (int i = 0; i < kBlockParameters; ++i) block.values[i] = 0.5F;
  }
  const unsigned pinned = texture < problem.maskCount ? applyPin(arrays.pins[index], step.fit == texture, block) : 0;
  expandBlock(block, pinned, step, texture, randomBits(step.key, static_cast<unsigned>(index)), texels);
}

FILTERED_INLINE unsigned codeOf(SUBSET_IN(Block) block, int i) {
  return static_cast<unsigned>(floor(block.values[i] * topCode(i) + 0.5F));
}

FILTERED_INLINE unsigned colorOf(SUBSET_IN(Block) block, int first) {
  return codeOf(block, first) << 11 | codeOf(block, first + 1) << 5 | codeOf(block, first + 2);
}

/// Always in the mode of four colours, unless both endpoints are the same.
FILTERED_INLINE Bits64 packBlock(SUBSET_IN(Block) block) {
  const unsigned first = colorOf(block, kFirstEndpoint);
  const unsigned second = colorOf(block, kSecondEndpoint);
  Bits64 indices = 0;
  for (int i = 0; i < kBlockTexels && first != second; ++i) {
    const unsigned place = first > second ? codeOf(block, i) : 3 - codeOf(block, i);
    indices |= (0b01111000U >> 2 * place & 3) << 2 * i;  // Along the line, BC1's indices are 0, 2, 3 and 1.
  }
  return indices << 32 | (first > second ? second << 16 | first : first << 16 | second);
}
