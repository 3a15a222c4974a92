// The products of tiled_network.hlsl with wave matrices. Waves take the tiles of a result in turn.
//
// Sums are fp32, and go through groupshared memory to threads that know where each belongs. So nothing is asked of a
// driver but to load, multiply and store. The weights stay in their buffer, as 32 KB have no room for them.

#ifdef __spirv__
StructuredBuffer<uint4> g_weights : register(t2);

// OpCooperativeMatrixLoadKHR.
template <typename Matrix>
[[vk::ext_instruction(4457)]] Matrix loadFromBuffer([[vk::ext_reference]] uint4 first, uint layout, uint stride);
#else
READ_BUFFER(g_weights, 2);
#endif

static const int kTileSide = MINIDXNN_WAVE_TILE_SIZE;
static const int kBatch = TILED_BATCH(kTileSide);
static const int kNetworkWaves = TILED_WAVES(kTileSide);
static const int kNetworkThreads = kNetworkWaves * MINIDXNN_WAVE_SIZE;
// Only the widest tile pads the outputs.
static const int kRowCount = kMaxRows - (kTileSide > kPlanes ? 0 : kPlanes);

namespace mininn {
namespace impl {

using RowPlaces = SharedPlacement<half, kRowCount, kBatch>;
using StagedPlaces = SharedPlacement<float, kNetworkWaves * kTile, kTile>;
MININN_SHARED_ARRAY(half, g_rows, RowPlaces::SIZE);
MININN_SHARED_ARRAY(float, g_staged, StagedPlaces::SIZE);

struct TiledRows {
  static float4 get(int row, int texel) {
    const uint start = RowPlaces::at(row, texel);
    return (float4)MININN_GET_FOUR(half, g_rows, start);
  }

  static void set(int row, int texel, half4 four) {
    const uint start = RowPlaces::at(row, texel);
    MININN_SET_FOUR(g_rows, start, four);
  }

  template <TileUse USE, LayoutEnum LAYOUT>
  static Tile<half, USE> load(int row, int texel) {
    Tile<half, USE> tile;
    MININN_LOAD_TILE(half, tile, g_rows, RowPlaces::at(row, texel), RowPlaces::STRIDE, LAYOUT);
    return tile;
  }

  // `first` counts halves.
  static Tile<half, kLeft> weights(uint first) {
    Tile<half, kLeft> tile;
#ifdef __spirv__
    MININN_EACH(piece, spirv::Piece<kLeft>::COUNT) {
      tile.m_pieces[piece] = loadFromBuffer<spirv::CooperativeMatrix<half, kLeft> >(
          g_weights[(first + spirv::Piece<kLeft>::start(piece, kTile, 0)) / 8], 0, kTile / 8);
    }
#else
    tile.m_matrix = tile.m_matrix.Load(g_weights, 2 * first, 2 * kTile, dx::linalg::MatrixLayout::RowMajor);
#endif
    return tile;
  }

  template <TileUse USE>
  static void stage(Tile<float, USE> tile) {
    MININN_STORE_TILE(tile, g_staged, StagedPlaces::at(waveIndex() * kTile, 0), StagedPlaces::STRIDE,
                      dx::linalg::MatrixLayout::RowMajor);
  }

  // Four of a row of the tile that this wave has staged.
  static float4 staged(int row, int column) {
    const uint start = StagedPlaces::at(waveIndex() * kTile + row, column);
    return MININN_GET_FOUR(float, g_staged, start);
  }

  // Stages the tile of a product's result that starts there.
  static void multiply(Product product, int row, int texel) {
    Tile<float, kSums> sums;
    sums.fill(0.0f);
    MININN_LOOP for (int k = 0; k < product.depth; k += kTile) {
      addProduct<float>(sums, weights(product.firstWeight + row * product.depth + k * kTile),
                        load<kRight, dx::linalg::MatrixLayout::RowMajor>(product.firstSource + k, texel));
    }
    stage<kSums>(sums);
  }

  // Likewise of its weights' gradients.
  static void differentiate(Product product, int row, int column) {
    Tile<float, kSums> sums;
    sums.fill(0.0f);
    MININN_LOOP for (int texel = 0; texel < kBatch; texel += kTile) {
      addProduct<float>(sums, load<kLeft, dx::linalg::MatrixLayout::RowMajor>(product.firstRow + row, texel),
                        load<kRight, dx::linalg::MatrixLayout::ColMajor>(product.firstSource + column, texel));
    }
    stage<kSums>(sums);
  }
};

}  // namespace impl
}  // namespace mininn

using mininn::impl::TiledRows;

float4 loadRow(int row, int texel) { return TiledRows::get(row, texel); }

void storeRow(int row, int texel, float4 four) {
  half4 halves;
  UNROLL for (int i = 0; i < 4; ++i) halves[i] = (half)nearestHalf(four[i]);
  TiledRows::set(row, texel, halves);
}

// In both, every wave takes as many turns, because on Direct3D 12 a wave's barrier is the group's.

void multiply(Product product, int index, Batch batch, int /*thread*/) {
  const int across = kBatch / kTileSide;
  const int tiles = product.rows / kTileSide * across;
  for (int first = 0; first < tiles; first += kNetworkWaves) {
    const int tile = first + (int)mininn::impl::waveIndex();
    const int top = tile / across * kTileSide;
    const int left = tile % across * kTileSide;
    if (tile < tiles) TiledRows::multiply(product, top, left);
    mininn::impl::waveBarrier();
    for (int at = 4 * (int)WaveGetLaneIndex(); tile < tiles && at < kTileSide * kTileSide; at += 4 * MINIDXNN_WAVE_SIZE) {
      const int row = at / kTileSide;
      const int column = at % kTileSide;
      finish(product, index, batch, top + row, left + column, TiledRows::staged(row, column));
    }
    mininn::impl::waveBarrier();
  }
}

void addGradients(Product product, int /*thread*/) {
  const int across = product.depth / kTileSide;
  const int tiles = product.rows / kTileSide * across;
  for (int first = 0; first < tiles; first += kNetworkWaves) {
    const int tile = first + (int)mininn::impl::waveIndex();
    const int top = tile / across * kTileSide;
    const int left = tile % across * kTileSide;
    if (tile < tiles) TiledRows::differentiate(product, top, left);
    mininn::impl::waveBarrier();
    // Neighbouring lanes add to neighbouring words, which a GPU's cache takes together.
    for (int at = (int)WaveGetLaneIndex(); tile < tiles && at < kTileSide * kTileSide; at += MINIDXNN_WAVE_SIZE) {
      const int row = at / kTileSide;
      const int column = at % kTileSide;
      const float4 four = TiledRows::staged(row, column & ~3);
      const float2 two = (column & 2) == 0 ? float2(four.x, four.y) : float2(four.z, four.w);
      addGradient(product, top + row, left + column, (column & 1) == 0 ? two.x : two.y);
    }
    mininn::impl::waveBarrier();
  }
}
