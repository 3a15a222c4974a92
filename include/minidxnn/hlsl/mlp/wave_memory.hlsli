// The wave path's groupshared memory. Each array is a grid of lines, read and written by the tile or by four elements.
//
// Between the library's functions every grid is free to be written, except that a group barrier must come before the
// first write to Weights, Biases or Factors, and a wave writes only its own lines of the others. Factors may lie over
// every other grid of halves, so a group barrier must follow its last read too.

namespace impl {

static const LayoutEnum kByRows = dx::linalg::MatrixLayout::RowMajor;
static const LayoutEnum kByColumns = dx::linalg::MatrixLayout::ColMajor;

// The grid starts at element FIRST of `array`.
// NOLINTBEGIN(bugprone-macro-parentheses): `name` and `array` are names.
#define MININN_SHARED_GRID(name, T, Shape, array, FIRST)                                             \
  template <>                                                                                        \
  struct name<T> {                                                                                   \
    static vector<T, 4> getFour(uint line_, uint position) {                                         \
      const uint start = (FIRST) / kSharedUnit + Shape::at(line_, position);                                         \
      return MININN_GET_FOUR(T, array, start);                                                       \
    }                                                                                                \
    static void setFour(uint line_, uint position, vector<T, 4> four) {                              \
      const uint start = (FIRST) / kSharedUnit + Shape::at(line_, position);                                         \
      MININN_SET_FOUR(array, start, four);                                                           \
    }                                                                                                \
    /* Row-major, a line is a row of the tile. */                                                    \
    template <TileUse USE, LayoutEnum LAYOUT>                                                        \
    static Tile<T, USE> load(uint line_, uint position) {                                            \
      Tile<T, USE> tile;                                                                             \
      MININN_LOAD_TILE(T, tile, array, (FIRST) / kSharedUnit + Shape::at(line_, position), Shape::STRIDE, LAYOUT);   \
      return tile;                                                                                   \
    }                                                                                                \
    template <LayoutEnum LAYOUT, TileUse USE>                                                        \
    static void store(uint line_, uint position, MININN_IN(Tile<T, USE>) tile) {                     \
      MININN_STORE_TILE(tile, array, (FIRST) / kSharedUnit + Shape::at(line_, position), Shape::STRIDE, LAYOUT);     \
    }                                                                                                \
  }
// NOLINTEND(bugprone-macro-parentheses)

// A block of weights.
template <typename T>
struct Weights;
using WeightsShape = SharedPlacement<half, kBlock, kBlock>;

// A block's biases, which load as a tile with the same in every row.
template <typename T>
struct Biases;
using HalfBiasesShape = RepeatedLine<half>;
using FloatBiasesShape = RepeatedLine<float>;

// A line for each thread, a tile wide: the way between lanes and tiles.
template <typename T>
struct Panel;
using HalfPanelShape = SharedPlacement<half, kGroupSize, kTile>;
using FloatPanelShape = SharedPlacement<float, kGroupSize, kTile>;

// A line for each thread, a block wide: one factor of a gradient.
template <typename T>
struct Factors;
using FactorsShape = SharedPlacement<half, kGroupSize, kBlock>;

// A tile of a gradient for each wave.
template <typename T>
struct Terms;
using TermsShape = SharedPlacement<float, kWaves * kTile, kTile>;

// Groupshared memory bounds how many groups share a multiprocessor, and so hide each other's barriers. With tiles of 16
// and fp16 sums, a group of 128 keeps within 24 KB: two fit in 48 KB.
MININN_SHARED_ARRAY(half, g_halves, MININN_MAX(WeightsShape::SIZE, FactorsShape::SIZE));
MININN_SHARED_ARRAY(float, g_floatBiases, FloatBiasesShape::SIZE);
MININN_SHARED_ARRAY(float, g_floatPanel, FloatPanelShape::SIZE);
MININN_SHARED_GRID(Weights, half, WeightsShape, g_halves, 0);
MININN_SHARED_GRID(Factors, half, FactorsShape, g_halves, 0);
MININN_SHARED_GRID(Biases, float, FloatBiasesShape, g_floatBiases, 0);
MININN_SHARED_GRID(Panel, float, FloatPanelShape, g_floatPanel, 0);

// In a large group the factors' array has room for these beside the weights.
#define MININN_LARGE_GROUP (MINIDXNN_WAVE_SIZE * MINIDXNN_WAVES_PER_GROUP >= 128 && MINIDXNN_WAVE_TILE_SIZE <= 16)
#if MININN_LARGE_GROUP
MININN_SHARED_GRID(Biases, half, HalfBiasesShape, g_halves, WeightsShape::SIZE);
MININN_SHARED_GRID(Panel, half, HalfPanelShape, g_halves, WeightsShape::SIZE + HalfBiasesShape::SIZE);
#else
MININN_SHARED_ARRAY(half, g_halfBiases, HalfBiasesShape::SIZE);
MININN_SHARED_ARRAY(half, g_halfPanel, HalfPanelShape::SIZE);
MININN_SHARED_GRID(Biases, half, HalfBiasesShape, g_halfBiases, 0);
MININN_SHARED_GRID(Panel, half, HalfPanelShape, g_halfPanel, 0);
#endif

// The terms lie in the wave's lines of the panel of floats, unless that would take such a group past its 24 KB.
#if MININN_LARGE_GROUP && defined(__spirv__) && !MINIDXNN_WAVE_FLOAT_SUMS_ONLY
MININN_SHARED_ARRAY(float, g_terms, TermsShape::SIZE);
MININN_SHARED_GRID(Terms, float, TermsShape, g_terms, 0);
inline uint termsLine() { return waveIndex() * kTile; }
#else
MININN_SHARED_GRID(Terms, float, FloatPanelShape, g_floatPanel, 0);
inline uint termsLine() { return waveIndex() * kLanes; }
#endif

#undef MININN_LARGE_GROUP
#undef MININN_SHARED_GRID

// The thread's place in its group, and that of the first lane of one of its wave's strips. The remainder only tells the
// compiler the range.
inline uint threadLine() { return (waveIndex() * kLanes + WaveGetLaneIndex()) % kGroupSize; }
inline uint stripLine(int strip) { return waveIndex() * kLanes + strip * kTile; }

}  // namespace impl
