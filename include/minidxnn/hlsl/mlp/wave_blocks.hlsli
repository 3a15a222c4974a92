// How the wave path takes a matrix from its buffer, by blocks of tiles.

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
      MININN_EACH_VALUE(i, 4, {
        if (length_ % 4 != 0 && firstPosition + position + i >= length_) four.m_elements[i] = (From)0.0f;
      });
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
    fetchBlock<Weights<half>, half, Tiling<LINES>::TILES_PER_BLOCK * kTile, Tiling<LENGTH>::TILES_PER_BLOCK * kTile, T>(
        weights.buffer, weights.offset, STRIDE, LINES, LENGTH, (BY_ROWS ? rowBlock : columnBlock) * kBlock,
        (BY_ROWS ? columnBlock : rowBlock) * kBlock);
  }

  // A tile of the fetched block, as [column][row].
  static Tile<half, kRight> transposedTile(int row, int column) {
    return Weights<half>::load<kRight, TransposeResolver<LAYOUT>::VALUE>((BY_ROWS ? row : column) * kTile,
                                                                         (BY_ROWS ? column : row) * kTile);
  }
};

}  // namespace impl
