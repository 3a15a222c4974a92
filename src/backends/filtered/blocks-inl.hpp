// BC1 blocks with continuous parameters: fitting, stepping, expanding and packing them. See samples-inl.hpp for how to
// include this file.

inline constexpr int kFirstEndpoint = kBlockTexels;
inline constexpr int kSecondEndpoint = kBlockTexels + 4;

/// The largest code of a block's parameter.
FILTERED_INLINE float topCode(int parameter) {
  return parameter < kBlockTexels ? 3.0F : (parameter % 4 == 1 ? 63.0F : 31.0F);
}

/// Moves each texel to where a linear network wants it, and lays the block along the main axis of those points.
FILTERED_INLINE void fitBlock(const Quad* texels, const Quad* gradients, const float* curvature, Block& block) {
  float points[kBlockTexels][3];
  float mean[3] = {};
  float count = 1e-9F;
  for (int i = 0; i < kBlockTexels; ++i) {
    const float read = gradients[i].at[3] > 0 ? 1 : 0;
    for (int c = 0; c < 3; ++c) {
      const float move = gradients[i].at[c] / (max(gradients[i].at[3], 1e-3F) * curvature[c]);
      points[i][c] = min(max(texels[i].at[c] - move, 0.0F), 1.0F);
      mean[c] += read * points[i][c];
    }
    count += read;
  }
  if (count < 1) return;
  for (int i = 0; i < kBlockTexels; ++i) {
    for (int c = 0; c < 3; ++c) points[i][c] = gradients[i].at[3] > 0 ? points[i][c] - mean[c] / count : 0;
  }

  // Power iteration, with lengths measured by what they do to the loss.
  float axis[3] = {0.3F, 1, 0.2F};
  const auto along = [&](const float* point) {
    return curvature[0] * axis[0] * point[0] + curvature[1] * axis[1] * point[1] + curvature[2] * axis[2] * point[2];
  };
  for (int round = 0; round < 6; ++round) {
    float next[3] = {1e-9F * axis[0], 1e-9F * axis[1], 1e-9F * axis[2]};
    for (const float* point : points) {
      for (int c = 0; c < 3; ++c) next[c] += along(point) * point[c];
    }
    for (int c = 0; c < 3; ++c) axis[c] = next[c];
    const float length = sqrt(along(axis));
    for (float& component : axis) component /= length;
  }

  float lowest = -1e-3F;
  float highest = 1e-3F;
  for (const float* point : points) {
    lowest = min(lowest, along(point));
    highest = max(highest, along(point));
  }
  for (int i = 0; i < kBlockTexels; ++i) block.values[i] = (along(points[i]) - lowest) / (highest - lowest);
  for (int c = 0; c < 3; ++c) {
    block.values[kFirstEndpoint + c] = min(max(mean[c] / count + lowest * axis[c], 0.0F), 1.0F);
    block.values[kSecondEndpoint + c] = min(max(mean[c] / count + highest * axis[c], 0.0F), 1.0F);
  }
}

/// How far a value is from the nearest that can be stored, in steps.
FILTERED_INLINE float roundingError(float value, float top) { return value * top - floor(value * top + 0.5F); }

FILTERED_INLINE void stepBlock(const Quad* texels, const Quad* gradients, const BlockStep& step, int texture,
                               Block& block) {
  float slopes[kBlockParameters];
  Quad first{};
  Quad second{};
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

  const auto stepRange = [&](int begin, int end, Rounding rounding) {
    const AdamStep& adam = step.adam;
    const OptimizerRates<float> rates{rounding.rate,    adam.beta1,      adam.beta2, 1e-6F, 0,
                                      adam.correction1, adam.correction2};
    FILTERED_UNROLL for (int i = begin; i < end; ++i) {
      const float top = topCode(i);
      const float old = block.values[i];
      const ParameterState<float> state =
          optimize<float>(kAdam, rates, {old, block.moments1[i], block.moments2[i]}, slopes[i]);
      const float error = roundingError(old, top);
      block.values[i] = abs(error) < rounding.capture ? old - error / top : min(max(state.value, 0.0F), 1.0F);
      block.moments1[i] = state.moment1;
      block.moments2[i] = state.moment2;
    }
  };
  stepRange(0, kBlockTexels, step.places);
  stepRange(kBlockTexels, kBlockParameters, step.endpoints[texture]);
}

