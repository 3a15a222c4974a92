// Grids of trained features. Included by encodings.hlsli. T is a scalar here, except in gridBlend and gridFactor.
//
// A level's value is the sum, over the corners of the cell that holds the point, of the corner's entry times its
// weight. That weight is a product with one gridFactor for each axis, and so is each of its derivatives.

static const int kMostAxes = 4;

// Where the vertices lie.
static const int kClamped = 0;
static const int kWrapped = 1;
static const int kStaggered = 2;

static const int kLinear = 0;
static const int kSmoothstep = 1;
static const int kNearestVertex = 2;

// How a vertex finds its entry.
static const int kDirect = 0;     // By its number, x first.
static const int kHashed = 1;     // The level has a power of two of entries.
static const int kCyclic = 2;     // By its number, modulo 2^32 and then modulo the entries.
static const int kCollapsed = 3;  // All share entry 0, as in tiny-cuda-nn once their number outgrows 32 bits.

static const unsigned int kUnbounded = 0xFFFFFFFFu;

struct LevelShape {
  unsigned int resolution;
  unsigned int entries;
  int indexing;
  float cells;  // How many cover [0, 1].
};

MININN_FORMULA unsigned int boundedProduct(unsigned int a, unsigned int b) {
  return a > kUnbounded / b ? kUnbounded : a * b;
}

// resolution^axes, or kUnbounded if that is less.
MININN_FORMULA unsigned int gridVertices(unsigned int resolution, int axes) {
  return boundedProduct(boundedProduct(resolution, axes > 1 ? resolution : 1u),
                        boundedProduct(axes > 2 ? resolution : 1u, axes > 3 ? resolution : 1u));
}

// `mostEntries` is a power of two, or kUnbounded.
MININN_FORMULA LevelShape alignedLevel(unsigned int resolution, int axes, unsigned int mostEntries, bool wrap) {
  const unsigned int vertices = gridVertices(resolution, axes);
  const LevelShape level = {resolution, vertices > mostEntries ? mostEntries : vertices,
                            vertices > mostEntries ? kHashed : kDirect, (float)(wrap ? resolution : resolution - 1)};
  return level;
}

// A table is padded to a multiple of 8 entries before it is bounded.
MININN_FORMULA LevelShape staggeredLevel(float cells, int axes, unsigned int mostEntries, bool hashes) {
  const unsigned int resolution = (unsigned int)(-floor(-cells)) + 1;
  const unsigned int vertices = gridVertices(resolution, axes);
  const unsigned int padded = vertices > 0x80000000u ? 0x80000000u : (vertices + 7) / 8 * 8;
  LevelShape level = {resolution, padded > mostEntries ? mostEntries : padded, kCyclic, cells};
  if (vertices == kUnbounded) level.indexing = kCollapsed;
  if (hashes && vertices > mostEntries) level.indexing = kHashed;
  return level;
}

// Brings any value, NaN included, into [0, 1].
template <typename T>
MININN_FORMULA T unitCoordinate(T u, bool wrap) {
  const T inside = wrap ? u - floor(u) : u;
  return inside > (T)0.0 ? min(inside, (T)1.0) : (T)0.0;
}

// Whether an input has a place in the grid. If one has none, the grid's values are NaN.
template <typename T>
MININN_FORMULA bool hasPlace(T u, int placement) {
  return placement == kClamped ? abs(u) >= (T)0.0 : abs(u) <= (T)3.4028234e38;
}

// What gridSpan takes. It leads into the table whatever the input is.
template <typename T>
MININN_FORMULA T gridCoordinate(T u, int placement) {
  if (placement != kStaggered) return unitCoordinate(u, placement == kWrapped);
  return hasPlace(u, placement) ? u : (T)0.0;
}

// d gridCoordinate / du.
template <typename T>
MININN_FORMULA T gridCoordinateSlope(T u, int placement) {
  return placement != kClamped || (u >= (T)0.0 && u <= (T)1.0) ? (T)1.0 : (T)0.0;
}

// The two vertices around a coordinate, along one axis. With kNearestVertex both are that one.
template <typename T>
struct GridSpan {
  unsigned int lower;
  unsigned int upper;
  T fraction;  // Of the way to `upper`.
};

template <typename T>
MININN_FORMULA GridSpan<T> gridSpan(T coordinate, LevelShape level, int placement, int interpolation) {
  const T cells = (T)level.cells;
  T position = coordinate * cells;
  T cell = min(floor(position), cells - (T)1.0);
  if (placement == kStaggered) {
    const T farthest = (T)2147483520.0;  // The last float that an int holds.
    position = max(min(position + (T)0.5, farthest), -farthest);
    cell = floor(position);
  }
  GridSpan<T> span;
  span.lower = (unsigned int)(int)cell;
  span.upper = placement == kWrapped && span.lower + 1 == level.resolution ? 0 : span.lower + 1;
  span.fraction = position - cell;
  if (interpolation == kNearestVertex) {
    // Staggering has added the half already.
    span.lower = placement != kStaggered && span.fraction >= (T)0.5 ? span.upper : span.lower;
    span.upper = span.lower;
  }
  return span;
}

// The weight of the upper vertex, or its derivative of that order by the fraction.
template <typename T>
MININN_FORMULA T gridBlend(T t, int interpolation, int order) {
  if (interpolation == kSmoothstep) {
    if (order == 0) return t * t * ((T)3.0 - (T)2.0 * t);
    if (order == 1) return (T)6.0 * t * ((T)1.0 - t);
    return (T)6.0 - (T)12.0 * t;
  }
  if (interpolation == kNearestVertex || order == 2) return (T)0.0;
  if (order == 0) return t;
  return (T)1.0;
}

// A vertex's weight along one axis, or its derivative of that order by the input. `rate` is d fraction / d input.
template <typename T>
MININN_FORMULA T gridFactor(T fraction, T rate, int interpolation, bool upper, int order) {
  T blend = gridBlend(fraction, interpolation, order);
  if (order >= 1) blend = blend * rate;
  if (order == 2) blend = blend * rate;
  if (upper) return blend;
  if (order == 0) return (T)1.0 - blend;
  return -blend;
}

// A vertex's number or hash; pass 0 for an axis that the grid lacks. x is not scrambled, so that neighbours along it
// share a cache line.
MININN_FORMULA unsigned int gridIndex(unsigned int x, unsigned int y, unsigned int z, unsigned int w,
                                      unsigned int resolution, bool hashed) {
  if (hashed) return x ^ (y * 2654435761u) ^ (z * 805459861u) ^ (w * 3674653429u);
  return ((w * resolution + z) * resolution + y) * resolution + x;
}

MININN_FORMULA unsigned int entryOfIndex(unsigned int index, unsigned int entries, int indexing) {
  if (indexing == kHashed) return index & (entries - 1);
  if (indexing == kCyclic) return index < entries ? index : index % entries;
  return indexing == kDirect ? index : 0;
}

MININN_FORMULA unsigned int gridEntry(unsigned int x, unsigned int y, unsigned int z, unsigned int w,
                                      LevelShape level) {
  return entryOfIndex(gridIndex(x, y, z, w, level.resolution, level.indexing == kHashed), level.entries,
                      level.indexing);
}
