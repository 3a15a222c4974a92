// A wave's square matrix, in as many pieces as the device's shape of SPV_KHR_cooperative_matrix makes it.
// tile_dx.hlsli describes the names.

namespace spirv {

static const uint kWorkgroupScope = 2;
static const uint kSubgroupScope = 3;

// The shape of one of the device's matrices: M x K on the left, K x N on the right, and M x N for sums.
template <uint USE>
struct Piece {
  static const int ROWS = MININN_PICK(USE == 1, MINIDXNN_WAVE_MATRIX_K, MINIDXNN_WAVE_MATRIX_M);
  static const int COLUMNS = MININN_PICK(USE == 0, MINIDXNN_WAVE_MATRIX_K, MINIDXNN_WAVE_MATRIX_N);
  static const int ACROSS = impl::kTile / COLUMNS;
  static const int COUNT = impl::kTile / ROWS * ACROSS;

  // How far into its tile a piece starts, in an array with lines `stride` apart. Row-major is layout 0.
  static uint start(int piece, uint stride, uint layout) {
    const uint row = piece / ACROSS * ROWS;
    const uint column = piece % ACROSS * COLUMNS;
    return layout == 0 ? row * stride + column : column * stride + row;
  }
};

template <typename T, uint USE>
using CooperativeMatrix = vk::SpirvOpaqueType<4456, T, vk::integral_constant<uint, kSubgroupScope>,
                                              vk::integral_constant<uint, Piece<USE>::ROWS>,
                                              vk::integral_constant<uint, Piece<USE>::COLUMNS>,
                                              vk::integral_constant<uint, USE> >;

// OpCompositeConstruct.
template <typename Matrix, typename T>
[[vk::ext_instruction(80)]] Matrix filled(T value);

// OpCooperativeMatrixLoadKHR and OpCooperativeMatrixStoreKHR. `stride` counts the array's own elements.
template <typename Matrix, typename Element>
[[vk::ext_instruction(4457)]] Matrix loadMatrix([[vk::ext_reference]] Element first, uint layout, uint stride,
                                                [[vk::ext_literal]] uint access, uint scope);
template <typename Matrix, typename Element>
[[vk::ext_instruction(4458)]] void storeMatrix([[vk::ext_reference]] Element first, Matrix matrix_, uint layout,
                                               uint stride, [[vk::ext_literal]] uint access, uint scope);
// NonPrivatePointer, with MakePointerVisible or MakePointerAvailable.
static const uint kSharedLoad = 0x30;
static const uint kSharedStore = 0x28;

// OpCooperativeMatrixMulAddKHR.
template <typename Left, typename Right, typename Sums>
[[vk::ext_instruction(4459)]] Sums matrixMulAdd(Left left, Right right, Sums sums);

// OpCooperativeMatrixConvertNV, with the capability CooperativeMatrixConversionsNV.
template <typename To, typename From>
[[vk::ext_instruction(5293)]] [[vk::ext_capability(5431)]] To changeUse(From from);

// OpAccessChain, OpLoad and OpStore: the one way to an element whose index is not a literal.
template <typename T>
using LocalPointer = vk::SpirvOpaqueType<32, vk::Literal<vk::integral_constant<uint, 7> >, T>;
template <typename T, typename Matrix>
[[vk::ext_instruction(65)]] LocalPointer<T> elementOf([[vk::ext_reference]] Matrix matrix_, uint index);
template <typename T>
[[vk::ext_instruction(61)]] T loadElement(LocalPointer<T> element);
template <typename T>
[[vk::ext_instruction(62)]] void storeElement(LocalPointer<T> element, T value);

// OpControlBarrier.
[[vk::ext_instruction(224)]] void controlBarrier(uint execution, uint memory, uint semantics);
static const uint kAcquireReleaseWorkgroupMemory = 0x108;

// SubgroupId.
[[vk::ext_builtin_input(40)]] static const uint g_subgroupId;

}  // namespace spirv

