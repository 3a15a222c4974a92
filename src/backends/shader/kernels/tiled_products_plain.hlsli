// The products of tiled_network.hlsl without matrix instructions. A thread takes 4 x 4 of a result, so that it does
// eight multiply-adds for each access to memory.

READ_BUFFER(g_weights, 2);

static const int kBatch = TILED_BATCH(kPlainTile);
static const int kNetworkThreads = kTiledThreads;

// Four halves each. The spare one puts a column's rows in different banks.
groupshared uint2 g_rows[kMaxRows][kBatch / 4 + 1];

float4 loadRow(int row, int texel) {
  const uint2 words = g_rows[row][texel >> 2];
  return unpackHalves(words.x, words.y);
}

void storeHalves(int row, int texel, uint2 words) { g_rows[row][texel >> 2] = words; }

void storeRow(int row, int texel, float4 four) { storeHalves(row, texel, packHalves(four)); }

template <int RUN>
void multiply(Product product, int index, Batch batch, int thread) {
  const int texel = thread % (kBatch / 4) * 4;
  for (int row = thread / (kBatch / 4) * 4; row < product.rows; row += kNetworkThreads / (kBatch / 4) * 4) {
    float4 sums[4];
    UNROLL for (int cleared = 0; cleared < 4; ++cleared) sums[cleared] = float4(0, 0, 0, 0);
    for (int k = 0; k < product.depth; k += 4) {
      float4 sources[4];
      UNROLL for (int j = 0; j < 4; ++j) sources[j] = loadRow(product.firstSource + k + j, texel);
      UNROLL for (int i = 0; i < 4; i += 2) {
        const uint4 words = g_weights.Load4(2 * (product.firstWeight + row * product.depth + 4 * (k + i)));
        const float4 upper = unpackHalves(words.x, words.y);
        const float4 lower = unpackHalves(words.z, words.w);
        UNROLL for (int term = 0; term < 4; ++term) {
          sums[i] += upper[term] * sources[term];
          sums[i + 1] += lower[term] * sources[term];
        }
      }
    }
    UNROLL for (int done = 0; done < 4; ++done) finish(product, index, batch, row + done, texel, sums[done]);
  }
}

// A thread's columns lie a quarter of the row apart, so that its neighbours' are the next in memory.
void addGradients(Product product, int thread) {
  const int quarter = product.depth / 4;
  for (int item = thread; item < product.rows / 4 * quarter; item += kNetworkThreads) {
    const int row = item / quarter * 4;
    const int column = item % quarter;
    float4 sums[4];
    UNROLL for (int cleared = 0; cleared < 4; ++cleared) sums[cleared] = float4(0, 0, 0, 0);
    for (int texel = 0; texel < kBatch; texel += 4) {
      float4 sources[4];
      UNROLL for (int j = 0; j < 4; ++j) sources[j] = loadRow(product.firstSource + column + j * quarter, texel);
      UNROLL for (int i = 0; i < 4; ++i) {
        const float4 gradients = loadRow(product.firstRow + row + i, texel);
        UNROLL for (int term = 0; term < 16; ++term) sums[i][term % 4] += gradients[term / 4] * sources[term % 4][term / 4];
      }
    }
    UNROLL for (int done = 0; done < 16; ++done) {
      const uint index = gradientIndex(product, row + done / 4, column + done % 4 * quarter, kPlainTile);
      addGradient(index, sums[done / 4][done % 4]);
    }
  }
}
