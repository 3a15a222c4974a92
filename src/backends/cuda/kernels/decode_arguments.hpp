#pragma once

// What the host gives decode_tiled.cu. NVRTC compiles this too, so it includes no standard header.

#include "decoder/tiled_format.hpp"

namespace minidxnn::cuda::decoding {

inline constexpr int kTilesPerBlock = 2;
inline constexpr int kThreads = kTilesPerBlock * tiled::kTexels;
inline constexpr int kMaxChannels = 64;

/// One part's layers, padded with zeros to the largest profile's. A Word is four int8 weights, or one float.
template <typename Word, int kWeightsPerWord>
struct alignas(16) Layers {
  static constexpr int kPack = kWeightsPerWord;
  static constexpr int kFirst = tiled::kDefaultShape.hidden[0];
  static constexpr int kSecond = tiled::kDefaultShape.hidden[1];

  struct Rescale {
    Word multiplier;
    Word addend;
  };

  Word first[kFirst][tiled::kInputs / kPack];
  Word second[kFirst / kPack][kSecond];  ///< By column, as each of the first layer's neurons is used once it is known.
  Word last[tiled::kPlanes][(kSecond + tiled::kInputs) / kPack];
  Rescale rescales[3][kFirst];
};

using IntegerLayers = Layers<int, 4>;
using FloatLayers = Layers<float, 1>;

struct PaletteEntry {
  unsigned char bits[tiled::kBase][tiled::kPlanes];
  unsigned short cellBits[tiled::kBase];
  unsigned short levelStarts[tiled::kBase];
};

struct Patch {
  unsigned place;
  unsigned mask[2];
  float value;
};

/// One that a launch writes.
struct Channel {
  unsigned char* samples;  ///< That of the band's first texel. Rows have no gaps.
  unsigned char index;     ///< In the texture.
  unsigned char type;      ///< A sample takes 2 to this power bytes.
  unsigned char texelBytes;
  signed char output;  ///< Within the part, or -1.
  float scale;
  float offset;
  float knee;
  float lowest;  ///< In an integer profile, these two are samples. For a constant, both are its value.
  float highest;
};

/// One part, in one band of one mip.
struct Arguments {
  const void* layers;
  const PaletteEntry* palette;
  const unsigned long long* tiles;  ///< Each one's first bit, times 256, plus its mode.
  const unsigned* codes;            ///< With two spare words, like the next.
  const unsigned* base;
  const Patch* patches;
  unsigned patchCount;
  int mip;
  int tilesX;
  int tilesY;
  int bandX;
  int bandY;
  int bandWidth;
  int bandHeight;
  int firstRows;  ///< The neurons of the first layer.
  int features[tiled::kLevels];
  int tapGains[2][tiled::kTapFeatures];
  int baseCellBits;
  unsigned char baseBits[tiled::kPlanes];
  unsigned gains[tiled::kLevels][tiled::kPlanes];  ///< Whole numbers, or the bits of floats.
  int channelCount;
  Channel channels[kMaxChannels];
};

}  // namespace minidxnn::cuda::decoding
