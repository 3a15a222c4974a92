// Decodes the tiled profiles of docs/texture-format.md, with a thread for each texel. Nothing here depends on the
// material, so it is compiled once. Tensor cores would gain little: reading the result back takes far longer.

#include "decode_arguments.hpp"
#include "decoded_profile.cuh"
#include "prelude.cuh"

namespace minidxnn::cuda::decoding {

using namespace tiled;

// A tile's cells and a border of one, level after level and row by row. All its texels blend the same four of the base.
constexpr int cellsAcross(int level) { return level == kBase ? 2 : (kSide >> level) + 2; }
constexpr int firstCell(int level) {
  int first = 0;
  for (int earlier = 0; earlier < level; ++earlier) first += cellsAcross(earlier) * cellsAcross(earlier);
  return first;
}
using Cells = short[kPlanes][firstCell(kLevels)];

INLINE int clamped(int value, int lowest, int highest) { return min(max(value, lowest), highest); }

/// The first `count` features of a cell that starts at `bit`.
INLINE void unpackCell(const unsigned* words, unsigned long long bit, const unsigned char* widths, int count, int cell,
                       Cells& cells) {
  words += bit / 32;
  unsigned at = bit % 32;
  for (int feature = 0; feature < count; ++feature) {
    const int top = (1 << widths[feature]) - 1;
    const int code = __funnelshift_r(__ldg(words + at / 32), __ldg(words + at / 32 + 1), at) & top;
    cells[feature][cell] = static_cast<short>(2 * code - top);
    at += widths[feature];
  }
}

INLINE void unpackTile(const Arguments& part, int tileX, int tileY, Cells& cells) {
  for (int cell = threadIdx.x % kTexels; cell < firstCell(kBase); cell += kTexels) {
    const int level = (cell >= firstCell(1)) + (cell >= firstCell(2));
    const int within = cell - (level == 0 ? 0 : level == 1 ? firstCell(1) : firstCell(2));
    const int side = kSide >> level;
    const int x = clamped(tileX * side + within % (side + 2) - 1, 0, part.tilesX * side - 1);
    const int y = clamped(tileY * side + within / (side + 2) - 1, 0, part.tilesY * side - 1);
    const unsigned long long tile = __ldg(part.tiles + (y << level) / kSide * part.tilesX + (x << level) / kSide);
    const PaletteEntry& entry = part.palette[tile % kMaxPalette];
    const int offset = entry.levelStarts[level] + ((y & (side - 1)) * side + (x & (side - 1))) * entry.cellBits[level];
    // Taps read their features whether the level has them or not.
    unpackCell(part.codes, tile / kMaxPalette + offset, entry.bits[level], max(part.features[level], kTapFeatures),
               cell, cells);
  }
  if (const int tap = kTexels - 1 - threadIdx.x % kTexels; tap < 4) {
    const int across = (part.tilesX + 1) / 2;
    const int x = clamped((tileX + 1) / 2 - 1 + tap % 2, 0, across - 1);
    const int y = clamped((tileY + 1) / 2 - 1 + tap / 2, 0, (part.tilesY + 1) / 2 - 1);
    unpackCell(part.base, 1ULL * (y * across + x) * part.baseCellBits, part.baseBits, part.features[kBase],
               firstCell(kBase) + tap, cells);
  }
}

/// The top left of the four cells that a texel blends.
INLINE int cornerOf(int level, int x, int y) {
  const auto along = [&](int texel) {
    return level == kBase ? 0 : (2 * (texel % kSide) + 1 + (1 << level)) >> (level + 1);
  };
  return firstCell(level) + along(y) * cellsAcross(level) + along(x);
}

/// The sum of weight times value.
INLINE int blend(const short* values, int level, int x, int y) {
  const short* corner = values + cornerOf(level, x, y);
  if (level == 0) return *corner << kBlendShift;
  const int shift = cellShift(level);
  const auto weight = [&](int texel) { return ((2 * texel + 1 + (1 << shift)) & ((2 << shift) - 1)) * 16 >> shift; };
  const auto mix = [](int a, int b, int share) { return a * (32 - share) + b * share; };
  const short* below = corner + cellsAcross(level);
  return mix(mix(corner[0], corner[1], weight(x)), mix(below[0], below[1], weight(x)), weight(y));
}

/// What differs between the integer profiles and the float ones. Unsigned products wrap, as the format's do.
struct IntegerMath {
  using Word = int;
  using Network = IntegerLayers;

