// The filtered profile's arithmetic on a CPU: texels one at a time with their channels in a short vector, and the
// network on many samples at a time. Included by filtered_trainer.cpp.

#define FILTERED_INLINE HWY_INLINE
#define FILTERED_UNROLL

inline constexpr int kBackwardCopy = 0;

// clang-format off
HWY_INLINE float min(float a, float b) { return b < a ? b : a; }
HWY_INLINE float max(float a, float b) { return a < b ? b : a; }
HWY_INLINE float abs(float a) { return std::abs(a); }
HWY_INLINE float floor(float a) { return std::floor(a); }
HWY_INLINE float sqrt(float a) { return std::sqrt(a); }
HWY_INLINE float select(bool condition, float ifTrue, float ifFalse) { return condition ? ifTrue : ifFalse; }
// clang-format on

inline constexpr hn::CappedTag<float, 4> kQuad;
inline constexpr hn::Rebind<std::int32_t, decltype(kQuad)> kQuadSum;
inline constexpr int kQuadLanes = static_cast<int>(hn::MaxLanes(kQuad));

HWY_INLINE Quad multiplyAdd(float factor, const Quad& quad, const Quad& addend) {
  Quad result;
  for (int i = 0; i < 4; i += kQuadLanes) {
    const auto sum = hn::MulAdd(hn::Set(kQuad, factor), hn::Load(kQuad, quad.at + i), hn::Load(kQuad, addend.at + i));
    hn::Store(sum, kQuad, result.at + i);
  }
  return result;
}

HWY_INLINE Quad loadCodes(const Arrays& arrays, int texel, int outputs, int first) {
  const unsigned short* codes = arrays.targets + static_cast<long long>(texel) * outputs + first;
  Quad result;
  for (int i = 0; i < 4; i += kQuadLanes) {
    const auto narrow = hn::LoadU(hn::Rebind<std::uint16_t, decltype(kQuad)>(), codes + i);
    hn::Store(hn::ConvertTo(kQuad, hn::PromoteTo(kQuadSum, narrow)), kQuad, result.at + i);
  }
  return result;
}

HWY_INLINE Quad toFloats(const QuadSum& sum) {
  Quad result;
  for (int i = 0; i < 4; i += kQuadLanes) {
    hn::Store(hn::ConvertTo(kQuad, hn::Load(kQuadSum, sum.at + i)), kQuad, result.at + i);
  }
  return result;
}

HWY_INLINE void addRounded(QuadSum& sum, float factor, const Quad& quad) {
  // Adding 1.5 * 2^23 leaves the nearest integer in the low bits, for anything below 2^22.
  const auto shifter = hn::Set(kQuad, 12582912.0F);
  for (int i = 0; i < 4; i += kQuadLanes) {
    const auto shifted = hn::MulAdd(hn::Set(kQuad, factor), hn::Load(kQuad, quad.at + i), shifter);
    const auto rounded = hn::Sub(hn::BitCast(kQuadSum, shifted), hn::BitCast(kQuadSum, shifter));
    hn::Store(hn::Add(hn::Load(kQuadSum, sum.at + i), rounded), kQuadSum, sum.at + i);
  }
}

inline constexpr hn::ScalableTag<float> kWide;
inline constexpr int kHalf = static_cast<int>(hn::MaxLanes(kWide));
inline constexpr int kTogether = 2 * kHalf;

/// One value of kTogether samples. With two vectors, four rows of a product keep eight sums in flight.
struct Lanes {
  hn::Vec<decltype(kWide)> low;
  hn::Vec<decltype(kWide)> high;

  Lanes() = default;
  HWY_INLINE Lanes(decltype(low) first, decltype(low) second) : low(first), high(second) {}
  HWY_INLINE explicit Lanes(float value) : low(hn::Set(kWide, value)), high(low) {}

  HWY_INLINE void set(int lane, float value) {
    std::memcpy(reinterpret_cast<char*>(this) + lane * sizeof(float), &value, sizeof(float));
  }
  HWY_INLINE float get(int lane) const {
    float value = 0;
    std::memcpy(&value, reinterpret_cast<const char*>(this) + lane * sizeof(float), sizeof(float));
    return value;
  }
};
static_assert(sizeof(Lanes) == kTogether * sizeof(float) && kChunk % kTogether == 0, "lanes lie side by side");

