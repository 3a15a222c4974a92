// How the wave path takes a matrix from its buffer, by blocks of tiles.

namespace impl {

// The bits of a word that hold the first `count` halves from it on.
inline uint maskOfHalves(int count) { return count > 1 ? 0xFFFFFFFFu : (count > 0 ? 0xFFFFu : 0u); }

// A matrix by blocks and tiles. In groupshared memory it keeps its buffer's lines.
template <MININN_MATRIX_PARAMETERS>
struct Blocks {
  MININN_REQUIRE(IsLinear<LAYOUT>::VALUE, "mlp.hlsl: the wave path needs a row- or column-major layout");

  static const bool BY_ROWS = LAYOUT == kByRows;
  static const int LINES = MININN_PICK(BY_ROWS, ROWS, COLUMNS);
  static const int LENGTH = MININN_PICK(BY_ROWS, COLUMNS, ROWS);

  // A thread copies eight halves of a block in each turn, and takes up to four turns at once.
  static const uint BLOCK_LINES = Tiling<LINES>::TILES_PER_BLOCK * kTile;
  static const uint WIDTH = Tiling<LENGTH>::TILES_PER_BLOCK * kTile;
  static const uint LINES_PER_TURN = kGroupSize / (WIDTH / 8);
  static const int TURNS = (BLOCK_LINES + LINES_PER_TURN - 1) / LINES_PER_TURN;
  static const int AT_ONCE = MININN_PICK(TURNS < 4, TURNS, 4);
  static const bool ALL_COPY = kGroupSize % (WIDTH / 8) == 0 && BLOCK_LINES % (AT_ONCE * LINES_PER_TURN) == 0;

  static uint ownLine() { return threadLine() / (WIDTH / 8); }
  static uint ownPosition() { return threadLine() % (WIDTH / 8) * 8; }

  // Zeros outside the matrix.
  static FourWords load(MININN_MATRIX weights, uint line_, uint position) {
    const uint offset = weights.offset + line_ * STRIDE + 2 * position;
    if (ALL_COPY && LINES % BLOCK_LINES == 0 && LENGTH % WIDTH == 0) return Words<Buffer>::loadFour(weights.buffer, offset);
    int count = LENGTH - (int)position;
    if (line_ >= (uint)LINES) count = 0;
    return Words<Buffer>::loadFour(weights.buffer, count > 0 ? offset : weights.offset) &
           FourWords(maskOfHalves(count), maskOfHalves(count - 2), maskOfHalves(count - 4), maskOfHalves(count - 6));
  }

  static void stage(uint line_, uint position, FourWords words) {
    if (ALL_COPY || (ownLine() < LINES_PER_TURN && line_ < BLOCK_LINES)) {
      Weights<half>::setFour(line_, position, fourHalves(words[0], words[1]));
      Weights<half>::setFour(line_, position + 4, fourHalves(words[2], words[3]));
    }
  }

  static void fetchTurns(MININN_MATRIX weights, uint firstLine, uint firstPosition, int first) {
    const uint line_ = ownLine() + first * LINES_PER_TURN;
    const uint position = ownPosition();
    FourWords words[AT_ONCE];
    MININN_UP_TO_FOUR(i, AT_ONCE, words[i] = load(weights, firstLine + line_ + i * LINES_PER_TURN, firstPosition + position));
    // After the loads, so that they are in flight while the group gathers.
    GroupMemoryBarrierWithGroupSync();
    MININN_UP_TO_FOUR(j, AT_ONCE, stage(line_ + j * LINES_PER_TURN, position, words[j]));
  }

  // The group copies a block to Weights. A group barrier is needed after it, but none before.
  static void fetch(MININN_MATRIX weights, int rowBlock, int columnBlock) {
    const uint firstLine = (BY_ROWS ? rowBlock : columnBlock) * kBlock;
    const uint firstPosition = (BY_ROWS ? columnBlock : rowBlock) * kBlock;
    if (TURNS <= AT_ONCE) {
      fetchTurns(weights, firstLine, firstPosition, 0);
    } else {
      MININN_LOOP for (int first = 0; first < TURNS; first += AT_ONCE) fetchTurns(weights, firstLine, firstPosition, first);
    }
  }

  // A tile of the fetched block, as [column][row].
  static Tile<half, kRight> transposedTile(int row, int column) {
    return Weights<half>::load<kRight, TransposeResolver<LAYOUT>::VALUE>((BY_ROWS ? row : column) * kTile,
                                                                         (BY_ROWS ? column : row) * kTile);
  }
};

}  // namespace impl