  static INLINE int share(unsigned gain, int sum) { return static_cast<int>(gain * sum); }
  static INLINE int add(int a, int b) { return static_cast<int>(static_cast<unsigned>(a) + b); }
  static INLINE int plane(int sum) {
    constexpr int kShift = kGainShift + kBlendShift;
    return clamped(add(sum, 1 << (kShift - 1)) >> kShift, -128, 127);
  }
  static INLINE void put(int& word, int index, int value) {
    word = __byte_perm(word, value, 0x3210 + ((4 - index) << 4 * index));
  }
  static INLINE int dotInputs(int inputs, int weights, int sum) { return __dp4a(inputs, weights, sum); }
  static INLINE int dotNeurons(int neurons, int weights, int sum) {
    asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(neurons), "r"(weights));
    return sum;
  }
  static INLINE int rescale(int sum, Network::Rescale by) { return add(share(by.multiplier, sum), by.addend); }
  static INLINE int neuron(int z) { return clamped(z >> kRescaleShift, 0, 255); }
  static INLINE float sample(int z, const Channel& channel) {
    return fminf(fmaxf(static_cast<float>(z >> (kRescaleShift - 8 * channel.type)), channel.lowest), channel.highest);
  }
};

struct FloatMath {
  using Word = float;
  using Network = FloatLayers;

  static INLINE float share(unsigned gain, int sum) { return __uint_as_float(gain) * static_cast<float>(sum); }
  static INLINE float add(float a, float b) { return a + b; }
  static INLINE float plane(float sum) { return sum * (1.0F / (1 << kBlendShift)); }
  static INLINE void put(float& word, int /*index*/, float value) { word = value; }
  static INLINE float dotInputs(float input, float weight, float sum) { return fmaf(input, weight, sum); }
  static INLINE float dotNeurons(float neuron, float weight, float sum) { return fmaf(neuron, weight, sum); }
  static INLINE float rescale(float sum, Network::Rescale by) { return fmaf(sum, by.multiplier, by.addend); }
  static INLINE float neuron(float z) { return fmaxf(z, 0); }
  static INLINE float sample(float z, const Channel& channel) {
    const float y = channel.offset + channel.scale * z;
    const float value = fminf(fmaxf(channel.knee > 0 ? channel.knee * sinhf(y) : y, channel.lowest), channel.highest);
    return channel.type == 2 ? value : floorf(__saturatef(value) * (channel.type == 0 ? 255 : 65535) + 0.5F);
  }
};

template <typename Math, int kWords>
INLINE void gatherInputs(const Arguments& part, const Cells& cells, int x, int y,
                         typename Math::Word (&inputs)[kWords]) {
  using Word = typename Math::Word;
  constexpr int kPack = kInputs / kWords;
  const auto put = [&](int input, Word value) { Math::put(inputs[input / kPack], input % kPack, value); };
  UNROLL for (int feature = 0; feature < kPlanes; ++feature) {
    Word sum = 0;
    UNROLL for (int level = 0; level < kLevels; ++level) {
      if (feature >= part.features[level]) continue;
      sum = Math::add(sum, Math::share(part.gains[level][feature], blend(cells[feature], level, x, y)));
    }
    put(feature, Math::plane(sum));
  }
  const auto tap = [&](int level, int feature, int right, int down) {
    return part.tapGains[level][feature] * cells[feature][cornerOf(level, x, y) + down * cellsAcross(level) + right];
  };
  UNROLL for (int index = 0; index < 4 * kTapFeatures; ++index) {
    put(kFirstCellInput + index, tap(1, index % kTapFeatures, index / kTapFeatures % 2, index / kTapFeatures / 2));
  }
  UNROLL for (int n = 0; n < kNeighbours; ++n) {
    UNROLL for (int feature = 0; feature < kNeighbourFeatures; ++feature) {
      put(kFirstNeighbourInput + kTapFeatures * n + feature, tap(0, feature, neighbourX(n), neighbourY(n)));
    }
    const int position = n == 4 ? x : n == 5 ? y : x + y;
    put(extraInput(n), n < kTapFeatures ? tap(0, n % kTapFeatures, 0, 0)
                                        : kPositionInput * (n == 7 ? min(part.mip, 3) : 2 * (position & 1) - 1));
  }
}

template <typename Math, int kInputWords, int kNeuronWords>
INLINE void runHiddenLayers(const typename Math::Network& layers, int firstRows,
                            const typename Math::Word (&inputs)[kInputWords],
                            typename Math::Word (&neurons)[kNeuronWords]) {
  using Word = typename Math::Word;
  constexpr int kPack = Math::Network::kPack;
  Word sums[Math::Network::kSecond] = {};
  _Pragma("unroll 1") for (int group = 0; group * kPack < firstRows; ++group) {
    Word packed = 0;
    UNROLL for (int index = 0; index < kPack; ++index) {
      const int row = group * kPack + index;
      Word sum = 0;
      UNROLL for (int word = 0; word < kInputWords; ++word) sum =
          Math::dotInputs(inputs[word], layers.first[row][word], sum);
      Math::put(packed, index, Math::neuron(Math::rescale(sum, layers.rescales[0][row])));
    }
    UNROLL for (int row = 0; row < Math::Network::kSecond; ++row) {
      sums[row] = Math::dotNeurons(packed, layers.second[group][row], sums[row]);
    }
  }
  UNROLL for (int row = 0; row < Math::Network::kSecond; ++row) {
    Math::put(neurons[row / kPack], row % kPack, Math::neuron(Math::rescale(sums[row], layers.rescales[1][row])));
  }
}