// clang-format off
HWY_INLINE Lanes operator+(const Lanes& a, const Lanes& b) { return {hn::Add(a.low, b.low), hn::Add(a.high, b.high)}; }
HWY_INLINE Lanes operator-(const Lanes& a, const Lanes& b) { return {hn::Sub(a.low, b.low), hn::Sub(a.high, b.high)}; }
HWY_INLINE Lanes operator*(const Lanes& a, const Lanes& b) { return {hn::Mul(a.low, b.low), hn::Mul(a.high, b.high)}; }
HWY_INLINE Lanes min(const Lanes& a, const Lanes& b) { return {hn::Min(a.low, b.low), hn::Min(a.high, b.high)}; }
HWY_INLINE Lanes max(const Lanes& a, const Lanes& b) { return {hn::Max(a.low, b.low), hn::Max(a.high, b.high)}; }
// clang-format on

HWY_INLINE Lanes multiplyAdd(const Lanes& a, const Lanes& b, const Lanes& addend) {
  return {hn::MulAdd(a.low, b.low, addend.low), hn::MulAdd(a.high, b.high, addend.high)};
}

HWY_INLINE Lanes ifPositive(const Lanes& test, const Lanes& then, const Lanes& otherwise) {
  return {hn::IfThenElse(hn::Gt(test.low, hn::Zero(kWide)), then.low, otherwise.low),
          hn::IfThenElse(hn::Gt(test.high, hn::Zero(kWide)), then.high, otherwise.high)};
}

#define MININN_FORMULA [[maybe_unused]] HWY_INLINE
#include "minidxnn/hlsl/formulas/optimizer.hlsli"
#include "minidxnn/hlsl/formulas/random.hlsli"
#undef MININN_FORMULA

#include "backends/filtered/samples-inl.hpp"
// Each needs those before it.
#include "backends/filtered/network-inl.hpp"
// Likewise.
#include "backends/filtered/blocks-inl.hpp"
#include "backends/filtered/update-inl.hpp"

template <int kOutputs>
HWY_FLATTEN void sumGradientsOfRows(const Problem& problem, const Arrays& arrays, const Draw& draw, int mip,
                                    int firstRow, int endRow) {
  const int width = problem.mips[mip].width;
  Lanes rows[kRows];
  for (Lanes& row : rows) row = Lanes(0.0F);
  Lanes slopes[kLatents];
  Probe probes[kTogether];
  for (int y = firstRow; y < endRow; ++y) {
    for (int x = 0; x < width; x += kTogether) {
      const int count = width - x < kTogether ? width - x : kTogether;
      for (int lane = 0; lane < count; ++lane) probes[lane] = probeOfTexel(problem, draw, mip, x + lane, y);
      for (int lane = 0; lane < count; ++lane) {
        Sample<kOutputs> sample{};
        addProbe(problem, arrays, probes[lane], 1, sample);
        putSample(sample, [&](int row, float value) { rows[row].set(lane, value); });
      }
      backpropagate<kOutputs>(problem, arrays.network, rows);
      latentSlopes<kOutputs>(arrays.network, rows, slopes);
      for (int texture = 0; texture < kTextures; ++texture) {
        const Lanes* rgb = slopes + 3 * texture;
        Quad gradients[kTogether];
        for (int lane = 0; lane < kTogether; ++lane) {
          gradients[lane] = {{rgb[0].get(lane), rgb[1].get(lane), rgb[2].get(lane), 1}};
        }
        for (int lane = 0; lane < count; ++lane) scatter(problem, arrays, probes[lane], texture, gradients[lane]);
      }
    }
  }
}

inline constexpr auto kRowPairs = [] {
  std::array<RowPair, kSums> pairs{};
  for (int sum = 0; sum < kSums; ++sum) pairs[sum] = rowsOfSum(sum);
  return pairs;
}();

template <int kOutputs>
HWY_FLATTEN void sumChunk(const Problem& problem, const Arrays& arrays, const Draw& draw, int chunk) {
  Lanes groups[kChunk / kTogether][kRows];
  for (int i = 0; i < kChunk; ++i) {
    putSample(randomSample<kOutputs>(problem, arrays, draw, chunk * kChunk + i),
              [&](int row, float value) { groups[i / kTogether][row].set(i % kTogether, value); });
  }
  for (Lanes* rows : groups) backpropagate<kOutputs>(problem, arrays.network, rows);
  for (int sum = 0; sum < kSums; ++sum) {
    if (!isUsed(sum, kOutputs)) continue;
    const RowPair pair = kRowPairs[sum];
    Lanes total(0.0F);
    for (const Lanes* rows : groups) total = multiplyAdd(rows[pair.first], rows[pair.second], total);
    arrays.chunkSums[chunk * kSums + sum] = hn::GetLane(hn::SumOfLanes(kWide, hn::Add(total.low, total.high)));
  }
}

HWY_FLATTEN inline void updateRange(const Problem& problem, const Arrays& arrays, const BlockStep& step, int first,
                                    int end) {
  for (int index = first; index < end; ++index) updateBlock(problem, arrays, step, index);
}
