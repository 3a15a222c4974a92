// Values as wave matrices, a sample to a row, so that they go from one layer to the next without visiting their lanes.
// values_array.hlsli describes the functions. The columns past N hold some finite number, which meets zero weights.

namespace impl {

static const LayoutEnum kByRows = dx::linalg::MatrixLayout::RowMajor;
static const LayoutEnum kByColumns = dx::linalg::MatrixLayout::ColMajor;

template <typename T, int N>
struct Values {
  static const int COUNT = Tiling<N>::TILES * kStrips;
  Tile<T, kSums> m_tiles[COUNT];  // [column of tiles * kStrips + strip]
};

template <typename T, int N>
Values<T, N> toValues(MININN_IN(LongVector<T, N>) values) {
  LongVector<T, Tiling<N>::TILES * kTile> padded = zero<T, Tiling<N>::TILES * kTile>();
  setSlice(padded, 0, values);
  Values<T, N> result;
  MININN_EACH(column, Tiling<N>::TILES) {
    MININN_EACH(q, kTile / 4) Panel<T>::setFour(threadLine(), 4 * q, MININN_FOUR(T, padded, column * kTile + 4 * q));
    waveBarrier();
    MININN_EACH(strip, kStrips) {
      result.m_tiles[column * kStrips + strip] = Panel<T>::template load<kSums, kByRows>(stripLine(strip), 0);
    }
    waveBarrier();
  }
  return result;
}

template <typename T, int N>
LongVector<T, N> fromValues(MININN_IN(Values<T, N>) values) {
  LongVector<T, Tiling<N>::TILES * kTile> padded;
  MININN_EACH(column, Tiling<N>::TILES) {
    MININN_EACH(strip, kStrips) {
      Panel<T>::template store<kByRows>(stripLine(strip), 0, values.m_tiles[column * kStrips + strip]);
    }
    waveBarrier();
    MININN_EACH(q, kTile / 4) {
      setSlice(padded, column * kTile + 4 * q, wrap<T, 4>(Panel<T>::getFour(threadLine(), 4 * q)));
    }
    waveBarrier();
  }
  return slice<N>(padded, 0);
}

template <typename T, int N>
Values<T, N> filledValues(T value) {
  Values<T, N> result;
  MININN_EACH(i, Tiling<N>::TILES * kStrips) result.m_tiles[i].fill(value);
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
  MININN_EACH(i, Tiling<N>::TILES * kStrips) result.m_tiles[i] = values.m_tiles[i].template cast<To, kSums>();
  return result;
}

template <typename T>
Tile<T, kSums> productOfTiles(Tile<T, kSums> a, Tile<T, kSums> b) {
  for (uint i = 0; i < a.length(); ++i) a.set(i, a.get(i) * b.get(i));
  return a;
}

template <typename T, int N>
Values<T, N> product(MININN_IN(Values<T, N>) a, MININN_IN(Values<T, N>) b) {
  Values<T, N> result;
  MININN_EACH(i, Tiling<N>::TILES * kStrips) result.m_tiles[i] = productOfTiles<T>(a.m_tiles[i], b.m_tiles[i]);
  return result;
}

// In pairs, which fp16 hardware works in. The last pair may be one element twice.
template <typename Function, typename Activation, typename T>
Tile<T, kSums> applyToTile(MININN_INOUT(Activation) activation, Tile<T, kSums> tile) {
  for (uint i = 0; i < tile.length(); i += 2) {
    const uint next = min(i + 1, tile.length() - 1);
    const vector<T, 2> y = Function::template of<Activation, T, 2>(activation, vector<T, 2>(tile.get(i), tile.get(next)));
    tile.set(i, y[0]);
    tile.set(next, y[1]);
  }
  return tile;
}

template <typename Function, typename Activation, typename T, int N>
Values<T, N> apply(MININN_INOUT(Activation) activation, MININN_IN(Values<T, N>) z) {
  Values<T, N> result;
  MININN_EACH(i, Tiling<N>::TILES * kStrips) {
    result.m_tiles[i] = applyToTile<Function, Activation, T>(activation, z.m_tiles[i]);
  }
  return result;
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
  MININN_EACH(column, Tiling<N>::TILES) {
    MININN_EACH(strip, kStrips) Panel<half>::store<kByRows>(stripLine(strip), 0, values.m_tiles[column * kStrips + strip]);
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
