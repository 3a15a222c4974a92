// The wave path's groupshared memory. Each array is a grid of lines, read and written by the tile or by four elements.
//
// Between the library's functions every array is free to be written, except that a group barrier must come before the
// first write to Operands or Biases, and a wave writes only its own lanes' lines of a Panel.

namespace impl {

static const LayoutEnum kByRows = dx::linalg::MatrixLayout::RowMajor;
static const LayoutEnum kByColumns = dx::linalg::MatrixLayout::ColMajor;

// NOLINTBEGIN(bugprone-macro-parentheses): `name` and `array` are names.
#define MININN_SHARED_GRID(name, array, T, LINES, WIDTH)                                                      \
  MININN_SHARED_ARRAY(T, array, (SharedPlacement<T, LINES, WIDTH>::SIZE));                                    \
  template <>                                                                                                 \
  struct name<T> {                                                                                            \
    using Placement = SharedPlacement<T, LINES, WIDTH>;                                                       \
    static vector<T, 4> getFour(uint line_, uint position) {                                                  \
      const uint start = Placement::at(line_, position);                                                      \
      return MININN_GET_FOUR(T, array, start);                                                                \
    }                                                                                                         \
    static void setFour(uint line_, uint position, vector<T, 4> four) {                                       \
      const uint start = Placement::at(line_, position);                                                      \
      MININN_SET_FOUR(array, start, four);                                                                    \
    }                                                                                                         \
    /* Row-major, a line is a row of the tile. */                                                             \
    template <TileUse USE, LayoutEnum LAYOUT>                                                                 \
    static Tile<T, USE> load(uint line_, uint position) {                                                     \
      Tile<T, USE> tile;                                                                                      \
      MININN_LOAD_TILE(T, tile, array, Placement::at(line_, position), Placement::STRIDE, LAYOUT);            \
      return tile;                                                                                            \
    }                                                                                                         \
    template <LayoutEnum LAYOUT, TileUse USE>                                                                 \
    static void store(uint line_, uint position, MININN_IN(Tile<T, USE>) tile) {                              \
      MININN_STORE_TILE(tile, array, Placement::at(line_, position), Placement::STRIDE, LAYOUT);              \
    }                                                                                                         \
  }
// NOLINTEND(bugprone-macro-parentheses)

// A block of weights; or, for their gradient, a block of each of the group's samples.
template <typename T>
struct Operands;
MININN_SHARED_GRID(Operands, g_operands, half, MININN_MAX(kBlock, kGroupSize), kBlock);

// A block's biases, in every line, so that they load as a tile.
template <typename T>
struct Biases;
MININN_SHARED_GRID(Biases, g_halfBiases, half, kTile, kBlock);
MININN_SHARED_GRID(Biases, g_floatBiases, float, kTile, kBlock);

// A line for each thread, a tile wide: the way between lanes and tiles.
template <typename T>
struct Panel;
MININN_SHARED_GRID(Panel, g_halfPanel, half, kGroupSize, kTile);
MININN_SHARED_GRID(Panel, g_floatPanel, float, kGroupSize, kTile);

#undef MININN_SHARED_GRID

// The thread's place in its group, and that of the first lane of one of its wave's strips. The remainder only tells the
// compiler the range.
inline uint threadLine() { return (waveIndex() * kLanes + WaveGetLaneIndex()) % kGroupSize; }
inline uint stripLine(int strip) { return waveIndex() * kLanes + strip * kTile; }

}  // namespace impl