namespace impl {

using TileUse = uint;
static const TileUse kLeft = 0;
static const TileUse kRight = 1;
static const TileUse kSums = 2;

#if defined(MINIDXNN_USE_MATRIX_CONVERSIONS) && MINIDXNN_USE_MATRIX_CONVERSIONS
#define MININN_TILES_CHANGE_USE 1
#else
#define MININN_TILES_CHANGE_USE 0
#endif

// Without that, whether a piece of sums has at least the shape and the type of a left operand's.
#define MININN_TILES_MAY_LIE_ALIKE \
  (!MININN_TILES_CHANGE_USE && !MINIDXNN_WAVE_FLOAT_SUMS_ONLY && MINIDXNN_WAVE_MATRIX_N == MINIDXNN_WAVE_MATRIX_K)

#define MININN_EACH_TILE MININN_EACH_FEW

// A lane has its even share of a tile's elements, or more on a device that keeps copies. Only DXC will unroll a loop over
// them: left to NVIDIA's driver, the index stays variable, and inference takes twelve times as long.
static const int kEvenShare = kTile * kTile / kLanes;
static const int kUnrolledPairs = kEvenShare / 2;

// A loop over a tile's pieces, or none where there is one: DXC is as slow over a loop of one turn as over any.
#if MINIDXNN_WAVE_MATRIX_M == MINIDXNN_WAVE_TILE_SIZE && MINIDXNN_WAVE_MATRIX_N == MINIDXNN_WAVE_TILE_SIZE && \
    MINIDXNN_WAVE_MATRIX_K == MINIDXNN_WAVE_TILE_SIZE
#define MININN_EACH_PIECE(piece, count, ...) \
  {                                          \
    const int piece = 0;                     \
    __VA_ARGS__                              \
  }
#else
#define MININN_EACH_PIECE(piece, count, ...) MININN_EACH(piece, count){__VA_ARGS__}
#endif

// No instruction may convert a type to itself.
template <TileUse TO, TileUse FROM>
struct UseChange {
  template <typename T>
  static spirv::CooperativeMatrix<T, TO> of(spirv::CooperativeMatrix<T, FROM> from) {
    return spirv::changeUse<spirv::CooperativeMatrix<T, TO> >(from);
  }
};

template <TileUse USE>
struct UseChange<USE, USE> {
  template <typename T>
  static spirv::CooperativeMatrix<T, USE> of(spirv::CooperativeMatrix<T, USE> from) {
    return from;
  }
};

template <typename T, TileUse USE>
struct Tile {
  using Matrix = spirv::CooperativeMatrix<T, USE>;
  static const int PIECES = spirv::Piece<USE>::COUNT;
  // CooperativeMatrixKHR and VulkanMemoryModel.
  [[vk::ext_capability(6022)]] [[vk::ext_capability(5345)]] [[vk::ext_extension("SPV_KHR_cooperative_matrix")]]
  Matrix m_pieces[PIECES];

  void fill(T value) { MININN_EACH_PIECE(piece, PIECES, m_pieces[piece] = spirv::filled<Matrix>(value);) }

  // The pieces take turns among a lane's elements.
  uint length() { return PIECES * __builtin_spv_CooperativeMatrixLengthKHR<Matrix>(); }

  // Through a copy, so that an array of tiles is never pointed into, and can be taken apart.
  T get(uint index) {
    T value = (T)0.0f;
    MININN_EACH_PIECE(piece, PIECES, {
      Matrix copy = m_pieces[piece];
      if (PIECES == 1 || index % PIECES == piece) value = spirv::loadElement<T>(spirv::elementOf<T>(copy, index / PIECES));
    })
    return value;
  }

  void set(uint index, T value) {
    MININN_EACH_PIECE(piece, PIECES, {
      Matrix copy = m_pieces[piece];
      if (PIECES == 1 || index % PIECES == piece) spirv::storeElement<T>(spirv::elementOf<T>(copy, index / PIECES), value);
      m_pieces[piece] = copy;
    })
  }

  // Element by element.
  void multiply(Tile other) {
    MININN_EACH_PIECE(piece, PIECES, m_pieces[piece] = spirv::multiply(m_pieces[piece], other.m_pieces[piece]);)
  }
  void add(Tile other) {
    MININN_EACH_PIECE(piece, PIECES, m_pieces[piece] = spirv::add(m_pieces[piece], other.m_pieces[piece]);)
  }

