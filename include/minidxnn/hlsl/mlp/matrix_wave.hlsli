// The matrix path of wave-scope dx::linalg, for compute shaders in which the whole group makes each call together.
//
// A wave's samples are the rows of one matrix, so a layer is a matrix product, and so is its weight gradient: the wave
// adds to each weight once, not once for each sample. Operands are fp16 and sums fp32. A network in fp32 takes the
// plain path.
//
// Everything passes through groupshared memory, a tile at a time. Weights do too: LinAlg loads from a buffer only at
// multiples of 128 bytes, where few tiles start, and a tile at a matrix's edge must be filled up with zeros.

namespace impl {

static const int kLanes = MINIDXNN_WAVE_SIZE;
static const int kTile = MINIDXNN_WAVE_TILE_SIZE;

// A panel holds kTile values of each lane, indexed [lane][value]. It is a multiple of 128 bytes, as LinAlg requires.
static const int kPanel = kLanes * kTile;
// A wider layer is taken this many columns at a time, which keeps a wave of 32 to 7 KB.
static const int kSharedColumns = 64;

struct WaveLimits {
  MININN_REQUIRE(kTile == 8 || kTile == 16 || kTile == 32, "mlp.hlsl: MINIDXNN_WAVE_TILE_SIZE must be 8, 16 or 32");
  MININN_REQUIRE(kLanes % kTile == 0 && kLanes <= kMaxColumns,
                 "mlp.hlsl: MINIDXNN_WAVE_SIZE must be a multiple of the tile size, and at most 128");
};

// Each wave has its own part of each array.
MININN_GROUPSHARED half g_columns[MINIDXNN_WAVES_PER_GROUP * kLanes * kSharedColumns];  // Panels of a layer's input.
MININN_GROUPSHARED half g_operand[MINIDXNN_WAVES_PER_GROUP * kPanel];  // A tile of weights, or a panel of deltas.
MININN_GROUPSHARED float g_results[MINIDXNN_WAVES_PER_GROUP * kPanel];

inline uint panelStart() { return GetGroupWaveIndex() * kPanel; }
inline uint columnsStart(int panel) { return GetGroupWaveIndex() * kLanes * kSharedColumns + panel * kPanel; }

template <ComponentEnum TYPE, int M, int N, dx::linalg::MatrixUseEnum USE>
using WaveMatrix = dx::linalg::Matrix<TYPE, M, N, USE, dx::linalg::MatrixScope::Wave>;

// A matrix in tiles. A tile is indexed [line][position], as the matrix is in its buffer.
template <MININN_MATRIX_PARAMETERS>
struct Tiles {
  MININN_REQUIRE(IsLinear<LAYOUT>::VALUE, "mlp.hlsl: the wave path needs a row- or column-major layout");

  static const bool BY_ROWS = LAYOUT == dx::linalg::MatrixLayout::RowMajor;
  static const uint LINES = MININN_PICK(BY_ROWS, ROWS, COLUMNS);
  static const uint LINE_BYTES = MININN_PICK(BY_ROWS, COLUMNS, ROWS) * TypeTraits<T>::SIZE;

  // Finds element `index` of a tile in the matrix. Returns false if it lies outside.
  static bool locate(int rowTile, int columnTile, uint index, MININN_OUT(uint) offset) {
    const uint lineIndex = (BY_ROWS ? rowTile : columnTile) * kTile + index / kTile;
    const uint byteInLine = ((BY_ROWS ? columnTile : rowTile) * kTile + index % kTile) * TypeTraits<T>::SIZE;
    offset = lineIndex * STRIDE + byteInLine;
    return lineIndex < LINES && byteInLine < LINE_BYTES;
  }

  // Copies a tile of halves to g_operand, 16 bytes at a time.
  static void share(MININN_MATRIX weights, int rowTile, int columnTile) {
    MININN_LOOP for (uint index = 8 * WaveGetLaneIndex(); index < (uint)(kTile * kTile); index += 8 * kLanes) {
      LongVector<half, 8> values = zero<half, 8>();
      uint offset;
      if (locate(rowTile, columnTile, index, offset)) values = loadPadded<half, 8>(weights.buffer, weights.offset + offset);
      MININN_EACH(i, 8) g_operand[panelStart() + index + i] = values.m_elements[i];
    }
  }

