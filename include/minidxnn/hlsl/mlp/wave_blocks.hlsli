// How the wave path takes a matrix from its buffer, and adds to one, by blocks of tiles.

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

// The left factors are in Panel<half>, and the right ones in Operands. The waves share out the `count` tiles.
template <MININN_MATRIX_PARAMETERS>
void addRowOfTiles(MININN_MATRIX sums, uint row, uint firstColumn, uint count) {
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

}  // namespace impl
