// Where a texel finds its latents in a quantised grid. See README.md for how to include this file, after
// encodings.hlsli. Past the choice of the texel all is integer arithmetic, so every decoder reads the same cells.

static const int kNearest = 0;
static const int kBilinear = 1;
static const int kBlock2x2 = 2;
static const int kBlock3x3 = 3;

// x, y and the mip each enter the network modulo this, one-hot.
static const int kPhases = 4;

// The cells read along each axis.
MININN_FORMULA int tapsPerAxis(int taps) { return taps == kNearest ? 1 : (taps == kBlock3x3 ? 3 : 2); }

MININN_FORMULA int mipSize(int size, int mip) { return (size >> mip) > 0 ? size >> mip : 1; }

// The mip nearest to an input; NaN gives 0.
template <typename T>
MININN_FORMULA int nearestMip(T input, int mips) {
  if (input > (T)0.0) return (int)min(input + (T)0.5, (T)(mips - 1));
  return 0;
}

// The texel that holds a coordinate.
template <typename T>
MININN_FORMULA int texelAt(T u, int size, bool wrap) {
  return (int)min(unitCoordinate(u, wrap) * (T)size, (T)(size - 1));
}

// The cells that a texel reads along one axis.
struct LatentSpan {
  int first;       // May be -1, and the last one past the end: see latentCell.
  float fraction;  // For kBilinear, the weight of the second cell.
};

// The table was laid out for a mip `tableSize` texels across, and the texel lies `mipsBelow` mips further down.
MININN_FORMULA LatentSpan latentSpan(int texel, int mipsBelow, int tableSize, int log2CellSize, int taps) {
  // Positions count half texels of the table's own mip.
  const int cellLength = (int)(2u << log2CellSize);
  const int unclamped = (2 * texel + 1) << mipsBelow;
  const int centre = unclamped < 2 * tableSize ? unclamped : 2 * tableSize - 1;
  const int position = centre - (tapsPerAxis(taps) - 1) * (cellLength / 2);
  LatentSpan span;
  span.first = position >> (log2CellSize + 1);
  span.fraction = (float)(position & (cellLength - 1)) / (float)cellLength;
  return span;
}

// Brings a cell that is at most one outside the table back in.
MININN_FORMULA int latentCell(int cell, int cells, bool wrap) {
  if (cell < 0) return wrap ? cells - 1 : 0;
  if (cell >= cells) return wrap ? 0 : cells - 1;
  return cell;
}

// The weight of tap 0 or 1 along one axis, for kBilinear.
MININN_FORMULA float latentShare(float fraction, int tap) { return tap == 1 ? fraction : 1.0f - fraction; }

// One of the cells that a texel reads.
struct LatentTap {
  int x;
  int y;
  int slot;  // Its features go to the grid's columns from slot * features on.
  float weight;
};

MININN_FORMULA LatentTap latentTap(LatentSpan across, LatentSpan down, int tapX, int tapY, int cellsX, int cellsY,
                                   int taps, bool wrap) {
  LatentTap tap;
  tap.x = latentCell(across.first + tapX, cellsX, wrap);
  tap.y = latentCell(down.first + tapY, cellsY, wrap);
  tap.slot = taps == kBilinear ? 0 : tapY * tapsPerAxis(taps) + tapX;
  tap.weight = taps == kBilinear ? latentShare(across.fraction, tapX) * latentShare(down.fraction, tapY) : 1.0f;
  return tap;
}

// The value of a stored code, 0 to `topCode` = 2^bits - 1.
template <typename T>
MININN_FORMULA T latentValue(T code, T topCode) {
  return code * ((T)2.0 / topCode) - (T)1.0;
}