  // Adds the tile in g_results to the matrix, a word at a time.
  static void add(MININN_MATRIX sums, int rowTile, int columnTile) {
    const int PER_WORD = TypeTraits<T>::PER_WORD;
    MININN_LOOP for (uint index = PER_WORD * WaveGetLaneIndex(); index < (uint)(kTile * kTile);
                     index += PER_WORD * kLanes) {
      uint word = 0;
      MININN_EACH(i, PER_WORD) word |= TypeTraits<T>::toWord((T)g_results[panelStart() + index + i], i);
      uint offset;
      if (locate(rowTile, columnTile, index, offset)) atomicAddWord<T>(sums.buffer, sums.offset + offset, word);
    }
  }
};

// The values, and zeros up to a whole number of tiles.
template <typename T, int N>
LongVector<T, MININN_ALIGN(N, kTile)> inWholeTiles(MININN_IN(LongVector<T, N>) values) {
  LongVector<T, MININN_ALIGN(N, kTile)> result = zero<T, MININN_ALIGN(N, kTile)>();
  setSlice(result, 0, values);
  return result;
}

// Copies up to kSharedColumns of each lane's values, from `first` on, to g_columns. Returns how many panels that is.
template <int N>
int shareColumns(MININN_IN(LongVector<half, N>) values, int first) {
  const int count = min(N - first, kSharedColumns);
  const uint start = columnsStart(0) + WaveGetLaneIndex() * kTile;
  MININN_EACH(i, count) g_columns[start + i / kTile * kPanel + i % kTile] = values.m_elements[first + i];
  return count / kTile;
}

// Every function leaves the arrays free to be written: a barrier follows its last read of g_columns and g_operand, and
// precedes its first write to g_results.
template <typename Operand>
struct WaveProducts : PlainPath {};

template <>
struct WaveProducts<half> {
  static const ComponentEnum F16 = dx::linalg::ComponentType::F16;
  static const ComponentEnum F32 = dx::linalg::ComponentType::F32;
  static const LayoutEnum ROW_MAJOR = dx::linalg::MatrixLayout::RowMajor;
  static const LayoutEnum COLUMN_MAJOR = dx::linalg::MatrixLayout::ColMajor;

  // [sample][row] += [sample][column] times [column][row].
  template <bool ADD, MININN_MATRIX_PARAMETERS, typename X, typename Sum>
  static LongVector<Sum, ROWS> multiply(MININN_MATRIX weights, MININN_IN(LongVector<X, COLUMNS>) x,
                                        MININN_IN(LongVector<Sum, ROWS>) addend) {
    using Inputs = WaveMatrix<F16, kLanes, kTile, dx::linalg::MatrixUse::A>;
    using Weights = WaveMatrix<F16, kTile, kTile, dx::linalg::MatrixUse::B>;
    using Products = WaveMatrix<F32, kLanes, kTile, dx::linalg::MatrixUse::Accumulator>;
    LongVector<half, MININN_ALIGN(COLUMNS, kTile)> columns = inWholeTiles(convert<half>(x));
    LongVector<float, MININN_ALIGN(ROWS, kTile)> sums = inWholeTiles(convert<float>(addend));

    MININN_UNROLL for (int first = 0; first < COLUMNS; first += kSharedColumns) {
      const int panels = shareColumns(columns, first);
      MININN_EACH(rowTile, (ROWS + kTile - 1) / kTile) {
        Products products = Products::Splat(0.0f);
        MININN_LOOP for (int panel = 0; panel < panels; ++panel) {
          Tiles<Buffer, T, LAYOUT, ROWS, COLUMNS, STRIDE>::share(weights, rowTile, first / kTile + panel);
          GroupMemoryBarrierWithGroupSync();
          products.MultiplyAccumulate(Inputs::Load(g_columns, columnsStart(panel), kTile, ROW_MAJOR),
                                      Weights::Load(g_operand, panelStart(), kTile, TransposeResolver<LAYOUT>::VALUE));
          GroupMemoryBarrierWithGroupSync();
        }
        products.Store(g_results, panelStart(), kTile, ROW_MAJOR);
        GroupMemoryBarrierWithGroupSync();
        const uint mine = panelStart() + WaveGetLaneIndex() * kTile;
        MININN_EACH(i, kTile) sums.m_elements[rowTile * kTile + i] += g_results[mine + i];
      }
    }
    return convert<Sum>(slice<ROWS>(sums, 0));
  }

