// A wave's square matrix, as SPV_KHR_cooperative_matrix has it. tile_dx.hlsli describes the names.

namespace spirv {

static const uint kWorkgroupScope = 2;
static const uint kSubgroupScope = 3;

template <typename T, uint USE>
using CooperativeMatrix =
    vk::SpirvOpaqueType<4456, T, vk::integral_constant<uint, kSubgroupScope>, vk::integral_constant<uint, impl::kTile>,
                        vk::integral_constant<uint, impl::kTile>, vk::integral_constant<uint, USE> >;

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

// An index that is not a constant sends the tiles to memory. A lane has its even share of a tile's elements, or more on
// a device that keeps copies.
#define MININN_FETCH_LOOP MININN_UNROLL
static const int kUnrolledPairs = kTile * kTile / kLanes / 2;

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
  // CooperativeMatrixKHR and VulkanMemoryModel.
  [[vk::ext_capability(6022)]] [[vk::ext_capability(5345)]] [[vk::ext_extension("SPV_KHR_cooperative_matrix")]]
  Matrix m_matrix;

  void fill(T value) { m_matrix = spirv::filled<Matrix>(value); }

  uint length() { return __builtin_spv_CooperativeMatrixLengthKHR<Matrix>(); }

  // Through a copy, so that an array of tiles is never pointed into, and can be taken apart.
  T get(uint index) {
    Matrix copy = m_matrix;
    return spirv::loadElement<T>(spirv::elementOf<T>(copy, index));
  }

  void set(uint index, T value) {
    Matrix copy = m_matrix;
    spirv::storeElement<T>(spirv::elementOf<T>(copy, index), value);
    m_matrix = copy;
  }

  template <typename To, TileUse TO_USE>
  Tile<To, TO_USE> cast() {
    Tile<To, TO_USE> result;
    result.m_matrix = UseChange<TO_USE, USE>::template of<To>(
        spirv::Conversion<spirv::CooperativeMatrix<To, USE>, Matrix>::of(m_matrix));
    return result;
  }
};

template <typename T>
void addProduct(inout Tile<T, kSums> sums, Tile<half, kLeft> left, Tile<half, kRight> right) {
  sums.m_matrix = spirv::matrixMulAdd(left.m_matrix, right.m_matrix, sums.m_matrix);
}

// Row-major is 0 and column-major 1, here as in dx::linalg.
#define MININN_LOAD_TILE(tile, array, start, stride, layout)                                                    \
  tile.m_matrix = spirv::loadMatrix<__decltype(tile.m_matrix)>(array[(start) / 4], (uint)(layout), (stride) / 4, \
                                                               spirv::kSharedLoad, spirv::kWorkgroupScope)
#define MININN_STORE_TILE(tile, array, start, stride, layout)                                              \
  spirv::storeMatrix(array[(start) / 4], tile.m_matrix, (uint)(layout), (stride) / 4, spirv::kSharedStore, \
                     spirv::kWorkgroupScope)

// Sixteen spare bytes after each line put a tile's lines in different banks.
template <typename T, int LINES, int WIDTH>
struct SharedPlacement {
  static const uint STRIDE = WIDTH + 16 / TypeTraits<T>::SIZE;
  static const uint SIZE = LINES * STRIDE;
  static uint at(uint line_, uint position) { return line_ * STRIDE + position; }
};

uint waveIndex() { return spirv::g_subgroupId; }

void waveBarrier() {
  spirv::controlBarrier(spirv::kSubgroupScope, spirv::kSubgroupScope, spirv::kAcquireReleaseWorkgroupMemory);
}

}  // namespace impl
