// The wave path's weight and bias gradients: products over the group's samples, in fp32.
//
// The two factors pass through the same groupshared memory in turn. Each wave keeps the tiles of the left one that make
// its row of the result, and then multiplies them by each column of the right one.

namespace impl {

// The rows of tiles that a group works on at once, a wave to each.
static const int kRowsAtOnce = MININN_PICK(kWaves < kBlock / kTile, kWaves, kBlock / kTile);

// A tile's width of the left factor, transposed, for all the group's samples.
struct LeftFactor {
  Tile<half, kLeft> m_tiles[kGroupSize / kTile];
};

// Adds `left` times a column of tiles in Factors to one tile of the matrix. A wave with no tile names one outside it.
template <MININN_MATRIX_PARAMETERS>
void addToTile(MININN_MATRIX sums, uint row, uint column, MININN_IN(LeftFactor) left, uint position) {
  using Matrix = Blocks<Buffer, T, LAYOUT, ROWS, COLUMNS, STRIDE>;
  const bool byRows = Matrix::BY_ROWS;
  const int length_ = Matrix::LENGTH;
  const int WORDS = WordCount<T, 4>::VALUE;
  const int FOURS = (kTile * kTile / 4 + kLanes - 1) / kLanes;

  // For each four elements of this lane's: where they lie, and how many are within the matrix.
  int counts[FOURS];
  LongVector<uint, FOURS * WORDS> offsets;
  LongVector<uint, FOURS * WORDS> before = zero<uint, FOURS * WORDS>();
  MININN_EACH(q, FOURS) {
    const uint index = (q * kLanes + WaveGetLaneIndex()) * 4;
    const uint line_ = (byRows ? row : column) * kTile + index / kTile;
    const uint first = (byRows ? column : row) * kTile + index % kTile;
    counts[q] = index < (uint)(kTile * kTile) && line_ < (uint)Matrix::LINES ? length_ - (int)first : 0;
    const uint offset = sums.offset + line_ * STRIDE + first * TypeTraits<T>::SIZE;
    MININN_EACH_VALUE(word, WORDS, offsets.m_elements[q * WORDS + word] = offset + 4 * word);
    // Early, so that the product hides the wait. A line is padded to whole fours.
    if (MINIDXNN_WAVE_OWNS_GRADIENTS && counts[q] > 0) {
      setSlice(before, q * WORDS, wordsOf(loadVector<T, 4>(sums.buffer, offset)));
    }
  }

  if (row < (uint)Tiling<ROWS>::TILES && column < (uint)Tiling<COLUMNS>::TILES) {
    Tile<float, kSums> tile;
    tile.fill(0.0f);
    MININN_EACH(k, kGroupSize / kTile) {
      addProduct<float>(tile, left.m_tiles[k], Factors<half>::load<kRight, kByRows>(k * kTile, position));
    }
    Terms<float>::store<LAYOUT>(termsLine(), 0, tile);
  }
  waveBarrier();
  LongVector<uint, FOURS * WORDS> terms;
  MININN_EACH(each, FOURS) {
    const uint index = (each * kLanes + WaveGetLaneIndex()) * 4;
    LongVector<float, 4> four = wrap<float, 4>(Terms<float>::getFour(termsLine() + index / kTile % kTile, index % kTile));
    MININN_EACH_VALUE(i, 4, four.m_elements[i] = i < counts[each] ? four.m_elements[i] : 0.0f);
    setSlice(terms, each * WORDS, wordsOf(convert<T>(four)));
  }
  waveBarrier();

#if MINIDXNN_WAVE_OWNS_GRADIENTS
  // The same thread has a word in every call, so nothing need order the calls.
  MININN_EACH(own, FOURS) {
    if (counts[own] > 0) {
      MININN_EACH_VALUE(word, WORDS, {
        const int i = own * WORDS + word;
        sums.buffer.Store(offsets.m_elements[i], sumOfWords<T>(before.m_elements[i], terms.m_elements[i]));
      });
    }
  }
#else
  atomicAddWords<T>(sums.buffer, offsets, terms);
#endif
}

struct HalfGradients {
  // [row][column] += [row][sample] times [sample][column].
  template <MININN_MATRIX_PARAMETERS>
  static void addOuterProduct(MININN_MATRIX sums, MININN_IN(Values<half, ROWS>) left,
                              MININN_IN(Values<half, COLUMNS>) right) {
    Stageable<ROWS> rows = stageable(left);
    Stageable<COLUMNS> columns = stageable(right);
    for (int firstRow = 0; firstRow < Tiling<ROWS>::TILES; firstRow += kRowsAtOnce) {
      GroupMemoryBarrierWithGroupSync();
      rows.template stageFactor<kRowsAtOnce>(firstRow);
      GroupMemoryBarrierWithGroupSync();
      const uint own = min(waveIndex(), (uint)min(kRowsAtOnce, Tiling<ROWS>::TILES - firstRow) - 1);
      const uint row = own == waveIndex() ? firstRow + own : (uint)Tiling<ROWS>::TILES;
      LeftFactor kept;
      MININN_EACH(k, kGroupSize / kTile) kept.m_tiles[k] = Factors<half>::load<kLeft, kByColumns>(k * kTile, own * kTile);

      for (int first = 0; first < Tiling<COLUMNS>::TILES; first += kBlock / kTile) {
        GroupMemoryBarrierWithGroupSync();
        columns.template stageFactor<kBlock / kTile>(first);
        GroupMemoryBarrierWithGroupSync();
        MININN_LOOP for (int c = 0; c < min(Tiling<COLUMNS>::TILES - first, kBlock / kTile); ++c) {
          addToTile(sums, row, first + c, kept, c * kTile);
        }
      }
    }
    GroupMemoryBarrierWithGroupSync();
  }

  // A vector is a matrix of one row, whose left factor is all ones. The waves share out its columns.
  template <typename T, uint ALIGNMENT, int N>
  static void addVector(RWByteAddressBuffer buffer, uint offset, MININN_IN(Values<half, N>) values) {
    MatrixRef<RWByteAddressBuffer, T, kByRows, 1, N, 0> sums;
    sums.buffer = buffer;
    sums.offset = offset;
    Stageable<N> columns = stageable(values);
    LeftFactor ones;
    MININN_EACH(k, kGroupSize / kTile) ones.m_tiles[k].fill((half)1.0f);
    for (int first = 0; first < Tiling<N>::TILES; first += kBlock / kTile) {
      GroupMemoryBarrierWithGroupSync();
      columns.template stageFactor<kBlock / kTile>(first);
      GroupMemoryBarrierWithGroupSync();
      MININN_LOOP for (int turn = 0; turn < Tiling<N>::TILES_PER_BLOCK; turn += kWaves) {
        const uint c = turn + waveIndex();
        addToTile(sums, 0, c < (uint)(kBlock / kTile) ? first + c : (uint)Tiling<N>::TILES, ones, c * kTile);
      }
    }
    GroupMemoryBarrierWithGroupSync();
  }
};

}  // namespace impl
