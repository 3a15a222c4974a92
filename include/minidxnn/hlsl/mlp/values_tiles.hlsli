// Values as wave matrices, a sample to a row, so that they go from one layer to the next without visiting their lanes.
// values_array.hlsli describes the functions. The columns past N hold some finite number, which meets zero weights.

namespace impl {

template <typename T, int N>
struct Values {
  static const int COUNT = Tiling<N>::TILES * kStrips;
  Tile<typename Held<T>::Type, kSums> m_tiles[COUNT];  // [column of tiles * kStrips + strip]
};

#if MININN_TILES_MAY_LIE_ALIKE
// VK_KHR_cooperative_matrix cannot turn sums into operands, and does not say which lane has which element. But where a
// device deals both out alike, each lane need only copy its own. So a wave loads one tile of labels both ways, and looks.
static bool g_tilesCompared = false;
static bool g_tilesLieAlike = false;

void compareTiles() {
  if (g_tilesCompared) return;
  g_tilesCompared = true;
  MININN_EACH(q, kTile / 4) {
    Panel<half>::setFour(threadLine(), 4 * q, (half)(threadLine() % kTile * kTile + 4 * q) + half4(0, 1, 2, 3));
  }
  waveBarrier();
  Tile<half, kSums> sums = Panel<half>::load<kSums, kByRows>(stripLine(0), 0);
  Tile<half, kLeft> left = Panel<half>::load<kLeft, kByRows>(stripLine(0), 0);
  waveBarrier();
  uint differences = (sums.length() ^ kEvenShare) | (left.length() ^ kEvenShare);
  MININN_EACH_FEW(i, kEvenShare, differences |= asuint16(sums.get(i)) ^ asuint16(left.get(i)));
  g_tilesLieAlike = WaveActiveAllTrue(differences == 0);
}
#endif

// Zeros past the end.
template <typename To, typename T, int N>
vector<To, 4> fourOf(MININN_IN(LongVector<T, N>) values, int first) {
  return firstOf(N - first, vector<To, 4>((To)values.m_elements[first % N], (To)values.m_elements[(first + 1) % N],
                                          (To)values.m_elements[(first + 2) % N], (To)values.m_elements[(first + 3) % N]));
}

template <typename T, int N>
void columnToTiles(MININN_IN(LongVector<T, N>) values, int column, MININN_INOUT(Values<T, N>) result) {
  using H = typename Held<T>::Type;
  MININN_EACH_FEW(q, kTile / 4, Panel<H>::setFour(threadLine(), 4 * q, fourOf<H>(values, column * kTile + 4 * q)));
  waveBarrier();
  MININN_EACH_TILE(strip, kStrips,
                   result.m_tiles[column * kStrips + strip] = Panel<H>::template load<kSums, kByRows>(stripLine(strip), 0));
  waveBarrier();
}

template <typename T, int N>
Values<T, N> toValues(MININN_IN(LongVector<T, N>) values) {
#if MININN_TILES_MAY_LIE_ALIKE
  compareTiles();
#endif
  Values<T, N> result;
  MININN_EACH_FEW(column, Tiling<N>::TILES, columnToTiles<T, N>(values, column, result));
  return result;
}

// Puts a column of tiles in the wave's lines of a grid of their own type.
template <typename Grid, typename T, int N>
void storeStrips(MININN_IN(Values<T, N>) values, int column, uint position) {
  MININN_EACH_TILE(strip, kStrips,
                   Grid::template store<kByRows>(stripLine(strip), position, values.m_tiles[column * kStrips + strip]));
}

template <typename T, int N, typename Fours>
void columnToLanes(MININN_IN(Values<T, N>) values, int column, MININN_INOUT(Fours) fours) {
  using H = typename Held<T>::Type;
  storeStrips<Panel<H> >(values, column, 0);
  waveBarrier();
  MININN_EACH_FEW(q, kTile / 4, fours.m_elements[column * kTile / 4 + q] = Panel<H>::getFour(threadLine(), 4 * q));
  waveBarrier();
}

template <typename T, int N>
LongVector<T, N> fromValues(MININN_IN(Values<T, N>) values) {
  LongVector<vector<typename Held<T>::Type, 4>, Tiling<N>::TILES * kTile / 4> fours;
  MININN_EACH_FEW(column, Tiling<N>::TILES, columnToLanes(values, column, fours));
  LongVector<T, N> result;
  MININN_EACH_VALUE(i, N, result.m_elements[i] = (T)fours.m_elements[i / 4][i % 4]);
  return result;
}

template <typename T, int N>
Values<T, N> filledValues(T value) {
  Values<T, N> result;
  MININN_EACH_TILE(i, Tiling<N>::TILES * kStrips, result.m_tiles[i].fill((typename Held<T>::Type)value));
  return result;
}

template <typename T, int N>
Values<T, N> zeroValues() {
  return filledValues<T, N>((T)0.0f);
}

template <typename T, int N, typename Buffer>
Values<T, N> loadValues(Buffer buffer, uint offset) {
  return toValues(loadPadded<T, N>(buffer, offset));
}

// The specialisation only saves compile time.
template <typename To, typename From>
struct TileConversion {
  template <int N>
  static Values<To, N> of(MININN_IN(Values<From, N>) values) {
    Values<To, N> result;
    MININN_EACH_TILE(i, Tiling<N>::TILES * kStrips,
                     result.m_tiles[i] = values.m_tiles[i].template cast<typename Held<To>::Type, kSums>());
    return result;
  }
};

template <typename T>
struct TileConversion<T, T> {
  template <int N>
  static Values<T, N> of(MININN_IN(Values<T, N>) values) {
    return values;
  }
};

template <typename To, typename From, int N>
Values<To, N> convert(MININN_IN(Values<From, N>) values) {
  return TileConversion<To, From>::of(values);
}

template <typename T, int N>
Values<T, N> product(Values<T, N> a, MININN_IN(Values<T, N>) b) {
  MININN_EACH_TILE(i, Tiling<N>::TILES * kStrips, a.m_tiles[i].multiply(b.m_tiles[i]));
  return a;
}

template <typename T, int N>
Values<T, N> total(Values<T, N> a, MININN_IN(Values<T, N>) b) {
  MININN_EACH_TILE(i, Tiling<N>::TILES * kStrips, a.m_tiles[i].add(b.m_tiles[i]));
  return a;
}

// To two elements: fp16 hardware works in pairs.
template <typename Function, typename Activation, typename T>
void applyToPair(MININN_INOUT(Activation) activation, MININN_INOUT(Tile<typename Held<T>::Type, kSums>) tile,
                 uint first) {
  const uint second = first + 1;
  const vector<T, 2> z = vector<T, 2>((T)tile.get(first), (T)tile.get(second));
  const vector<T, 2> y = Function::template of<Activation, T, 2>(activation, z);
  tile.set(first, y[0]);
  tile.set(second, y[1]);
}

template <typename Function, typename Activation, typename T>
void applyToFirstPairs(MININN_INOUT(Activation) activation, MININN_INOUT(Tile<typename Held<T>::Type, kSums>) tile) {
  MININN_EACH_FEW(pair, kUnrolledPairs, applyToPair<Function, Activation, T>(activation, tile, 2 * pair));
}

// It takes a lane's first kUnrolledPairs of each tile by constant indices, and the rest in a loop.
template <typename Function, typename Activation, typename T, int N>
Values<T, N> apply(MININN_INOUT(Activation) activation, Values<T, N> z) {
  const int TILES = Tiling<N>::TILES * kStrips;
  MININN_EACH_TILE(tile, TILES, applyToFirstPairs<Function, Activation, T>(activation, z.m_tiles[tile]));
  MININN_LOOP for (uint rest = 2 * kUnrolledPairs; rest < z.m_tiles[0].length(); ++rest) {
    // In place: for DXIL, DXC can leave a tile that is passed to a function here in memory, which is invalid.
    MININN_EACH_TILE(each, TILES, {
      const vector<T, 1> one = (vector<T, 1>)(T)z.m_tiles[each].get(rest);
      z.m_tiles[each].set(rest, Function::template of<Activation, T, 1>(activation, one)[0]);
    });
  }
  return z;
}

// Puts a column of tiles in the wave's lines of a grid of halves.
template <typename Grid, int N>
void storeColumn(MININN_IN(Values<half, N>) values, int column, uint position) {
#if MINIDXNN_WAVE_FLOAT_SUMS_ONLY
  storeStrips<Panel<float> >(values, column, 0);
  waveBarrier();
  MININN_EACH(q, kTile / 4) {
    Grid::setFour(threadLine(), position + 4 * q, (vector<half, 4>)Panel<float>::getFour(threadLine(), 4 * q));
  }
  waveBarrier();
#else
  storeStrips<Grid>(values, column, position);
#endif
}

// Values as the left operands of a product.
template <int N>
struct LeftTiles {
  Tile<half, kLeft> m_tiles[Tiling<N>::TILES * kStrips];
};

template <int N>
void columnToOperands(MININN_IN(Values<half, N>) values, int column, MININN_INOUT(LeftTiles<N>) result) {
  storeColumn<Panel<half> >(values, column, 0);
  waveBarrier();
  MININN_EACH_TILE(strip, kStrips,
                   result.m_tiles[column * kStrips + strip] = Panel<half>::load<kLeft, kByRows>(stripLine(strip), 0));
  waveBarrier();
}

template <int N>
LeftTiles<N> asOperands(MININN_IN(Values<half, N>) values) {
  LeftTiles<N> result;
#if MININN_TILES_CHANGE_USE
  MININN_EACH_TILE(i, Tiling<N>::TILES * kStrips, result.m_tiles[i] = values.m_tiles[i].template cast<half, kLeft>());
#else
#if MININN_TILES_MAY_LIE_ALIKE
  if (g_tilesLieAlike) {
    MININN_EACH_TILE(i, Tiling<N>::TILES * kStrips, result.m_tiles[i] = values.m_tiles[i].template copiedByLanes<kLeft>());
  } else
#endif
  MININN_EACH_FEW(column, Tiling<N>::TILES, columnToOperands<N>(values, column, result));
#endif
  return result;
}

}  // namespace impl
