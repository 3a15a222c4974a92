// The matrix product behind the forward pass, the backward pass and the weight gradients. Included by kernels.cpp.
//
// A block of the result stays in registers for the whole depth: each step loads a few vectors from a row of the right
// matrix, and multiplies them by one broadcast number for each row of the block. 6 x 2 vectors use 15 of the 16
// registers of AVX2; 6 x 4 use 29 of the 32 of AVX-512 and NEON. Both need fewer loads than multiply-adds, and have
// more than the 8 independent sums that two pipes with a latency of 4 need.

inline constexpr int kBlockVectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;
inline constexpr int kMostSums = 6 * kBlockVectors;
inline constexpr int kShortBlockRows = 4;

constexpr int blockRows(int vectors) { return vectors == 1 ? 8 : (vectors <= kBlockVectors ? 6 : kShortBlockRows); }

HWY_INLINE void fetchAhead(Lookahead& lookahead) {
  constexpr int kFloatsPerBlock = 2 * kBlockVectors * kLine;
  for (Lookahead::Range& range : lookahead.ranges) {
    if (range.size < kFloatsPerBlock) continue;
    for (int i = 0; i < kFloatsPerBlock; i += kLine) hwy::Prefetch(range.data + i);
    range = {range.data + kFloatsPerBlock, range.size - kFloatsPerBlock};
  }
}

template <Finish kFinish>
HWY_INLINE Floats finished(Floats sum, const float* operand, Floats leak) {
  if constexpr (kFinish == Finish::Relu) return activate(kRelu, sum, leak);
  if constexpr (kFinish == Finish::LeakyRelu) return activate(kLeakyRelu, sum, leak);
  if constexpr (kFinish == Finish::Add) return sum + Floats::load(operand);
  if constexpr (kFinish == Finish::Multiply) return sum * Floats::load(operand);
  // These two activations keep the sign of their argument, which is all that their slopes depend on.
  if constexpr (kFinish == Finish::TimesReluSlope) return sum * activationSlope(kRelu, Floats::load(operand), leak);
  if constexpr (kFinish == Finish::TimesLeakyReluSlope) {
    return sum * activationSlope(kLeakyRelu, Floats::load(operand), leak);
  }
  return sum;
}

template <Finish kFinish, int kRows, int kVectors>
HWY_INLINE void multiplyBlock(const Product& product, int row, int column) {
  Floats sums[kRows][kVectors];
  HWY_UNROLL(4)
  for (int j = 0; j < kVectors; ++j) {
    const Floats bias = product.bias != nullptr ? Floats::load(product.bias + column + j * kLanes) : Floats(0);
    HWY_UNROLL(8)
    for (int i = 0; i < kRows; ++i) sums[i][j] = bias;
  }

  ConstRows left = product.left.from(row, 0);
  const float* right = product.right.data + column;
  const float* const end = right + product.depth * product.right.stride;
  do {
    Floats factors[kVectors];
    HWY_UNROLL(4)
    for (int j = 0; j < kVectors; ++j) factors[j] = Floats::load(right + j * kLanes);
    HWY_UNROLL(8)
    for (int i = 0; i < kRows; ++i) {
      const Floats broadcast(*left[i]);
      HWY_UNROLL(4)
      for (int j = 0; j < kVectors; ++j) sums[i][j] = multiplyAdd(broadcast, factors[j], sums[i][j]);
    }
    left.data += product.leftStep;
    right += product.right.stride;
  } while (right != end);

  const Floats leak(product.leakySlope);
  const Rows result = product.result.from(row, column);
  const ConstRows operand = kFinish >= Finish::Add ? product.operand.from(row, column) : result;
  HWY_UNROLL(8)
  for (int i = 0; i < kRows; ++i) {
    HWY_UNROLL(4)
    for (int j = 0; j < kVectors; ++j) {
      finished<kFinish>(sums[i][j], operand[i] + j * kLanes, leak).store(result[i] + j * kLanes);
    }
  }
}

/// All rows of a few columns, whose part of the right matrix stays in the first-level cache meanwhile.
template <Finish kFinish, int kVectors>
HWY_NOINLINE void multiplyPanel(const Product& shared, int column, Lookahead& lookahead) {
  constexpr int kRows = blockRows(kVectors);
  const Product product = shared;  // A copy that no store can change stays in registers.
  // Short blocks take what tall ones would leave over: any even number from 4 on is some sixes and at most two fours.
  const int rows = std::max(roundUp(product.rows, kRows == 6 ? 2 : kShortBlockRows), kShortBlockRows);
  int tallRows = rows;
  while (tallRows % kRows != 0) tallRows -= kShortBlockRows;
  for (int row = 0; row < tallRows; row += kRows) {
    fetchAhead(lookahead);
    multiplyBlock<kFinish, kRows, kVectors>(product, row, column);
  }
  for (int row = tallRows; row < rows; row += kShortBlockRows) {
    multiplyBlock<kFinish, kShortBlockRows, kVectors>(product, row, column);
  }
}

inline void multiplyFully(const Product& product, Lookahead& lookahead) {
  constexpr int kLastFinish = static_cast<int>(Finish::TimesLeakyReluSlope);
  withConstant<0, kLastFinish>(static_cast<int>(product.finish), [&](auto finish) HWY_ATTR {
    for (int vectors = divideUp(product.columns, kLanes), column = 0; vectors > 0;) {
      // A panel of one vector needs a load for each multiply-add, so none is left over if that can be helped.
      const int width = vectors == kBlockVectors + 1 ? 3 : std::min(vectors, kBlockVectors);
      withConstant<1, std::max(kBlockVectors, 3)>(width, [&](auto constantWidth) HWY_ATTR {
        multiplyPanel<static_cast<Finish>(decltype(finish)::value), constantWidth>(product, column, lookahead);
      });
      column += width * kLanes;
      vectors -= width;
    }
  });
}

inline double burnFlops(int rounds) {
  constexpr int kChains = kMostSums;
  volatile float opaque = 0.75F;
  const Floats factor(static_cast<float>(opaque));
  Floats chains[kChains];
  HWY_UNROLL(24)
  for (int i = 0; i < kChains; ++i) chains[i] = Floats(i);
  for (int round = 0; round < rounds; ++round) {
    HWY_UNROLL(24)
    for (int i = 0; i < kChains; ++i) chains[i] = multiplyAdd(chains[i], factor, factor);
  }
  Floats total(0);
  HWY_UNROLL(24)
  for (int i = 0; i < kChains; ++i) total = total + chains[i];
  opaque = total.sum();
  return 2.0 * kLanes * kChains * rounds;
}
