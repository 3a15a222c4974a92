// Coordinates in the positional, dense-grid and hash-grid encodings. See README.md for how to include this file.
// T is a scalar here.

// The angle 2^octave pi x, less its whole turns, in [-pi, pi]. Dropping them first is exact, so high octaves keep
// their precision.
template <typename T>
MININN_FORMULA T positionalAngle(T x, int octave) {
  const T turns = x * ((T)0.5 * (T)(1u << octave));
  return (turns - floor(turns + (T)0.5)) * (T)6.283185307179586;
}

// d angle / dx.
template <typename T>
MININN_FORMULA T positionalAngleSlope(int octave) {
  return (T)(1u << octave) * (T)3.141592653589793;
}

// Brings any value, NaN included, into [0, 1].
template <typename T>
MININN_FORMULA T unitCoordinate(T u, bool wrap) {
  const T inside = wrap ? u - floor(u) : u;
  return inside > (T)0.0 ? min(inside, (T)1.0) : (T)0.0;
}

// d unitCoordinate / du.
template <typename T>
MININN_FORMULA T unitCoordinateSlope(T u, bool wrap) {
  const T inside = wrap ? u - floor(u) : u;
  return inside >= (T)0.0 && inside <= (T)1.0 ? (T)1.0 : (T)0.0;
}

// The two vertices around a coordinate, along one axis.
template <typename T>
struct GridSpan {
  unsigned int lower;
  unsigned int upper;
  T fraction;  // The weight of `upper`.
};

// How many cells cover [0, 1]; also d fraction / d unit.
MININN_FORMULA unsigned int gridCells(unsigned int resolution, bool wrap) { return wrap ? resolution : resolution - 1; }

template <typename T>
MININN_FORMULA GridSpan<T> gridSpan(T unit, unsigned int resolution, bool wrap) {
  const T cells = (T)gridCells(resolution, wrap);
  const T position = unit * cells;
  const T cell = min(floor(position), cells - (T)1.0);
  GridSpan<T> span;
  span.lower = (unsigned int)cell;
  span.upper = wrap && span.lower + 1 == resolution ? 0 : span.lower + 1;
  span.fraction = position - cell;
  return span;
}

// The table entry of a vertex; pass 0 for an axis that the grid lacks. A hashed level has a power of two of entries.
// x is not scrambled, so that neighbours along it share a cache line.
MININN_FORMULA unsigned int gridEntry(unsigned int x, unsigned int y, unsigned int z, unsigned int resolution,
                                      unsigned int entries, bool hashed) {
  if (hashed) return (x ^ (y * 2654435761u) ^ (z * 805459861u)) & (entries - 1);
  return (z * resolution + y) * resolution + x;
}
