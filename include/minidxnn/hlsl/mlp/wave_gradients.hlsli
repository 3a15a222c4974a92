// The wave path's weight and bias gradients: products over the group's samples, in fp32.
//
// The two factors pass through the same groupshared memory in turn. Each wave keeps the tiles of the left one that make
// its row of the result, and then multiplies them by columns of the right one. Times ones, they give the biases'.

namespace impl {

// The rows of tiles that a group works on at once, a wave to each.
static const int kRowsAtOnce = MININN_PICK(kWaves < kBlock / kTile, kWaves, kBlock / kTile);
// The tiles that hold a tile's width of a factor, for all the group's samples.
static const int kFactorTiles = kGroupSize / kTile;

// A lane's share of one tile of a gradient: some runs of four elements. It may lie partly or wholly outside the matrix.
template <MININN_MATRIX_PARAMETERS>
struct TileShare {
  using Matrix = Blocks<Buffer, T, LAYOUT, ROWS, COLUMNS, STRIDE>;
  static const int WORDS = WordCount<T, 4>::VALUE;
  static const int FOURS = (kTile * kTile / 4 + kLanes - 1) / kLanes;

  int m_counts[FOURS];  // Of the elements that are within the matrix.
  uint m_offsets[FOURS];
  vector<T, 4> m_before[FOURS];

  static uint indexOf(int four) { return (four * kLanes + WaveGetLaneIndex()) * 4; }

  void findFour(MININN_MATRIX sums, uint firstLine, uint firstPosition, int q) {
    const int length_ = Matrix::LENGTH;
    const uint line_ = firstLine + indexOf(q) / kTile;
    const uint first = firstPosition + indexOf(q) % kTile;
    const bool within = indexOf(q) < (uint)(kTile * kTile) && line_ < (uint)Matrix::LINES && first < (uint)length_;
    m_counts[q] = within ? length_ - (int)first : 0;
    m_offsets[q] = within ? sums.offset + line_ * STRIDE + first * TypeTraits<T>::SIZE : sums.offset;
#if MINIDXNN_WAVE_OWNS_GRADIENTS
    // A line is padded to whole fours.
    m_before[q] = (vector<T, 4>)(T)0.0f;
    if (within) m_before[q] = Four<T>::load(sums.buffer, m_offsets[q]);
#endif
  }

  // Call it early, so that other work hides the wait for the sums so far.
  void find(MININN_MATRIX sums, uint row, uint column) {
    const bool byRows = Matrix::BY_ROWS;
    MININN_EACH_FEW(q, FOURS, findFour(sums, (byRows ? row : column) * kTile, (byRows ? column : row) * kTile, q));
  }

  vector<T, 4> terms(int q) {
    const vector<float, 4> four = Terms<float>::getFour(termsLine() + indexOf(q) / kTile % kTile, indexOf(q) % kTile);
    const bool whole = Matrix::LENGTH % 4 == 0 && MINIDXNN_WAVE_OWNS_GRADIENTS;
    return (vector<T, 4>)firstOf(whole ? 4 : m_counts[q], four);
  }

  void add(Buffer buffer, MININN_IN(Tile<float, kSums>) tile) {
    Terms<float>::store<LAYOUT>(termsLine(), 0, tile);
    waveBarrier();
    vector<T, 4> fours[FOURS];
    MININN_EACH_FEW(q, FOURS, fours[q] = terms(q));
    waveBarrier();
#if MINIDXNN_WAVE_OWNS_GRADIENTS
    // The same thread has a word in every call, so nothing need order the calls.
    MININN_EACH_FEW(own, FOURS, {
      if (m_counts[own] > 0) Four<T>::store(buffer, m_offsets[own], m_before[own] + fours[own]);
    });
#else
    LongVector<uint, FOURS * WORDS> offsets;
    LongVector<uint, FOURS * WORDS> words;
    MININN_EACH_FEW(each, FOURS, setSlice(words, each * WORDS, wordsOf(wrap<T, 4>(fours[each]))));
    MININN_EACH_FEW(i, FOURS * WORDS, offsets.m_elements[i] = m_offsets[i / WORDS] + i % WORDS * 4);
    atomicAddWords<T>(buffer, offsets, words);
#endif
  }
};

// A tile's width of the left factor, transposed.
struct LeftFactor {
  Tile<half, kLeft> m_tiles[kFactorTiles];

  void load(uint position) {
    MININN_EACH_TILE(k, kFactorTiles, m_tiles[k] = Factors<half>::load<kLeft, kByColumns>(k * kTile, position));
  }

  // By a column of tiles in Factors.
  Tile<float, kSums> times(uint position) {
    Tile<float, kSums> tile;
    tile.fill(0.0f);
    MININN_EACH_TILE(k, kFactorTiles,
                     addProduct<float>(tile, m_tiles[k], Factors<half>::load<kRight, kByRows>(k * kTile, position)));
    return tile;
  }

