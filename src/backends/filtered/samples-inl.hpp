// Where a training sample lies, what the texture unit gives there, and where its gradient goes. Like the other -inl
// files here it has no guard and no namespace, as it is compiled for each instruction set and by NVRTC. They need
// problem.hpp's names, formulas/random.hlsli, formulas/optimizer.hlsli, the macros FILTERED_INLINE and FILTERED_UNROLL,
// min, max, abs, floor and sqrt, and for a Quad: multiplyAdd(float, Quad, Quad), loadCodes and addRounded.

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
  Pair pair{second - 1, second, position - static_cast<float>(second)};
  if (second == 0) pair.first = wrap ? size - 1 : 0;
  if (second == size) pair.second = wrap ? 0 : size - 1;
  return pair;
}

/// Calls visit(texel, weight) for the four texels of a bilinear sample.
template <typename Visit>
FILTERED_INLINE void visitBilinear(const Probe& probe, int width, int height, int pitch, int first, float weight,
                                   const Visit& visit) {
  const Pair x = pairAround(probe.u, width, probe.wrapU);
  const Pair y = pairAround(probe.v, height, probe.wrapV);
  const float below = weight * y.fraction;
  const float above = weight - below;
  visit(first + y.first * pitch + x.first, above - above * x.fraction);
  if (x.fraction > 0) visit(first + y.first * pitch + x.second, above * x.fraction);
  if (y.fraction > 0) {
    visit(first + y.second * pitch + x.first, below - below * x.fraction);
    visit(first + y.second * pitch + x.second, below * x.fraction);
  }
}

FILTERED_INLINE int levelOf(const Problem& problem, int texture, int mip) {
  const int level = problem.firstLevel[texture] + (mip > problem.shifts[texture] ? mip - problem.shifts[texture] : 0);
  return level < problem.firstLevel[texture + 1] ? level : problem.firstLevel[texture + 1] - 1;
}

/// Calls visit(texel, weight) for the texels of one latent texture. Those of the next level get `nextWeight` too.
template <typename Visit>
FILTERED_INLINE void visitLatents(const Problem& problem, int texture, const Probe& probe, float nextWeight,
                                  const Visit& visit) {
  const int first = levelOf(problem, texture, probe.mip);
  const int last = probe.towardsNext > 0 ? levelOf(problem, texture, probe.mip + 1) : first;
  for (int index = first; index <= last; ++index) {
    const Level& level = problem.levels[index];
    const float share = first == last ? 1 : (index == first ? 1 - probe.towardsNext : probe.towardsNext * nextWeight);
    visitBilinear(probe, level.width, level.height, 4 * level.blocksAcross, kBlockTexels * level.firstBlock, share,
                  visit);
  }
}

/// What the network is given, and the codes that it should give.
template <int kOutputs>
struct Sample {
  Quad latents[kTextures];
  Quad codes[kOutputs / 4];
};

template <int kOutputs>
FILTERED_INLINE void addProbe(const Problem& problem, const Arrays& arrays, const Probe& probe, float share,
                              Sample<kOutputs>& sample) {
  FILTERED_UNROLL for (int texture = 0; texture < kTextures; ++texture) {
    Quad sum{};
    visitLatents(problem, texture, probe, 1,
                 [&](int texel, float weight) { sum = multiplyAdd(weight, arrays.texels[texel], sum); });
    sample.latents[texture] = multiplyAdd(share, sum, sample.latents[texture]);
  }
  for (int next = 0; next <= (probe.towardsNext > 0 ? 1 : 0); ++next) {
    const TargetMip& mip = problem.mips[probe.mip + next];
    const float mipShare = share * (next == 0 ? 1 - probe.towardsNext : probe.towardsNext);
    visitBilinear(probe, mip.width, mip.height, mip.width, mip.firstTexel, mipShare, [&](int texel, float weight) {
      const unsigned short* codes = arrays.targets + static_cast<long long>(texel) * kOutputs;
      FILTERED_UNROLL for (int i = 0; i < kOutputs / 4; ++i) {
        sample.codes[i] = multiplyAdd(weight, loadCodes(codes + 4 * i), sample.codes[i]);
      }
    });
  }
}

