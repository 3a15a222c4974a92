// A wave's square matrix, as dx::linalg has it. tile_spirv.hlsli has the same names.
//
// No tile may be left in memory: DXC's 1.10.2605 previews refuse their own output then.

namespace impl {

using TileUse = dx::linalg::MatrixUseEnum;
static const TileUse kLeft = dx::linalg::MatrixUse::A;
static const TileUse kRight = dx::linalg::MatrixUse::B;
static const TileUse kSums = dx::linalg::MatrixUse::Accumulator;

// Whether `cast` may change a tile's use.
#define MININN_TILES_CHANGE_USE (!MINIDXNN_WAVE_FLOAT_SUMS_ONLY)
#define MININN_TILES_MAY_LIE_ALIKE 0

// A loop over an array of tiles. DXC is sure to take the array out of memory only if it has a real loop to unroll.
#define MININN_EACH_TILE(i, count, ...) MININN_EACH(i, count) __VA_ARGS__

// The loop that visits a lane's elements is left for the driver to unroll: DXC takes minutes.
static const int kUnrolledPairs = 0;

template <typename T, TileUse USE>
struct Tile {
  using Matrix = dx::linalg::Matrix<TypeTraits<T>::COMPONENT_TYPE, kTile, kTile, USE, dx::linalg::MatrixScope::Wave>;
  Matrix m_matrix;

  void fill(T value) { m_matrix = Matrix::Splat(value); }

  // This lane's elements. Tiles of one type deal theirs out alike.
  uint length() MININN_CONST { return m_matrix.Length(); }
  T get(uint index) MININN_CONST { return m_matrix.Get(index); }
  void set(uint index, T value) { m_matrix.Set(index, value); }

  // Element by element.
  void multiply(MININN_IN(Tile) other) {
    MININN_LOOP for (uint i = 0; i < length(); ++i) set(i, get(i) * other.get(i));
  }
  void add(MININN_IN(Tile) other) {
    MININN_LOOP for (uint i = 0; i < length(); ++i) set(i, get(i) + other.get(i));
  }

  template <typename To, TileUse TO_USE>
  Tile<To, TO_USE> cast() MININN_CONST {
    Tile<To, TO_USE> result;
    result.m_matrix = m_matrix.template Cast<TypeTraits<To>::COMPONENT_TYPE, TO_USE>();
    return result;
  }
};

template <typename T>
void addProduct(MININN_INOUT(Tile<T, kSums>) sums, MININN_IN(Tile<half, kLeft>) left,
                MININN_IN(Tile<half, kRight>) right) {
  // In a copy, because a tile that many calls write would stay in memory.
  typename Tile<T, kSums>::Matrix copy = sums.m_matrix;
  copy.MultiplyAccumulate(left.m_matrix, right.m_matrix);
  sums.m_matrix = copy;
}

// `array` is groupshared. It holds scalars, as DXC's 1.10.2605 previews load no matrix from vectors. `size` and `stride`
// count elements.
static const uint kSharedUnit = 1;  // The elements in an item of the array, which places in it count.
// NOLINTBEGIN(bugprone-macro-parentheses): `tile` and `array` are names.
#define MININN_SHARED_ARRAY(T, array, size) MININN_GROUPSHARED T array[size]
#define MININN_GET_FOUR(T, array, start) vector<T, 4>(array[start], array[start + 1], array[start + 2], array[start + 3])
#define MININN_SET_FOUR(array, start, four) \
  array[start] = four[0];                   \
  array[start + 1] = four[1];               \
  array[start + 2] = four[2];               \
  array[start + 3] = four[3]
#define MININN_LOAD_TILE(T, tile, array, start, stride, layout) \
  tile.m_matrix = tile.m_matrix.Load(array, start, stride, layout)
#define MININN_STORE_TILE(tile, array, start, stride, layout) tile.m_matrix.Store(array, start, stride, layout)
// NOLINTEND(bugprone-macro-parentheses)

// Where the elements of LINES x WIDTH lie in such an array. A tile must start at a multiple of 128 bytes, so each
// column of tiles is kept apart.
template <typename T, int LINES, int WIDTH>
struct SharedPlacement {
  static const uint STRIDE = kTile;
  static const uint SIZE = LINES * WIDTH;
  static uint at(uint line_, uint position) { return (position / kTile * LINES + line_) * kTile + position % kTile; }
};

// A line, a block wide, that is every row of a tile. LinAlg takes no stride of 0.
static const int kBiasLines = kTile;
template <typename T>
using RepeatedLine = SharedPlacement<T, kTile, kBlock>;

inline uint waveIndex() { return GetGroupWaveIndex(); }

// Orders the wave's accesses to groupshared memory. Shader Model 6.10 has no barrier smaller than the group's.
inline void waveBarrier() { GroupMemoryBarrierWithGroupSync(); }

}  // namespace impl