  // Each row's sum, in every column.
  Tile<float, kSums> rowSums() {
    Tile<half, kRight> ones;
    ones.fill((half)1.0f);
    Tile<float, kSums> tile;
    tile.fill(0.0f);
    MININN_EACH_TILE(k, kFactorTiles, addProduct<float>(tile, m_tiles[k], ones));
    return tile;
  }
};

// The same share for the biases' gradients, as a matrix of one column.
template <int ROWS, typename Bias>
struct BiasShare {
  void find(Bias, uint) {}
  void add(Bias, MININN_IN(LeftFactor)) {}
};

template <int ROWS, typename Buffer, typename T>
struct BiasShare<ROWS, BiasRef<Buffer, T> > {
  TileShare<Buffer, T, kByColumns, ROWS, 1, 0> m_share;

  void find(BiasRef<Buffer, T> sums, uint row) {
    MatrixRef<Buffer, T, kByColumns, ROWS, 1, 0> column;
    column.buffer = sums.buffer;
    column.offset = sums.offset;
    m_share.find(column, row, 0);
  }

  void add(BiasRef<Buffer, T> sums, MININN_INOUT(LeftFactor) left) { m_share.add(sums.buffer, left.rowSums()); }
};

// [row][column] += [row][sample] times [sample][column].
template <MININN_MATRIX_PARAMETERS, typename Bias>
struct OuterProduct {
  static const int ROW_TILES = Tiling<ROWS>::TILES;
  static const int COLUMN_TILES = Tiling<COLUMNS>::TILES;
  static const int ROWS_AT_ONCE = MININN_PICK(ROW_TILES < kRowsAtOnce, ROW_TILES, kRowsAtOnce);
  // Where there are waves to spare, several take one row and share out its columns.
  static const int SHARERS = kWaves / ROWS_AT_ONCE;
  static const int TURNS = (Tiling<COLUMNS>::TILES_PER_BLOCK + SHARERS - 1) / SHARERS;
  using Share = TileShare<Buffer, T, LAYOUT, ROWS, COLUMNS, STRIDE>;

  Stageable<ROWS> m_rows;
  Stageable<COLUMNS> m_columns;
  LeftFactor m_kept;

  // The wave's tile within a block of columns, and within the matrix. A wave with no tile names one outside that.
  static uint tileOf(int turn) { return turn * SHARERS + waveIndex() / ROWS_AT_ONCE; }
  static uint columnOf(int block, int turn) {
    const bool has = waveIndex() < (uint)(SHARERS * ROWS_AT_ONCE) && tileOf(turn) < (uint)(kBlock / kTile);
    return has ? block * (kBlock / kTile) + tileOf(turn) : (uint)COLUMN_TILES;
  }

  void addBlock(MININN_MATRIX sums, uint row, int block) {
    Share next;
    next.find(sums, row, columnOf(block, 0));
    GroupMemoryBarrierWithGroupSync();
    m_columns.template stageFactor<kBlock / kTile>(block * (kBlock / kTile));
    GroupMemoryBarrierWithGroupSync();
    MININN_LOOP for (int turn = 0; turn < TURNS; ++turn) {
      Share share = next;
      next.find(sums, row, columnOf(block, turn + 1));
      share.add(sums.buffer, m_kept.times(tileOf(turn) % Tiling<COLUMNS>::TILES_PER_BLOCK * kTile));
    }
  }

  void addRows(MININN_MATRIX sums, Bias biasSums, bool toBiases, int firstRow) {
    const uint own = waveIndex() % ROWS_AT_ONCE;
    BiasShare<ROWS, Bias> biases;
    biases.find(biasSums, toBiases && waveIndex() < (uint)ROWS_AT_ONCE ? firstRow + own : (uint)ROW_TILES);
    GroupMemoryBarrierWithGroupSync();
    m_rows.template stageFactor<ROWS_AT_ONCE>(firstRow);
    GroupMemoryBarrierWithGroupSync();
    m_kept.load(own * kTile);
    biases.add(biasSums, m_kept);
    if (Tiling<COLUMNS>::BLOCKS == 1) {
      addBlock(sums, firstRow + own, 0);
    } else {
      MININN_LOOP for (int block = 0; block < Tiling<COLUMNS>::BLOCKS; ++block) addBlock(sums, firstRow + own, block);
    }
  }
};

struct HalfGradients {
  template <MININN_MATRIX_PARAMETERS, typename Bias>
  static void add(MININN_MATRIX sums, Bias biasSums, bool toBiases, MININN_IN(Values<half, ROWS>) left,
                  MININN_IN(Values<half, COLUMNS>) right) {
    using Product = OuterProduct<Buffer, T, LAYOUT, ROWS, COLUMNS, STRIDE, Bias>;
    Product product_;
    product_.m_rows = stageable(left);
    product_.m_columns = stageable(right);
    if (Product::ROW_TILES == Product::ROWS_AT_ONCE) {
      product_.addRows(sums, biasSums, toBiases, 0);
    } else {
      MININN_LOOP for (int first = 0; first < Product::ROW_TILES; first += Product::ROWS_AT_ONCE) {
        product_.addRows(sums, biasSums, toBiases, first);
      }
    }
    GroupMemoryBarrierWithGroupSync();
  }
};

}  // namespace impl
