// Where a training sample lies, what the texture unit gives there, and where its gradient goes. Like the other -inl
// files here it has no guard and no namespace, as it is compiled for each instruction set and by NVRTC. They need
// problem.hpp's names, formulas/random.hlsli, formulas/optimizer.hlsli, the macros FILTERED_INLINE and FILTERED_UNROLL,
// min, max, abs, floor and sqrt, and for a Quad: multiplyAdd(float, Quad, Quad), loadCodes and addRounded.
//
// Shaders include this file and blocks-inl.hpp too, so those keep to backends/subset.hpp.

/// Gradients are summed in these units, each limited so that no sum can overflow.
inline constexpr float kGradientUnits = 1 << 19;
inline constexpr float kLargestGradient = 8;

/// One trilinear sample.
struct Probe {
  float u;
  float v;
  int mip;
  float towardsNext;
  bool wrapU;
  bool wrapV;
};

/// The two texels around a coordinate.
struct Pair {
  int first;
  int second;
  float fraction;
};

FILTERED_INLINE Pair pairAround(float coordinate, int size, bool wrap) {
  const float position = coordinate * static_cast<float>(size) + 0.5F;
  const int second = static_cast<int>(position);
  Pair pair = {second - 1, second, position - static_cast<float>(second)};
  if (second == 0) pair.first = wrap ? size - 1 : 0;
  if (second == size) pair.second = wrap ? 0 : size - 1;
  return pair;
}

/// Calls visitor.visit(arrays, texel, weight) for the four texels of a bilinear sample.
template <typename Visitor>
FILTERED_INLINE void visitBilinear(SUBSET_IN(Arrays) arrays, SUBSET_IN(Probe) probe, int width, int height, int pitch,
                                   int first, float weight, SUBSET_INOUT(Visitor) visitor) {
  const Pair x = pairAround(probe.u, width, probe.wrapU);
  const Pair y = pairAround(probe.v, height, probe.wrapV);
  const float below = weight * y.fraction;
  const float above = weight - below;
  visitor.visit(arrays, first + y.first * pitch + x.first, above - above * x.fraction);
  if (x.fraction > 0) visitor.visit(arrays, first + y.first * pitch + x.second, above * x.fraction);
  if (y.fraction > 0) {
    visitor.visit(arrays, first + y.second * pitch + x.first, below - below * x.fraction);
    visitor.visit(arrays, first + y.second * pitch + x.second, below * x.fraction);
  }
}

FILTERED_INLINE int levelOf(SUBSET_IN(Problem) problem, int texture, int mip) {
  const int level = problem.firstLevel[texture] + (mip > problem.shifts[texture] ? mip - problem.shifts[texture] : 0);
  return level < problem.firstLevel[texture + 1] ? level : problem.firstLevel[texture + 1] - 1;
}

/// Likewise for the texels of one latent texture. Those of the next level get `nextWeight` too.
template <typename Visitor>
FILTERED_INLINE void visitLatents(SUBSET_IN(Problem) problem, SUBSET_IN(Arrays) arrays, int texture,
                                  SUBSET_IN(Probe) probe, float nextWeight, SUBSET_INOUT(Visitor) visitor) {
  const int first = levelOf(problem, texture, probe.mip);
  const int last = probe.towardsNext > 0 ? levelOf(problem, texture, probe.mip + 1) : first;
  for (int index = first; index <= last; ++index) {
    SUBSET_IN(Level) level = problem.levels[index];
    const float share = first == last ? 1 : (index == first ? 1 - probe.towardsNext : probe.towardsNext * nextWeight);
    visitBilinear(arrays, probe, level.width, level.height, 4 * level.blocksAcross, kBlockTexels * level.firstBlock,
                  share, visitor);
  }
}

/// What the network is given, and the codes that it should give.
template <int kOutputs>
struct Sample {
  Quad latents[kTextures];
  Quad codes[kOutputs / 4];

  /// Adds a texel of the target.
  FILTERED_INLINE void visit(SUBSET_IN(Arrays) arrays, int texel, float weight) {
    FILTERED_UNROLL for (int i = 0; i < kOutputs / 4; ++i) {
      codes[i] = multiplyAdd(weight, loadCodes(arrays, texel, kOutputs, 4 * i), codes[i]);
    }
  }
};

struct LatentReader {
  Quad sum;

  FILTERED_INLINE void visit(SUBSET_IN(Arrays) arrays, int texel, float weight) {
    sum = multiplyAdd(weight, arrays.texels[texel], sum);
  }
};

template <int kOutputs>
FILTERED_INLINE void addProbe(SUBSET_IN(Problem) problem, SUBSET_IN(Arrays) arrays, SUBSET_IN(Probe) probe, float share,
                              SUBSET_INOUT(Sample<kOutputs>) sample) {
  FILTERED_UNROLL for (int texture = 0; texture < kTextures; ++texture) {
    LatentReader reader = SUBSET_ZERO(LatentReader);
    visitLatents(problem, arrays, texture, probe, 1, reader);
    sample.latents[texture] = multiplyAdd(share, reader.sum, sample.latents[texture]);
  }
  for (int next = 0; next <= (probe.towardsNext > 0 ? 1 : 0); ++next) {
    SUBSET_IN(TargetMip) mip = problem.mips[probe.mip + next];
    const float mipShare = share * (next == 0 ? 1 - probe.towardsNext : probe.towardsNext);
    visitBilinear(arrays, probe, mip.width, mip.height, mip.width, mip.firstTexel, mipShare, sample);
  }
}

