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

struct HalfProducts {
  static Values<half, 1> ones() { return filledValues<half, 1>((half)1.0f); }

  // [sample][row] = [sample][column] times [column][row].
  template <typename Sum, MININN_MATRIX_PARAMETERS, typename X, typename Bias>
  static Values<Sum, ROWS> multiply(MININN_MATRIX weights, MININN_IN(Values<X, COLUMNS>) x, Bias bias) {
    using Matrix = Blocks<Buffer, T, LAYOUT, ROWS, COLUMNS, STRIDE>;
    using H = typename Held<Sum>::Type;
    LeftTiles<COLUMNS> inputs = asOperands(convert<half>(x));
    Values<Sum, ROWS> sums;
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
            MININN_EACH(each, kStrips) sums.m_tiles[row * kStrips + each] = first;
          }
          MININN_EACH(strip, kStrips) {
            addProduct<H>(sums.m_tiles[row * kStrips + strip], inputs.m_tiles[column * kStrips + strip], tile);
          }
        }
      }
    }
    return sums;
  }

  // [row][column] += [row][sample] times [sample][column].
  template <MININN_MATRIX_PARAMETERS>
  static void addOuterProduct(MININN_MATRIX sums, MININN_IN(Values<half, ROWS>) left,
                              MININN_IN(Values<half, COLUMNS>) right) {
    MININN_EACH(block, Tiling<COLUMNS>::BLOCKS) {
      const int firstColumn = block * (kBlock / kTile);
      GroupMemoryBarrierWithGroupSync();
      MININN_EACH(c, Tiling<COLUMNS>::TILES_PER_BLOCK) {
        if (Tiling<COLUMNS>::has(block, c)) storeColumn<Operands<half> >(right, Tiling<COLUMNS>::index(block, c), c * kTile);
      }
      MININN_EACH(row, Tiling<ROWS>::TILES) {
        storeColumn<Panel<half> >(left, row, 0);
        GroupMemoryBarrierWithGroupSync();
        addRowOfTiles(sums, row, firstColumn, min(Tiling<COLUMNS>::TILES - firstColumn, kBlock / kTile));
        GroupMemoryBarrierWithGroupSync();
      }
    }
  }
};

}  // namespace impl