/// The first patch at or after a place.
INLINE unsigned firstPatch(const Arguments& part, unsigned place) {
  unsigned first = 0;
  for (unsigned end = part.patchCount; first < end;) {
    const unsigned middle = (first + end) / 2;
    if (part.patches[middle].place < place) {
      first = middle + 1;
    } else {
      end = middle;
    }
  }
  return first;
}

template <typename Math>
INLINE void decodeTexel(const Arguments& part, const typename Math::Network& layers, const Cells& cells, int x, int y) {
  using Word = typename Math::Word;
  constexpr int kNeuronWords = Math::Network::kSecond / Math::Network::kPack;
  constexpr int kInputWords = kInputs / Math::Network::kPack;
  Word inputs[kInputWords] = {};
  Word neurons[kNeuronWords] = {};
  gatherInputs<Math>(part, cells, x, y, inputs);
  runHiddenLayers<Math>(layers, part.firstRows, inputs, neurons);

  const unsigned place = (y / kSide * part.tilesX + x / kSide) * kMaxChannels;
  const int bit = y % kSide * kSide + x % kSide;
  const unsigned texel = (y - part.bandY) * part.bandWidth + x - part.bandX;
  unsigned patch = firstPatch(part, place);
  _Pragma("unroll 1") for (int index = 0; index < part.channelCount; ++index) {
    const Channel& channel = part.channels[index];
    Word z = 0;
    if (channel.output >= 0) {
      const auto& weights = layers.last[channel.output];
      UNROLL for (int word = 0; word < kNeuronWords; ++word) z = Math::dotNeurons(neurons[word], weights[word], z);
      UNROLL for (int word = 0; word < kInputWords; ++word) z =
          Math::dotInputs(inputs[word], weights[kNeuronWords + word], z);
      z = Math::rescale(z, layers.rescales[2][channel.output]);
    }
    float sample = Math::sample(z, channel);
    for (; patch < part.patchCount && part.patches[patch].place <= place + channel.index; ++patch) {
      const Patch& each = part.patches[patch];
      if (each.place == place + channel.index && (each.mask[bit / 32] >> bit % 32 & 1) != 0) sample = each.value;
    }
    unsigned char* to = channel.samples + texel * channel.texelBytes;
    if (channel.type == 0) *to = static_cast<unsigned char>(sample);
    if (channel.type == 1) *reinterpret_cast<unsigned short*>(to) = static_cast<unsigned short>(sample);
    if (channel.type == 2) *reinterpret_cast<float*>(to) = sample;
  }
}

/// The blocks share out the tiles that the band touches.
template <typename Math>
INLINE void decodeBand(const Arguments& part) {
  __shared__ typename Math::Network layers;
  __shared__ Cells cells[kTilesPerBlock];
  awaitEarlierKernels();
  for (int index = threadIdx.x; index < sizeof layers / sizeof(uint4); index += kThreads) {
    reinterpret_cast<uint4*>(&layers)[index] = __ldg(static_cast<const uint4*>(part.layers) + index);
  }
  const int left = part.bandX / kSide;
  const int top = part.bandY / kSide;
  const int across = divideUp(part.bandX + part.bandWidth, kSide) - left;
  const int count = across * (divideUp(part.bandY + part.bandHeight, kSide) - top);
  const int own = threadIdx.x / kTexels;
  for (int first = blockIdx.x * kTilesPerBlock; first < count; first += gridDim.x * kTilesPerBlock) {
    const int tileX = left + (first + own) % across;
    const int tileY = top + (first + own) / across;
    __syncthreads();
    if (first + own < count) unpackTile(part, tileX, tileY, cells[own]);
    __syncthreads();
    const int x = tileX * kSide + threadIdx.x % kSide;
    const int y = tileY * kSide + threadIdx.x % kTexels / kSide;
    if (x >= part.bandX && x < part.bandX + part.bandWidth && y >= part.bandY && y < part.bandY + part.bandHeight) {
      decodeTexel<Math>(part, layers, cells[own], x, y);
    }
  }
}

extern "C" __global__ void __launch_bounds__(kThreads, kIsInteger ? 4 : 3)
    decodeTiles(const __grid_constant__ Arguments part) {
  decodeBand<Choose<kIsInteger, IntegerMath, FloatMath>>(part);
}

}  // namespace minidxnn::cuda::decoding
