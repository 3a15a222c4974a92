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
  uint differences = (sums.length() ^ 2 * kUnrolledPairs) | (left.length() ^ 2 * kUnrolledPairs);
  MININN_EACH(i, 2 * kUnrolledPairs) differences |= asuint16(sums.get(i)) ^ asuint16(left.get(i));
  g_tilesLieAlike = WaveActiveAllTrue(differences == 0);
}
#endif

template <typename T, int N>
Values<T, N> toValues(MININN_IN(LongVector<T, N>) values) {
#if MININN_TILES_MAY_LIE_ALIKE
  compareTiles();
#endif
  using H = typename Held<T>::Type;
  LongVector<H, Tiling<N>::TILES * kTile> padded = zero<H, Tiling<N>::TILES * kTile>();
  setSlice(padded, 0, convert<H>(values));
  Values<T, N> result;
  MININN_EACH(column, Tiling<N>::TILES) {
    MININN_EACH(q, kTile / 4) Panel<H>::setFour(threadLine(), 4 * q, MININN_FOUR(H, padded, column * kTile + 4 * q));
    waveBarrier();
    MININN_EACH(strip, kStrips) {
      result.m_tiles[column * kStrips + strip] = Panel<H>::template load<kSums, kByRows>(stripLine(strip), 0);
    }
    waveBarrier();
  }
  return result;
}

template <typename T, int N>
LongVector<T, N> fromValues(MININN_IN(Values<T, N>) values) {
  using H = typename Held<T>::Type;
  LongVector<H, Tiling<N>::TILES * kTile> padded;
  MININN_EACH(column, Tiling<N>::TILES) {
    MININN_EACH(strip, kStrips) {
      Panel<H>::template store<kByRows>(stripLine(strip), 0, values.m_tiles[column * kStrips + strip]);
    }
    waveBarrier();
    MININN_EACH(q, kTile / 4) {
      setSlice(padded, column * kTile + 4 * q, wrap<H, 4>(Panel<H>::getFour(threadLine(), 4 * q)));
    }
    waveBarrier();
  }
  return convert<T>(slice<N>(padded, 0));
}

template <typename T, int N>
Values<T, N> filledValues(T value) {
  Values<T, N> result;
  MININN_EACH(i, Tiling<N>::TILES * kStrips) result.m_tiles[i].fill((typename Held<T>::Type)value);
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

template <typename To, typename From, int N>
Values<To, N> convert(MININN_IN(Values<From, N>) values) {
  Values<To, N> result;
  MININN_EACH(i, Tiling<N>::TILES * kStrips) {
    result.m_tiles[i] = values.m_tiles[i].template cast<typename Held<To>::Type, kSums>();
  }
  return result;
}

// This, `total` and `apply` take a lane's first kUnrolledPairs of each tile by constant indices, and the rest in a loop.
template <typename T, int N>
Values<T, N> product(Values<T, N> a, MININN_IN(Values<T, N>) b) {
  const int TILES = Tiling<N>::TILES * kStrips;
  MININN_EACH(tile, TILES) MININN_EACH(i, 2 * kUnrolledPairs) {
    a.m_tiles[tile].set(i, a.m_tiles[tile].get(i) * b.m_tiles[tile].get(i));
  }
  MININN_LOOP for (uint rest = 2 * kUnrolledPairs; rest < a.m_tiles[0].length(); ++rest) {
    MININN_EACH(each, TILES) a.m_tiles[each].set(rest, a.m_tiles[each].get(rest) * b.m_tiles[each].get(rest));
  }
  return a;
}

template <typename T, int N>
Values<T, N> total(Values<T, N> a, MININN_IN(Values<T, N>) b) {
  const int TILES = Tiling<N>::TILES * kStrips;
  MININN_EACH(tile, TILES) MININN_EACH(i, 2 * kUnrolledPairs) {
    a.m_tiles[tile].set(i, a.m_tiles[tile].get(i) + b.m_tiles[tile].get(i));
  }
  MININN_LOOP for (uint rest = 2 * kUnrolledPairs; rest < a.m_tiles[0].length(); ++rest) {
    MININN_EACH(each, TILES) a.m_tiles[each].set(rest, a.m_tiles[each].get(rest) + b.m_tiles[each].get(rest));
  }
  return a;
}

// To two elements, which may be the same one: fp16 hardware works in pairs.
template <typename Function, typename Activation, typename T>
void applyToPair(MININN_INOUT(Activation) activation, MININN_INOUT(Tile<typename Held<T>::Type, kSums>) tile,
                 uint first, uint second) {
  const vector<T, 2> z = vector<T, 2>((T)tile.get(first), (T)tile.get(second));
  const vector<T, 2> y = Function::template of<Activation, T, 2>(activation, z);
  tile.set(first, y[0]);
  tile.set(second, y[1]);
}

template <typename Function, typename Activation, typename T, int N>
Values<T, N> apply(MININN_INOUT(Activation) activation, Values<T, N> z) {
  const int TILES = Tiling<N>::TILES * kStrips;
  MININN_EACH(tile, TILES) MININN_EACH(pair, kUnrolledPairs) {
    applyToPair<Function, Activation, T>(activation, z.m_tiles[tile], 2 * pair, 2 * pair + 1);
  }
  MININN_LOOP for (uint rest = 2 * kUnrolledPairs; rest < z.m_tiles[0].length(); ++rest) {
    MININN_EACH(each, TILES) applyToPair<Function, Activation, T>(activation, z.m_tiles[each], rest, rest);
  }
  return z;
}

// Puts a column of tiles in the wave's lines of a grid of halves.
template <typename Grid, int N>
void storeColumn(MININN_IN(Values<half, N>) values, int column, uint position) {
#if MINIDXNN_WAVE_FLOAT_SUMS_ONLY
  MININN_EACH(strip, kStrips) Panel<float>::store<kByRows>(stripLine(strip), 0, values.m_tiles[column * kStrips + strip]);
  waveBarrier();
  MININN_EACH(q, kTile / 4) {
    Grid::setFour(threadLine(), position + 4 * q, (vector<half, 4>)Panel<float>::getFour(threadLine(), 4 * q));
  }
  waveBarrier();
#else
  MININN_EACH(strip, kStrips) {
    Grid::template store<kByRows>(stripLine(strip), position, values.m_tiles[column * kStrips + strip]);
  }
#endif
}

// Values as the left operands of a product.
template <int N>
struct LeftTiles {
  Tile<half, kLeft> m_tiles[Tiling<N>::TILES * kStrips];
};

template <int N>
LeftTiles<N> asOperands(MININN_IN(Values<half, N>) values) {
  LeftTiles<N> result;
#if MININN_TILES_CHANGE_USE
  MININN_EACH(i, Tiling<N>::TILES * kStrips) result.m_tiles[i] = values.m_tiles[i].template cast<half, kLeft>();
#else
#if MININN_TILES_MAY_LIE_ALIKE
  if (g_tilesLieAlike) {
    MININN_EACH(i, Tiling<N>::TILES * kStrips) result.m_tiles[i] = values.m_tiles[i].template copiedByLanes<kLeft>();
  } else
#endif
  MININN_EACH(column, Tiling<N>::TILES) {
    storeColumn<Panel<half> >(values, column, 0);
    waveBarrier();
    MININN_EACH(each, kStrips) {
      result.m_tiles[column * kStrips + each] = Panel<half>::load<kLeft, kByRows>(stripLine(each), 0);
    }
    waveBarrier();
  }
#endif
  return result;
}

}  // namespace impl
