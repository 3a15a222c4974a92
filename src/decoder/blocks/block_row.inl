// Gives each lane a block of a row. The namespace provides what encoders.hlsli asks for, and kLanes.

using uint = std::uint32_t;

#include "minidxnn/hlsl/blocks/encoders.hlsli"

/// Texel i of each lane's block.
inline Uint gather(const std::uint32_t* corner, int i) {
  return everyFourth(corner + i / 4 * kStripWidth + i % 4);
}

/// BC6H has neither negative numbers nor infinity.
inline Float magnitudeOfHalf(Uint bits) {
  const Float number = toFloat(bits & 0xFFFFU);
  return select(number < 32768.0F, min(number, Float(31743.0F)), Float(0.0F));
}

inline Block encodeLanes(const BlockRow& row, std::uint32_t first) {
  Texels texels;
  for (int i = 0; i < 16; ++i) {
    const Uint word = gather(row.texels + 4 * first, i);
    if (row.format == MDXN_BC6H) {
      texels.channel[0].at[i] = magnitudeOfHalf(word);
      texels.channel[1].at[i] = magnitudeOfHalf(word >> 16U);
      texels.channel[2].at[i] = magnitudeOfHalf(gather(row.blue + 4 * first, i));
      texels.channel[3].at[i] = 0.0F;
    } else if (row.format == MDXN_BC4 || row.format == MDXN_BC5) {
      texels.channel[0].at[i] = toFloat(word & 0xFFFFU) / 257.0F;
      texels.channel[1].at[i] = toFloat(word >> 16U) / 257.0F;
    } else {
      for (uint c = 0; c < 4; ++c) texels.channel[c].at[i] = toFloat((word >> 8 * c) & 0xFFU);
    }
  }
  switch (row.format) {
    case MDXN_BC1: return encodeBc1(texels, row.cutoff);
    case MDXN_BC4: return encodeBc4(texels.channel[0]);
    case MDXN_BC5: return encodeBc5(texels);
    case MDXN_BC6H: return encodeBc6h(texels);
    default: return encodeBc7(texels);
  }
}

inline void encodeRow(const BlockRow& row) {
  const std::size_t bytes = bytesOfBlock(row.format);
  for (std::uint32_t first = 0; first < row.count; first += kLanes) {
    const Block block = encodeLanes(row, first);
    std::uint32_t words[4][kLanes];
    std::memcpy(words, &block, sizeof words);
    for (std::uint32_t lane = 0; lane < kLanes && first + lane < row.count; ++lane) {
      for (std::size_t word = 0; word < bytes / 4; ++word) {
        std::memcpy(row.blocks + (first + lane) * bytes + 4 * word, &words[word][lane], 4);
      }
    }
  }
}
