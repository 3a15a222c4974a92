// The products of tiled_network.hlsl with wave matrices. A wave takes a run of tiles side by side, which share their
// loads of the left operand.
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
static const uint kFoursAcross = kTileSide / 4;
static const uint kFoursInTile = kTileSide * kFoursAcross;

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

  // The fours of the tile that this wave has staged count row by row.
  static float4 staged(uint four) {
    const uint start = StagedPlaces::at(waveIndex() * kTile + four / kFoursAcross, four % kFoursAcross * 4);
    return MININN_GET_FOUR(float, g_staged, start);
  }

  // In both, every wave takes as many turns, because on Direct3D 12 a wave's barrier is the group's. One that has no
  // run repeats the last, and keeps nothing.

  template <int RUN>
  static void multiply(Product product, int index, Batch batch) {
    const uint across = kBatch / (RUN * kTile);
    const uint runs = (uint)product.rows / kTile * across;
    MININN_LOOP for (uint first = 0; first < runs; first += kNetworkWaves) {
      const uint run = min(first + waveIndex(), runs - 1);
      const uint top = run / across * kTile;
      const uint left = run % across * RUN * kTile;
      Tile<float, kSums> sums[RUN];
      MININN_EACH(i, RUN) sums[i].fill(0.0f);
      MININN_LOOP for (int k = 0; k < product.depth; k += kTile) {
        const Tile<half, kLeft> factors = weights(product.firstWeight + top * product.depth + k * kTile);
        MININN_EACH(i, RUN) {
          const int source = product.firstSource + k;
          const int texel = left + i * kTile;
          addProduct<float>(sums[i], factors, load<kRight, dx::linalg::MatrixLayout::RowMajor>(source, texel));
        }
      }
      MININN_EACH(i, RUN) {
        stage<kSums>(sums[i]);
        waveBarrier();
        if (first + waveIndex() < runs) finishStaged(product, index, batch, top, left + i * kTile);
        waveBarrier();
      }
    }
  }

  static void differentiate(Product product) {
    const uint across = ((uint)product.depth / kTile + 1) / 2;
    const uint runs = (uint)product.rows / kTile * across;
    MININN_LOOP for (uint first = 0; first < runs; first += kNetworkWaves) {
      const uint run = min(first + waveIndex(), runs - 1);
      const uint top = run / across * kTile;
      const int left = (int)(run % across) * 2 * kTile;
      Tile<float, kSums> sums[2];
      MININN_EACH(i, 2) sums[i].fill(0.0f);
      MININN_LOOP for (int texel = 0; texel < kBatch; texel += kTile) {
        const Tile<half, kLeft> gradients =
            load<kLeft, dx::linalg::MatrixLayout::RowMajor>(product.firstRow + top, texel);
        MININN_EACH(i, 2) {
          const int source = product.firstSource + min(left + i * kTile, product.depth - kTile);
          addProduct<float>(sums[i], gradients, load<kRight, dx::linalg::MatrixLayout::ColMajor>(source, texel));
        }
      }
      MININN_EACH(i, 2) {
        stage<kSums>(sums[i]);
        waveBarrier();
        if (first + waveIndex() < runs && left + i * kTile < product.depth) addStaged(product, top, left + i * kTile);
        waveBarrier();
      }
    }
  }

  static void finishStaged(Product product, int index, Batch batch, uint top, uint left) {
    for (uint first = 0; first < kFoursInTile; first += kLanes) {
      const uint four = first + WaveGetLaneIndex();
      if (kLanes <= kFoursInTile || four < kFoursInTile) {
        finish(product, index, batch, top + four / kFoursAcross, left + four % kFoursAcross * 4, staged(four));
      }
    }
  }

  static void addStaged(Product product, uint top, uint left) {
    const uint start = gradientIndex(product, top, left, kTile);
    for (uint four = WaveGetLaneIndex(); four < kFoursInTile; four += kLanes) {
      const float4 gradients = staged(four);
      UNROLL for (int i = 0; i < 4; ++i) addGradient(start + i * kFoursInTile + four, gradients[i]);
    }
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

void storeHalves(int row, int texel, uint2 words) {
  TiledRows::set(row, texel, asfloat16(uint16_t4(words.x, words.x >> 16, words.y, words.y >> 16)));
}

template <int RUN>
void multiply(Product product, int index, Batch batch, int /*thread*/) {
  TiledRows::multiply<MININN_PICK(kBatch == kTileSide, 1, RUN)>(product, index, batch);
}

void addGradients(Product product, int /*thread*/) { TiledRows::differentiate(product); }