/// From 0 to 1, by one byte of `bits`.
FILTERED_INLINE float byteFraction(unsigned bits, int byte) {
  return (static_cast<float>(bits >> 8 * byte & 255) + 0.5F) * (1.0F / 256);
}

/// The texel's centre or, for a filtered sample, anywhere within it, and half of the time towards the next mip too.
FILTERED_INLINE Probe probeAt(SUBSET_IN(Problem) problem, int mip, int x, int y, unsigned bits, bool filtered) {
  SUBSET_IN(TargetMip) size = problem.mips[mip];
  const Probe probe = {
      (static_cast<float>(x) + (filtered ? byteFraction(bits, 0) : 0.5F)) / static_cast<float>(size.width),
      (static_cast<float>(y) + (filtered ? byteFraction(bits, 1) : 0.5F)) / static_cast<float>(size.height),
      mip,
      filtered && mip + 1 < problem.mipCount ? max(2 * byteFraction(bits, 2) - 1, 0.0F) : 0,
      problem.tiles[0] && (bits >> 24 & 1) != 0,
      problem.tiles[1] && (bits >> 25 & 1) != 0};
  return probe;
}

/// A texel's sample in a pass over all of them. A whole row is filtered or not, which spares a CPU's branches.
FILTERED_INLINE Probe probeOfTexel(SUBSET_IN(Problem) problem, SUBSET_IN(Draw) draw, int mip, int x, int y) {
  const unsigned rowBits = randomBits(draw.key, static_cast<unsigned>(y * kMaxMips + mip));
  const unsigned bits = randomBits(rowBits, static_cast<unsigned>(x));
  return probeAt(problem, mip, x, y, bits, byteFraction(rowBits, 0) < draw.filteredShare);
}

FILTERED_INLINE float addressed(float coordinate, bool wrap) {
  return wrap ? coordinate - floor(coordinate) : min(max(coordinate, 0.0F), 1.0F);
}

/// Sample number `index` of a step of the network. An anisotropic one is a row of probes.
template <int kOutputs>
FILTERED_INLINE Sample<kOutputs> randomSample(SUBSET_IN(Problem) problem, SUBSET_IN(Arrays) arrays,
                                              SUBSET_IN(Draw) draw, unsigned index) {
  const unsigned key = randomBits(draw.key, index);
  const unsigned kind = randomBits(key, 0U);
  int mip = 0;
  const float choice = centredUniform(randomBits(key, 1U)) + 0.5F;
  while (mip + 1 < problem.mipCount && choice >= problem.mips[mip].cumulativeShare) ++mip;
  SUBSET_IN(TargetMip) size = problem.mips[mip];
  const bool filtered = byteFraction(kind, 0) < draw.filteredShare;
  Probe probe = probeAt(problem, mip, static_cast<int>(randomBits(key, 2U) % size.width),
                        static_cast<int>(randomBits(key, 3U) % size.height), randomBits(key, 4U), filtered);

  // From 2 to 9, mostly few, about a texel apart in any direction.
  const float length = byteFraction(key, 0) * byteFraction(key, 0);
  const int probes = filtered && byteFraction(kind, 3) < draw.anisotropicShare ? 2 + static_cast<int>(8 * length) : 1;
  const float across = byteFraction(kind, 1) - 0.5F;
  const float down = byteFraction(kind, 2) - 0.5F;
  const float spacing = (1 + probe.towardsNext) / sqrt(across * across + down * down);
  const float stepU = spacing * across / static_cast<float>(size.width);
  const float stepV = spacing * down / static_cast<float>(size.height);
  Sample<kOutputs> sample = SUBSET_ZERO(Sample<kOutputs>);
  for (int i = 0; i < probes; ++i) {
    addProbe(problem, arrays, probe, 1 / static_cast<float>(probes), sample);
    probe.u = addressed(probe.u + stepU, probe.wrapU);
    probe.v = addressed(probe.v + stepV, probe.wrapV);
  }
  return sample;
}

/// An output less what it should be. T is as in network-inl.hpp.
template <typename T>
FILTERED_INLINE T outputError(T output, T code, SUBSET_IN(OutputRule) rule) {
  T error = output - multiplyAdd(code, T(rule.range * (1.0F / 65535)), T(rule.lowest));
  // The decoder clamps, so at either end of the range anything beyond it is right.
  error = ifPositive(code - T(65534.5F), min(error, T(0.0F)), error);
  return ifPositive(T(0.5F) - code, max(error, T(0.0F)), error);
}

struct GradientWriter {
  float units;
  Quad gradient;

  FILTERED_INLINE void visit(SUBSET_IN(Arrays) arrays, int texel, float weight) SUBSET_CONST {
    addRounded(arrays.gradients[texel], weight * units, gradient);
  }
};

/// Adds one texture's part of a sample's gradient to the texels that the sample read. Where mips share a level,
/// the samples of each count 1.4 times as much as those of the mip before.
FILTERED_INLINE void scatter(SUBSET_IN(Problem) problem, SUBSET_IN(Arrays) arrays, SUBSET_IN(Probe) probe, int texture,
                             SUBSET_IN(Quad) gradient) {
  float units = kGradientUnits / static_cast<float>(1 << problem.shifts[texture]);
  for (int mip = 0; mip < probe.mip && mip < problem.shifts[texture]; ++mip) units *= 1.4F;
  GradientWriter writer = {units, gradient};
  visitLatents(problem, arrays, texture, probe, 0.5F, writer);
}