  // Only square pieces change their use.
  template <typename To, TileUse TO_USE>
  Tile<To, TO_USE> cast() {
    Tile<To, TO_USE> result;
    MININN_EACH_PIECE(piece, PIECES, {
      result.m_pieces[piece] = UseChange<TO_USE, USE>::template of<To>(
          spirv::Conversion<spirv::CooperativeMatrix<To, USE>, Matrix>::of(m_pieces[piece]));
    })
    return result;
  }

  // A tile of another use, in which each lane has the same elements in the same order. A lane must have just its even
  // share of both.
  template <TileUse TO_USE>
  Tile<T, TO_USE> copiedByLanes() {
    Tile<T, TO_USE> result;
    MININN_EACH_PIECE(piece, PIECES, {
      Matrix from = m_pieces[piece];
      spirv::CooperativeMatrix<T, TO_USE> to = spirv::filled<spirv::CooperativeMatrix<T, TO_USE> >((T)0.0f);
      MININN_EACH_FEW(i, kEvenShare / PIECES, {
        spirv::storeElement<T>(spirv::elementOf<T>(to, (uint)i), spirv::loadElement<T>(spirv::elementOf<T>(from, (uint)i)));
      });
      result.m_pieces[piece] = to;
    })
    return result;
  }
};

template <typename T>
void addProduct(inout Tile<T, kSums> sums, Tile<half, kLeft> left, Tile<half, kRight> right) {
  const int ACROSS = spirv::Piece<kSums>::ACROSS;
  const int STEPS = spirv::Piece<kLeft>::ACROSS;
  MININN_EACH_PIECE(piece, spirv::Piece<kSums>::COUNT, MININN_EACH_PIECE(k, STEPS, {
    sums.m_pieces[piece] = spirv::matrixMulAdd(left.m_pieces[piece / ACROSS * STEPS + k],
                                               right.m_pieces[k * ACROSS + piece % ACROSS], sums.m_pieces[piece]);
  }))
}

static const uint kSharedUnit = 4;
#define MININN_SHARED_ARRAY(T, array, size) groupshared vector<T, 4> array[(size) / 4]
#define MININN_GET_FOUR(T, array, start) array[start]
#define MININN_SET_FOUR(array, start, four) array[start] = four

// Row-major is 0 and column-major 1, here as in dx::linalg. USE is the tile's.
#define MININN_PIECE_IN(array, first, stride, layout) \
  array[(first) + spirv::Piece<USE>::start(piece, stride, (uint)(layout)) / 4]
#define MININN_LOAD_TILE(T, tile, array, first, stride, layout)                                                \
  MININN_EACH_PIECE(piece, spirv::Piece<USE>::COUNT, {                                                         \
    tile.m_pieces[piece] = spirv::loadMatrix<spirv::CooperativeMatrix<T, USE> >(                               \
        MININN_PIECE_IN(array, first, stride, layout), (uint)(layout), (stride) / 4, spirv::kSharedLoad,       \
        spirv::kWorkgroupScope);                                                                               \
  })
#define MININN_STORE_TILE(tile, array, first, stride, layout)                                                  \
  MININN_EACH_PIECE(piece, spirv::Piece<USE>::COUNT, {                                                         \
    spirv::storeMatrix(MININN_PIECE_IN(array, first, stride, layout), tile.m_pieces[piece], (uint)(layout),    \
                       (stride) / 4, spirv::kSharedStore, spirv::kWorkgroupScope);                             \
  })

// Sixteen spare bytes after each line put a tile's lines in different banks.
template <typename T, int LINES, int WIDTH>
struct SharedPlacement {
  static const uint STRIDE = WIDTH + 16 / TypeTraits<T>::SIZE;
  static const uint SIZE = LINES * STRIDE;
  static uint at(uint line_, uint position) { return line_ * (STRIDE / 4) + position / 4; }
};

static const int kBiasLines = 1;
template <typename T>
struct RepeatedLine {
  static const uint STRIDE = 0;
  static const uint SIZE = kBlock;
  static uint at(uint, uint position) { return position / 4; }
};

uint waveIndex() { return spirv::g_subgroupId; }

void waveBarrier() {
  spirv::controlBarrier(spirv::kSubgroupScope, spirv::kSubgroupScope, spirv::kAcquireReleaseWorkgroupMemory);
}

}  // namespace impl
