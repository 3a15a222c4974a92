// The wave path's products in fp16, in code whose size does not grow with the layer's. A wide layer's tiles would not
// fit in registers anyway, and no API promises an array of them that a loop can index. So each lane keeps its own
// values, which become tiles a column at a time. matrix.hlsli describes the functions.

namespace impl {

// Puts a tile's width of this lane's values, from `first` on and with zeros past their end, in its line of a grid.
template <typename Grid, typename T, int N>
void stageValues(MININN_INOUT(LongVector<T, N>) values, int first, uint position) {
  for (int q = 0; q < kTile / 4; ++q) {
    LongVector<half, 4> four;
    for (int i = 0; i < 4; ++i) {
      const int index = first + 4 * q + i;
      four.m_elements[i] = index < N ? (half)values.m_elements[min(index, N - 1)] : (half)0.0f;
    }
    Grid::setFour(threadLine(), position + 4 * q, MININN_FOUR(half, four, 0));
  }
}

// Adds this lane's line of the panel to its values from `first` on, as far as they go.
template <typename H, typename T, int N>
void addFromPanel(MININN_INOUT(LongVector<T, N>) values, int first) {
  for (int q = 0; q < kTile / 4; ++q) {
    const LongVector<H, 4> four = wrap<H, 4>(Panel<H>::getFour(threadLine(), 4 * q));
    for (int i = 0; i < 4; ++i) {
      const int index = first + 4 * q + i;
      if (index < N) values.m_elements[index] = (T)((H)values.m_elements[index] + four.m_elements[i]);
    }
  }
}

struct HalfProducts {
  static LongVector<half, 1> ones() {
    const LongVector<half, 1> one = {(half)1.0f};
    return one;
  }

  template <typename Sum, MININN_MATRIX_PARAMETERS, typename X, typename Bias>
  static LongVector<Sum, ROWS> multiply(MININN_MATRIX weights, LongVector<X, COLUMNS> x, Bias bias) {
    using Matrix = Blocks<Buffer, T, LAYOUT, ROWS, COLUMNS, STRIDE>;
    using H = typename Held<Sum>::Type;
    const int TILES = Tiling<ROWS>::TILES_PER_BLOCK;
    LongVector<Sum, ROWS> result = bias.template elements<Sum, ROWS>();
    MININN_LOOP for (int rowBlock = 0; rowBlock < Tiling<ROWS>::BLOCKS; ++rowBlock) {
      Tile<H, kSums> sums[TILES * kStrips];
      MININN_EACH(i, TILES * kStrips) sums[i].fill((H)0.0f);
      MININN_LOOP for (int column = 0; column < Tiling<COLUMNS>::TILES; ++column) {
        const int c = column % (kBlock / kTile);
        if (c == 0) {
          GroupMemoryBarrierWithGroupSync();
          Matrix::fetch(weights, rowBlock, column / (kBlock / kTile));
          GroupMemoryBarrierWithGroupSync();
        }
        stageValues<Panel<half> >(x, column * kTile, 0);
        waveBarrier();
        Tile<half, kLeft> inputs[kStrips];
        MININN_EACH(each, kStrips) inputs[each] = Panel<half>::load<kLeft, kByRows>(stripLine(each), 0);
        waveBarrier();
        MININN_EACH(r, TILES) {
          Tile<half, kRight> tile = Matrix::transposedTile(r, c);
          MININN_EACH(strip, kStrips) addProduct<H>(sums[r * kStrips + strip], inputs[strip], tile);
        }
      }
      MININN_EACH(row, TILES) {
        MININN_EACH(strip, kStrips) Panel<H>::template store<kByRows>(stripLine(strip), 0, sums[row * kStrips + strip]);
        waveBarrier();
        addFromPanel<H>(result, rowBlock * kBlock + row * kTile);
        waveBarrier();
      }
    }
    return result;
  }

  template <MININN_MATRIX_PARAMETERS>
  static void addOuterProduct(MININN_MATRIX sums, LongVector<half, ROWS> left, LongVector<half, COLUMNS> right) {
    MININN_LOOP for (int firstColumn = 0; firstColumn < Tiling<COLUMNS>::TILES; firstColumn += kBlock / kTile) {
      const int count = min(Tiling<COLUMNS>::TILES - firstColumn, kBlock / kTile);
      GroupMemoryBarrierWithGroupSync();
      MININN_LOOP for (int c = 0; c < count; ++c) {
        stageValues<Operands<half> >(right, (firstColumn + c) * kTile, c * kTile);
      }
      MININN_LOOP for (int row = 0; row < Tiling<ROWS>::TILES; ++row) {
        stageValues<Panel<half> >(left, row * kTile, 0);
        GroupMemoryBarrierWithGroupSync();
        addRowOfTiles(sums, row, firstColumn, count);
        GroupMemoryBarrierWithGroupSync();
      }
    }
  }
};

}  // namespace impl
