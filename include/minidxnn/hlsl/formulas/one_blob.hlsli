// The one-blob encoding. Included by encodings.hlsli.

// The integral from 0 to u of the bump 15/16 (1 - u^2)^2, which ends at -1 and 1; or its derivative of that order.
template <typename T>
MININN_FORMULA T bumpIntegral(T unbounded, int order) {
  const T u = min(max(unbounded, (T)(-1.0)), (T)1.0);
  const T square = u * u;
  if (order == 0) return u * ((T)0.9375 + square * (square * (T)0.1875 - (T)0.625));
  const T rest = (T)1.0 - square;
  if (order == 1) return (T)0.9375 * rest * rest;
  return (T)(-3.75) * u * rest;
}

// The share that a bin gets of three bumps, at x - 1, x and x + 1, each of which reaches one bin to either side; or
// its derivative of that order. The last bin ends where the first starts, so it also gets all that falls outside.
template <typename T>
MININN_FORMULA T oneBlob(T x, int bin, int bins, int order) {
  const T position = x * (T)bins;
  const bool isLast = bin + 1 == bins;
  T share = x * (T)0.0;  // Keeps a NaN, which a GPU's min and max drop.
  for (int copy = -1; copy <= 1; ++copy) {
    const int start = bin + copy * bins;
    const int end = isLast ? copy * bins : start + 1;
    share = share + (bumpIntegral((T)end - position, order) - bumpIntegral((T)start - position, order));
  }
  if (order == 0) return share + (T)(isLast ? 1 : 0);
  return share * (T)(order == 1 ? -bins : bins * bins);
}
