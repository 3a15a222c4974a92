// The wave path's products in fp16, in code whose size does not grow with the matrix's. The tiles of many inputs or outputs would not
// fit in registers anyway, and no API promises an array of them that a loop can index. So each lane keeps its own
// values, which become tiles a column at a time. matrix.hlsli describes the functions.

namespace impl {

// This lane's values, ready to be put in a grid. An array that a loop indexes lies in memory, and DXC's time grows with
// the square of the stores to it. So they are packed in words, and padded with zeros to whole tiles.
template <int N>
struct Stageable {
  LongVector<uint, Tiling<N>::TILES * kTile / 2> m_words;

  template <typename Grid>
  void stage(int column, uint position) {
    MININN_EACH_VALUE(q, kTile / 4, {
      const uint low = m_words.m_elements[column * kTile / 2 + 2 * q];
      const uint high = m_words.m_elements[column * kTile / 2 + 2 * q + 1];
      Grid::setFour(threadLine(), position + 4 * q,
                    vector<half, 4>(TypeTraits<half>::fromWord(low, 0), TypeTraits<half>::fromWord(low, 1),
                                    TypeTraits<half>::fromWord(high, 0), TypeTraits<half>::fromWord(high, 1)));
    });
  }

  // Puts up to COUNT columns of tiles, from column `first` on, in this lane's line of Factors.
  template <int COUNT>
  void stageFactor(int first) {
    MININN_LOOP for (int c = 0; c < min(Tiling<N>::TILES - first, COUNT); ++c) stage<Factors<half> >(first + c, c * kTile);
  }
};

// An element as part of a word, or zero past the end.
#define MININN_PART(index, lane) \
  (TypeTraits<half>::toWord((half)values.m_elements[(index) % N], lane) * (uint)((index) < N))

template <typename T, int N>
Stageable<N> stageable(MININN_IN(LongVector<T, N>) values) {
  Stageable<N> result;
  MININN_EACH_VALUE(i, Tiling<N>::TILES * kTile / 2,
                    result.m_words.m_elements[i] = MININN_PART(2 * i, 0) | MININN_PART(2 * i + 1, 1));
  return result;
}

#undef MININN_PART

struct HalfProducts {
  template <typename Sum, MININN_MATRIX_PARAMETERS, typename X, typename Bias>
  static LongVector<Sum, ROWS> multiply(MININN_MATRIX weights, MININN_IN(LongVector<X, COLUMNS>) x, Bias bias) {
    using Matrix = Blocks<Buffer, T, LAYOUT, ROWS, COLUMNS, STRIDE>;
    using H = typename Held<Sum>::Type;
    const int TILES = Tiling<ROWS>::TILES_PER_BLOCK;
    Stageable<COLUMNS> source = stageable(x);
    LongVector<H, Tiling<ROWS>::BLOCKS * TILES * kTile> products;
    MININN_LOOP for (int rowBlock = 0; rowBlock < Tiling<ROWS>::BLOCKS; ++rowBlock) {
      Tile<H, kSums> sums[TILES * kStrips];
      MININN_EACH(i, TILES * kStrips) sums[i].fill((H)0.0f);
      MININN_LOOP for (int column = 0; column < Tiling<COLUMNS>::TILES; ++column) {
        const int c = column % (kBlock / kTile);
        if (c == 0) {
          Matrix::fetch(weights, rowBlock, column / (kBlock / kTile));
          GroupMemoryBarrierWithGroupSync();
        }
        source.template stage<Panel<half> >(column, 0);
        waveBarrier();
        Tile<half, kLeft> inputs[kStrips];
        MININN_EACH_TILE(each, kStrips, inputs[each] = Panel<half>::load<kLeft, kByRows>(stripLine(each), 0));
        waveBarrier();
        MININN_EACH(r, TILES) {
          Tile<half, kRight> tile = Matrix::transposedTile(r, c);
          MININN_EACH_VALUE(strip, kStrips, addProduct<H>(sums[r * kStrips + strip], inputs[strip], tile));
        }
      }
      MININN_EACH(row, TILES) {
        MININN_EACH_VALUE(strip, kStrips, Panel<H>::template store<kByRows>(stripLine(strip), 0, sums[row * kStrips + strip]));
        waveBarrier();
        MININN_EACH_VALUE(q, kTile / 4, {
          setSlice(products, rowBlock * kBlock + row * kTile + 4 * q, wrap<H, 4>(Panel<H>::getFour(threadLine(), 4 * q)));
        });
        waveBarrier();
      }
    }
    LongVector<Sum, ROWS> result = bias.template elements<Sum, ROWS>();
    MININN_EACH_VALUE(i, ROWS, result.m_elements[i] = (Sum)((H)result.m_elements[i] + products.m_elements[i]));
    return result;
  }
};

}  // namespace impl
