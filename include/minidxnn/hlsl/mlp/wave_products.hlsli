// The wave path's products in fp16, on values that stay in tiles. matrix.hlsli describes the functions.

namespace impl {

// What the sums of a block of rows start from. Each thread loads four biases, and some then stage theirs.
template <typename Sum, int ROWS>
struct FirstSums {
  static const uint FOURS = Tiling<ROWS>::TILES_PER_BLOCK * kTile / 4;
  static const int TURNS = (FOURS + kGroupSize - 1) / kGroupSize;
  vector<Sum, 4> m_fours[TURNS];

  // Zeros past the end.
  template <typename Buffer, typename T>
  static vector<Sum, 4> fourAt(BiasRef<Buffer, T> bias, int first) {
    int count = ROWS - first;
    if (ROWS % (4 * FOURS) == 0) count = 4;
    return firstOf(count, (vector<Sum, 4>)Four<T>::load(bias.buffer, bias.offset + (count > 0 ? first : 0) * TypeTraits<T>::SIZE));
  }

  void load(NoBias, int) {}
  void stage(NoBias) {}

  static Tile<Sum, kSums> tile(NoBias, int) {
    Tile<Sum, kSums> zeros;
    zeros.fill((Sum)0.0f);
    return zeros;
  }

  template <typename Buffer, typename T>
  void load(BiasRef<Buffer, T> bias, int block) {
    MININN_UP_TO_FOUR(i, TURNS, m_fours[i] = fourAt(bias, block * kBlock + (i * kGroupSize + threadLine()) % FOURS * 4));
  }

  static void stageFour(uint index, vector<Sum, 4> four) {
    if (index < FOURS) {
      MININN_EACH_FEW(line_, kBiasLines, Biases<Sum>::setFour(line_, 4 * index, four));
    }
  }

  template <typename Buffer, typename T>
  void stage(BiasRef<Buffer, T>) {
    MININN_UP_TO_FOUR(i, TURNS, stageFour(i * kGroupSize + threadLine(), m_fours[i]));
  }

  template <typename Buffer, typename T>
  static Tile<Sum, kSums> tile(BiasRef<Buffer, T>, int index) {
    return Biases<Sum>::template load<kSums, kByRows>(0, index * kTile);
  }
};

// [sample][row] = [sample][column] times [column][row]. The values have STRIPS tiles for each column of tiles, which all
// share each tile of weights.
template <typename Sum, int RESULTS, int STRIPS, typename Matrix, int ROWS, int COLUMNS, int N, typename Bias>
struct StripProduct {
  using H = typename Held<Sum>::Type;
  LeftTiles<N> m_inputs;
  Values<Sum, RESULTS> m_sums;

  void addTile(int rowBlock, int columnBlock, int r, int c) {
    const int row = Tiling<ROWS>::index(rowBlock, r);
    const int column = Tiling<COLUMNS>::index(columnBlock, c);
    Tile<half, kRight> tile = Matrix::transposedTile(r, c);
    MININN_EACH_TILE(strip, STRIPS,
                     addProduct<H>(m_sums.m_tiles[row * STRIPS + strip], m_inputs.m_tiles[column * STRIPS + strip], tile));
  }

  void addRow(Bias bias, int rowBlock, int columnBlock, int r) {
    if (columnBlock == 0) {
      Tile<H, kSums> first = FirstSums<H, ROWS>::tile(bias, r);
      MININN_EACH_TILE(each, STRIPS, m_sums.m_tiles[Tiling<ROWS>::index(rowBlock, r) * STRIPS + each] = first);
    }
    MININN_EACH_FEW(c, Tiling<COLUMNS>::TILES_PER_BLOCK, {
      if (Tiling<COLUMNS>::WHOLE || Tiling<COLUMNS>::has(columnBlock, c)) addTile(rowBlock, columnBlock, r, c);
    });
  }

  template <typename Source>
  void addBlock(Source weights, Bias bias, int rowBlock, int columnBlock) {
    FirstSums<H, ROWS> first;
    if (columnBlock == 0) first.load(bias, rowBlock);
    Matrix::fetch(weights, rowBlock, columnBlock);
    if (columnBlock == 0) first.stage(bias);
    GroupMemoryBarrierWithGroupSync();
    MININN_EACH_FEW(r, Tiling<ROWS>::TILES_PER_BLOCK, {
      if (Tiling<ROWS>::WHOLE || Tiling<ROWS>::has(rowBlock, r)) addRow(bias, rowBlock, columnBlock, r);
    });
  }
};

template <typename Sum, int RESULTS, int STRIPS, MININN_MATRIX_PARAMETERS, int N, typename Bias>
Values<Sum, RESULTS> multiplyStrips(MININN_MATRIX weights, MININN_IN(LeftTiles<N>) inputs, Bias bias) {
  const int ACROSS = Tiling<COLUMNS>::BLOCKS;
  StripProduct<Sum, RESULTS, STRIPS, Blocks<Buffer, T, LAYOUT, ROWS, COLUMNS, STRIDE>, ROWS, COLUMNS, N, Bias> product_;
  product_.m_inputs = inputs;
  MININN_EACH_FEW(block, Tiling<ROWS>::BLOCKS * ACROSS, product_.addBlock(weights, bias, block / ACROSS, block % ACROSS));
  return product_.m_sums;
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
    MININN_EACH_FEW(column, Tiling<N>::TILES, {
      if (Tiling<N>::TILES <= COUNT || column / COUNT * COUNT == first) {
        storeColumn<Factors<half> >(m_values, column, column % COUNT * kTile);
      }
    });
  }
};

template <int N>
Stageable<N> stageable(MININN_IN(Values<half, N>) values) {
  Stageable<N> result;
  result.m_values = values;
  return result;
}

}  // namespace impl
