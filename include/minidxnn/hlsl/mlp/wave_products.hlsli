// The wave path's products in fp16, on values that stay in tiles. matrix.hlsli describes the functions.

namespace impl {

// What the sums of a block of rows start from.
template <typename Sum, int ROWS>
struct FirstSums {
  static void fetch(NoBias, int) {}

  static Tile<Sum, kSums> tile(NoBias, int) {
    Tile<Sum, kSums> zeros;
    zeros.fill((Sum)0.0f);
    return zeros;
  }

  template <typename Buffer, typename T>
  static void fetch(BiasRef<Buffer, T> bias, int block) {
    fetchBlock<Biases<Sum>, Sum, kTile, Tiling<ROWS>::TILES_PER_BLOCK * kTile, T>(
        bias.buffer, bias.offset, 0, kTile, ROWS, 0, block * kBlock);
  }

  template <typename Buffer, typename T>
  static Tile<Sum, kSums> tile(BiasRef<Buffer, T>, int index) {
    return Biases<Sum>::template load<kSums, kByRows>(0, index * kTile);
  }
};

// [sample][row] = [sample][column] times [column][row]. The values have STRIPS tiles for each column of tiles, which all
// share each tile of weights.
template <typename Sum, int RESULTS, int STRIPS, MININN_MATRIX_PARAMETERS, int N, typename Bias>
Values<Sum, RESULTS> multiplyStrips(MININN_MATRIX weights, MININN_IN(LeftTiles<N>) inputs, Bias bias) {
  using Matrix = Blocks<Buffer, T, LAYOUT, ROWS, COLUMNS, STRIDE>;
  using H = typename Held<Sum>::Type;
  Values<Sum, RESULTS> sums;
  MININN_EACH(rowBlock, Tiling<ROWS>::BLOCKS) MININN_EACH(columnBlock, Tiling<COLUMNS>::BLOCKS) {
    GroupMemoryBarrierWithGroupSync();
    Matrix::fetch(weights, rowBlock, columnBlock);
    if (columnBlock == 0) FirstSums<H, ROWS>::fetch(bias, rowBlock);
    GroupMemoryBarrierWithGroupSync();

    MININN_EACH(r, Tiling<ROWS>::TILES_PER_BLOCK) MININN_EACH(c, Tiling<COLUMNS>::TILES_PER_BLOCK) {
      if (Tiling<ROWS>::has(rowBlock, r) && Tiling<COLUMNS>::has(columnBlock, c)) {
        const int row = Tiling<ROWS>::index(rowBlock, r);
        const int column = Tiling<COLUMNS>::index(columnBlock, c);
        Tile<half, kRight> tile = Matrix::transposedTile(r, c);
        if (column == 0) {
          Tile<H, kSums> first = FirstSums<H, ROWS>::tile(bias, r);
          MININN_EACH(each, STRIPS) sums.m_tiles[row * STRIPS + each] = first;
        }
        MININN_EACH(strip, STRIPS) {
          addProduct<H>(sums.m_tiles[row * STRIPS + strip], inputs.m_tiles[column * STRIPS + strip], tile);
        }
      }
    }
  }
  return sums;
}

struct HalfProducts {
  template <typename Sum, MININN_MATRIX_PARAMETERS, typename X, typename Bias>
  static Values<Sum, ROWS> multiply(MININN_MATRIX weights, MININN_IN(Values<X, COLUMNS>) x, Bias bias) {
    return multiplyStrips<Sum, ROWS, kStrips>(weights, asOperands(convert<half>(x)), bias);
  }
};

// Values, ready to be put in a grid.
template <int N>
struct Stageable {
  Values<half, N> m_values;

  // Puts up to COUNT columns of tiles, from column `first` on, in the wave's lines of Factors. It asks of every column,
  // because an index that is not a constant would send the tiles to memory.
  template <int COUNT>
  void stageFactor(int first) {
    MININN_EACH(column, Tiling<N>::TILES) {
      if (column / COUNT * COUNT == first) storeColumn<Factors<half> >(m_values, column, column % COUNT * kTile);
    }
  }
};

template <int N>
Stageable<N> stageable(MININN_IN(Values<half, N>) values) {
  Stageable<N> result;
  result.m_values = values;
  return result;
}

}  // namespace impl
