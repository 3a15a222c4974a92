// The matrix path of wave matrices, for compute shaders in which the whole group makes each call together.
//
// A wave's samples are the rows of one matrix, so a layer is a matrix product. The group fetches each block of weights
// into groupshared memory once for all its waves, filling up the tiles at the matrix's edge with zeros. A weight gradient
// is a product too, over the group's samples and in fp32, so the group adds to each weight once.
//
// Operands are fp16. A network in fp32 takes the plain path.

namespace impl {

// The group copies LINES x WIDTH elements to Grid, from element (firstLine, firstPosition) of a matrix in a buffer that
// has `lines` lines of `length` elements.
template <typename Grid, typename To, int LINES, int WIDTH, typename From, typename Buffer>
void fetchBlock(Buffer buffer, uint offset, uint stride, uint lines, uint length_, uint firstLine, uint firstPosition) {
  const uint FOURS = LINES * WIDTH / 4;
  MININN_FETCH_LOOP for (uint first = 0; first < FOURS; first += kGroupSize) {
    const uint index = first + threadLine();
    const uint line_ = index / (WIDTH / 4);
    const uint position = index % (WIDTH / 4) * 4;
    // The first two comparisons are of constants, and spare whole blocks the others.
    const bool inLines = firstLine + LINES <= lines || firstLine + line_ < lines;
    const bool wholeLines = firstPosition + WIDTH <= length_;
    LongVector<From, 4> four = zero<From, 4>();
    if (inLines && (wholeLines || firstPosition + position < length_)) {
      four = loadVector<From, 4>(buffer, offset + (firstLine + line_) * stride +
                                             (firstPosition + position) * TypeTraits<From>::SIZE);
      MININN_EACH(i, 4) {
        if (length_ % 4 != 0 && firstPosition + position + i >= length_) four.m_elements[i] = (From)0.0f;
      }
    }
    if (FOURS % kGroupSize == 0 || index < FOURS) Grid::setFour(line_, position, unwrap(convert<To>(four)));
  }
}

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

// A matrix by blocks and tiles. In groupshared memory it keeps its buffer's lines.
template <MININN_MATRIX_PARAMETERS>
struct Blocks {
  MININN_REQUIRE(IsLinear<LAYOUT>::VALUE, "mlp.hlsl: the wave path needs a row- or column-major layout");

  static const bool BY_ROWS = LAYOUT == kByRows;
  static const int LINES = MININN_PICK(BY_ROWS, ROWS, COLUMNS);
  static const int LENGTH = MININN_PICK(BY_ROWS, COLUMNS, ROWS);

  static void fetch(MININN_MATRIX weights, int rowBlock, int columnBlock) {
    fetchBlock<Operands<half>, half, Tiling<LINES>::TILES_PER_BLOCK * kTile, Tiling<LENGTH>::TILES_PER_BLOCK * kTile, T>(
        weights.buffer, weights.offset, STRIDE, LINES, LENGTH, (BY_ROWS ? rowBlock : columnBlock) * kBlock,
        (BY_ROWS ? columnBlock : rowBlock) * kBlock);
  }

  // A tile of the fetched block, as [column][row].
  static Tile<half, kRight> transposedTile(int row, int column) {
    return Operands<half>::load<kRight, TransposeResolver<LAYOUT>::VALUE>((BY_ROWS ? row : column) * kTile,
                                                                          (BY_ROWS ? column : row) * kTile);
  }

  // Adds the tile in the wave's first lines of Panel<float> to the matrix, at that row and column of tiles.
  static void addPanel(MININN_MATRIX sums, uint row, uint column) {
    const int WORDS = WordCount<T, 4>::VALUE;
    const int ROUNDS = (kTile * kTile / 4 + kLanes - 1) / kLanes;
    LongVector<uint, ROUNDS * WORDS> offsets;
    LongVector<uint, ROUNDS * WORDS> addends;
    MININN_EACH(round_, ROUNDS) {
      const uint index = (round_ * kLanes + WaveGetLaneIndex()) * 4;
      const uint line_ = (BY_ROWS ? row : column) * kTile + index / kTile;
      const uint position = (BY_ROWS ? column : row) * kTile + index % kTile;
      const bool inLines = index < (uint)(kTile * kTile) && line_ < (uint)LINES;
      LongVector<float, 4> four =
          wrap<float, 4>(Panel<float>::getFour(stripLine(0) + index / kTile % kTile, index % kTile));
      MININN_EACH(i, 4) four.m_elements[i] = inLines && position + i < (uint)LENGTH ? four.m_elements[i] : 0.0f;
      setSlice(addends, round_ * WORDS, wordsOf(convert<T>(four)));
      MININN_EACH(word, WORDS) {
        offsets.m_elements[round_ * WORDS + word] =
            sums.offset + line_ * STRIDE + position * TypeTraits<T>::SIZE + 4 * word;
      }
    }
    atomicAddWords<T>(sums.buffer, offsets, addends);
  }
};

template <typename Operand>
struct WaveProducts : PlainPath {};

template <>
struct WaveProducts<half> {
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

  // The left factors are in Panel<half>, and the right ones in Operands. The waves share out the `count` tiles.
  template <MININN_MATRIX_PARAMETERS>
  static void addRowOfTiles(MININN_MATRIX sums, uint row, uint firstColumn, uint count) {
    MININN_LOOP for (uint first = 0; first < count; first += kWaves) {
      const uint c = first + waveIndex();
      if (c < count) {
        Tile<float, kSums> tile;
        tile.fill(0.0f);
        for (uint sample_ = 0; sample_ < (uint)kGroupSize; sample_ += kTile) {
          addProduct<float>(tile, Panel<half>::load<kLeft, kByColumns>(sample_, 0),
                            Operands<half>::load<kRight, kByRows>(sample_, c * kTile));
        }
        Panel<float>::store<LAYOUT>(stripLine(0), 0, tile);
      }
      waveBarrier();
      if (c < count) Blocks<Buffer, T, LAYOUT, ROWS, COLUMNS, STRIDE>::addPanel(sums, row, firstColumn + c);
      waveBarrier();
    }
  }

  // A vector is a matrix of one row.
  template <typename T, uint ALIGNMENT, int N>
  static void addVector(RWByteAddressBuffer buffer, uint offset, MININN_IN(Values<half, N>) values) {
    MatrixRef<RWByteAddressBuffer, T, kByRows, 1, N, 0> row;
    row.buffer = buffer;
    row.offset = offset;
    addOuterProduct(row, filledValues<half, 1>((half)1.0f), values);
  }
};

struct Path {
  template <typename Sum, MININN_MATRIX_PARAMETERS, typename X, typename Bias>
  static Values<Sum, ROWS> multiply(MININN_MATRIX weights, MININN_IN(Values<X, COLUMNS>) x, Bias bias) {
    return WaveProducts<T>::template multiply<Sum>(weights, x, bias);
  }

  template <MININN_MATRIX_PARAMETERS, typename X>
  static void addOuterProduct(MININN_MATRIX sums, MININN_IN(Values<X, ROWS>) left,
                              MININN_IN(Values<X, COLUMNS>) right) {
    WaveProducts<X>::addOuterProduct(sums, left, right);
  }

  template <typename T, uint ALIGNMENT, typename X, int N>
  static void addVector(RWByteAddressBuffer buffer, uint offset, MININN_IN(Values<X, N>) values) {
    WaveProducts<X>::template addVector<T, ALIGNMENT>(buffer, offset, values);
  }
};

}  // namespace impl
