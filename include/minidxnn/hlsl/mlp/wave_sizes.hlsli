// The sizes of the wave path.

namespace impl {

static const int kLanes = MINIDXNN_WAVE_SIZE;
static const int kTile = MINIDXNN_WAVE_TILE_SIZE;
static const int kWaves = MINIDXNN_WAVES_PER_GROUP;
static const int kGroupSize = kWaves * kLanes;
// A strip is the kTile samples that are the rows of one tile.
static const int kStrips = kLanes / kTile;
// A matrix passes through groupshared memory this many rows and columns at a time.
static const int kBlock = 64;

struct WaveLimits {
  MININN_REQUIRE(kTile == 8 || kTile == 16 || kTile == 32, "mlp.hlsl: MINIDXNN_WAVE_TILE_SIZE must be 8, 16 or 32");
  MININN_REQUIRE(kLanes % kTile == 0 && kLanes <= 128,
                 "mlp.hlsl: MINIDXNN_WAVE_SIZE must be a multiple of the tile size, and at most 128");
};

// The type in which a tile of sums holds a T.
template <typename T>
struct Held {
#if MINIDXNN_WAVE_FLOAT_SUMS_ONLY
  using Type = float;
#else
  using Type = T;
#endif
};

// How N rows or columns fall into tiles and blocks.
template <int N>
struct Tiling {
  static const int TILES = (N + kTile - 1) / kTile;
  static const int BLOCKS = (N + kBlock - 1) / kBlock;
  static const int TILES_PER_BLOCK = MININN_PICK(N < kBlock, TILES, kBlock / kTile);
  static const bool WHOLE = BLOCKS * TILES_PER_BLOCK == TILES;

  // Whether a block has that tile: the last may be short.
  static bool has(int block, int tile) { return block * (kBlock / kTile) + tile < TILES; }
  // Its number among all the tiles. DXC refuses an index out of bounds even where `has` keeps it from being used.
  static int index(int block, int tile) {
    const int number = block * (kBlock / kTile) + tile;
    return WHOLE || has(block, tile) ? number : 0;
  }
};

}  // namespace impl