  // [row][column] += [row][sample] times [sample][column].
  template <MININN_MATRIX_PARAMETERS>
  static void addOuterProduct(MININN_MATRIX sums, MININN_IN(LongVector<half, ROWS>) left,
                              MININN_IN(LongVector<half, COLUMNS>) right) {
    using Lefts = WaveMatrix<F16, kTile, kLanes, dx::linalg::MatrixUse::A>;
    using Rights = WaveMatrix<F16, kLanes, kTile, dx::linalg::MatrixUse::B>;
    using Products = WaveMatrix<F32, kTile, kTile, dx::linalg::MatrixUse::Accumulator>;
    LongVector<half, MININN_ALIGN(ROWS, kTile)> rows = inWholeTiles(left);
    LongVector<half, MININN_ALIGN(COLUMNS, kTile)> columns = inWholeTiles(right);

    MININN_UNROLL for (int first = 0; first < COLUMNS; first += kSharedColumns) {
      const int panels = shareColumns(columns, first);
      MININN_EACH(rowTile, (ROWS + kTile - 1) / kTile) {
        const uint mine = panelStart() + WaveGetLaneIndex() * kTile;
        MININN_EACH(i, kTile) g_operand[mine + i] = rows.m_elements[rowTile * kTile + i];
        MININN_LOOP for (int panel = 0; panel < panels; ++panel) {
          GroupMemoryBarrierWithGroupSync();
          Products products = dx::linalg::Multiply<F32>(Lefts::Load(g_operand, panelStart(), kTile, COLUMN_MAJOR),
                                                        Rights::Load(g_columns, columnsStart(panel), kTile, ROW_MAJOR));
          products.Store(g_results, panelStart(), kTile, LAYOUT);
          GroupMemoryBarrierWithGroupSync();
          Tiles<Buffer, T, LAYOUT, ROWS, COLUMNS, STRIDE>::add(sums, rowTile, first / kTile + panel);
        }
      }
    }
  }
};

struct Path {
  template <bool ADD, MININN_MATRIX_PARAMETERS, typename X, typename Sum>
  static LongVector<Sum, ROWS> multiply(MININN_MATRIX weights, MININN_IN(LongVector<X, COLUMNS>) x,
                                        MININN_IN(LongVector<Sum, ROWS>) addend) {
    return WaveProducts<T>::template multiply<ADD>(weights, x, addend);
  }

  template <MININN_MATRIX_PARAMETERS, typename X>
  static void addOuterProduct(MININN_MATRIX sums, MININN_IN(LongVector<X, ROWS>) left,
                              MININN_IN(LongVector<X, COLUMNS>) right) {
    WaveProducts<X>::addOuterProduct(sums, left, right);
  }

  // Sums over the wave, whose lanes then share out the words.
  template <uint ALIGNMENT, typename T, int N>
  static void addVector(RWByteAddressBuffer buffer, uint offset, LongVector<T, N> values) {
    const int WORDS = WordCount<T, N>::VALUE;
    sumOverWave(values);
    LongVector<uint, WORDS> words = wordsOf(values);
    MININN_LOOP for (uint i = WaveGetLaneIndex(); i < (uint)WORDS; i += kLanes) {
      atomicAddWord<T>(buffer, offset + 4 * i, words.m_elements[i]);
    }
  }
};

}  // namespace impl