/// Sets what the pin holds, and returns a bit for each such parameter.
FILTERED_INLINE unsigned applyPin(const Pin& pin, bool afterFit, Block& block) {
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

/// As some GPU would, with noise for the roundings that are yet to come.
FILTERED_INLINE void expandBlock(const Block& block, unsigned pinned, const BlockStep& step, int texture, unsigned key,
                                 Quad* texels) {
  float values[kBlockParameters];
  float jitter[kBlockParameters];
  const auto perturb = [&](int begin, int end, Rounding rounding) {
    FILTERED_UNROLL for (int i = begin; i < end; ++i) {
      const float top = topCode(i);
      const unsigned bits = randomBits(key, static_cast<unsigned>(i));
      const float value = block.values[i];
      const float noisy = value + rounding.noise / top * (byteFraction(bits, 0) - 0.5F);
      const float settled = begin == 0 ? value : widened(value, top);
      values[i] = (abs(roundingError(value, top)) < rounding.capture) | ((pinned >> i & 1) != 0) ? settled : noisy;
      jitter[i] = step.texelNoise * (byteFraction(bits, 1) - 0.5F);
    }
  };
  perturb(0, kBlockTexels, step.places);
  perturb(kBlockTexels, kBlockParameters, step.endpoints[texture]);

  Quad start{};
  Quad length{};
  Quad skew{};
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

FILTERED_INLINE const Level& levelOfBlock(const Problem& problem, int block) {
  int index = 0;
  while (index + 1 < problem.firstLevel[kTextures] && block >= problem.levels[index + 1].firstBlock) ++index;
  return problem.levels[index];
}

FILTERED_INLINE void updateBlock(const Problem& problem, const Arrays& arrays, const BlockStep& step, int index) {
  const Level& level = levelOfBlock(problem, index);
  const int pitch = 4 * level.blocksAcross;
  const int within = index - level.firstBlock;
  const int corner =
      kBlockTexels * level.firstBlock + 4 * (within / level.blocksAcross * pitch + within % level.blocksAcross);
  Quad texels[kBlockTexels];
  Quad gradients[kBlockTexels];
  FILTERED_UNROLL for (int i = 0; i < kBlockTexels; ++i) {
    const int texel = corner + i / 4 * pitch + i % 4;
    texels[i] = arrays.texels[texel];
    gradients[i] = multiplyAdd(1 / kGradientUnits, toFloats(arrays.gradients[texel]), Quad{});
    arrays.gradients[texel] = {};
  }

  Block& block = arrays.blocks[index];
  if (step.fit < 0) stepBlock(texels, gradients, step, level.texture, block);
  if (step.fit == level.texture) fitBlock(texels, gradients, step.curvature, block);
  if (step.fit == kTextures) {
    for (float& value : block.values) value = 0.5F;
  }
  const unsigned pinned =
      level.texture < problem.maskCount ? applyPin(arrays.pins[index], step.fit == level.texture, block) : 0;
  expandBlock(block, pinned, step, level.texture, randomBits(step.key, static_cast<unsigned>(index)), texels);
  FILTERED_UNROLL for (int i = 0; i < kBlockTexels; ++i) arrays.texels[corner + i / 4 * pitch + i % 4] = texels[i];
}

/// Always in the mode of four colours, unless both endpoints are the same.
FILTERED_INLINE unsigned long long packBlock(const Block& block) {
  const auto code = [&](int i) { return static_cast<unsigned>(floor(block.values[i] * topCode(i) + 0.5F)); };
  const auto color = [&](int first) { return code(first) << 11 | code(first + 1) << 5 | code(first + 2); };
  const unsigned first = color(kFirstEndpoint);
  const unsigned second = color(kSecondEndpoint);
  unsigned long long indices = 0;
  for (int i = 0; i < kBlockTexels && first != second; ++i) {
    const unsigned place = first > second ? code(i) : 3 - code(i);
    indices |= (0b01111000U >> 2 * place & 3) << 2 * i;  // Along the line, BC1's indices are 0, 2, 3 and 1.
  }
  return indices << 32 | (first > second ? second << 16 | first : first << 16 | second);
}