/// From 0 to 1, by one byte of `bits`.
FILTERED_INLINE float byteFraction(unsigned bits, int byte) {
  return (static_cast<float>(bits >> 8 * byte & 255) + 0.5F) * (1.0F / 256);
}

/// The texel's centre or, for a filtered sample, anywhere within it, and half of the time towards the next mip too.
FILTERED_INLINE Probe probeAt(const Problem& problem, int mip, int x, int y, unsigned bits, bool filtered) {
  const TargetMip& size = problem.mips[mip];
  return {(static_cast<float>(x) + (filtered ? byteFraction(bits, 0) : 0.5F)) / static_cast<float>(size.width),
          (static_cast<float>(y) + (filtered ? byteFraction(bits, 1) : 0.5F)) / static_cast<float>(size.height),
          mip,
          filtered && mip + 1 < problem.mipCount ? max(2 * byteFraction(bits, 2) - 1, 0.0F) : 0,
          problem.tiles[0] && (bits >> 24 & 1) != 0,
          problem.tiles[1] && (bits >> 25 & 1) != 0};
}

/// A texel's sample in a pass over all of them. A whole row is filtered or not, which spares a CPU's branches.
FILTERED_INLINE Probe probeOfTexel(const Problem& problem, const Draw& draw, int mip, int x, int y) {
  const unsigned rowBits = randomBits(draw.key, static_cast<unsigned>(y * kMaxMips + mip));
  const unsigned bits = randomBits(rowBits, static_cast<unsigned>(x));
  return probeAt(problem, mip, x, y, bits, byteFraction(rowBits, 0) < draw.filteredShare);
}

FILTERED_INLINE float addressed(float coordinate, bool wrap) {
  return wrap ? coordinate - floor(coordinate) : min(max(coordinate, 0.0F), 1.0F);
}

/// Sample number `index` of a step of the network. An anisotropic one is a row of probes.
template <int kOutputs>
FILTERED_INLINE Sample<kOutputs> randomSample(const Problem& problem, const Arrays& arrays, const Draw& draw,
                                              unsigned index) {
  const unsigned key = randomBits(draw.key, index);
  const unsigned kind = randomBits(key, 0U);
  int mip = 0;
  const float choice = centredUniform(randomBits(key, 1U)) + 0.5F;
  while (mip + 1 < problem.mipCount && choice >= problem.mips[mip].cumulativeShare) ++mip;
  const TargetMip& size = problem.mips[mip];
  const bool filtered = byteFraction(kind, 0) < draw.filteredShare;
  Probe probe = probeAt(problem, mip, static_cast<int>(randomBits(key, 2U) % size.width),
                        static_cast<int>(randomBits(key, 3U) % size.height), randomBits(key, 4U), filtered);

  // From 2 to 16, mostly few, about a texel apart in any direction.
  const float length = byteFraction(key, 0) * byteFraction(key, 0);
  const int probes = filtered && byteFraction(kind, 3) < draw.anisotropicShare ? 2 + static_cast<int>(15 * length) : 1;
  const float across = byteFraction(kind, 1) - 0.5F;
  const float down = byteFraction(kind, 2) - 0.5F;
  const float spacing = (1 + probe.towardsNext) / sqrt(across * across + down * down);
  const float stepU = spacing * across / static_cast<float>(size.width);
  const float stepV = spacing * down / static_cast<float>(size.height);
  Sample<kOutputs> sample{};
  for (int i = 0; i < probes; ++i) {
    addProbe(problem, arrays, probe, 1 / static_cast<float>(probes), sample);
    probe.u = addressed(probe.u + stepU, probe.wrapU);
    probe.v = addressed(probe.v + stepV, probe.wrapV);
  }
  return sample;
}

/// Adds one texture's part of a sample's gradient to the texels that the sample read. Where mips share a level,
/// the samples of each count 1.4 times as much as those of the mip before.
FILTERED_INLINE void scatter(const Problem& problem, const Arrays& arrays, const Probe& probe, int texture,
                             const Quad& gradient) {
  float units = kGradientUnits / static_cast<float>(1 << problem.shifts[texture]);
  for (int mip = 0; mip < probe.mip && mip < problem.shifts[texture]; ++mip) units *= 1.4F;
  visitLatents(problem, texture, probe, 0.5F,
               [&](int texel, float weight) { addRounded(arrays.gradients[texel], weight * units, gradient); });
}
