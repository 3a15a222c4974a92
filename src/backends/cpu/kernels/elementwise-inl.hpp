// Passes over a tile that is already in the cache. Included by kernels.cpp.

template <int kKind, bool kWithSlopes>
HWY_NOINLINE void activateRows(float constant, Rows values, Rows slopes, int rows, int columns) {
  static_assert(kTile % Bundle::kSize == 0, "a tile has room for the rows of its last bundle");
  const Bundle parameter(constant);
  for (int column = 0; column < columns; column += kLanes) {
    for (int row = 0; row < rows; row += Bundle::kSize) {
      const Bundle z = Bundle::load(values.from(row, column));
      activate(kKind, z, parameter).store(values.from(row, column));
      if constexpr (kWithSlopes) activationSlope(kKind, z, parameter).store(slopes.from(row, column));
    }
  }
}

inline void activateTile(Activation activation, float parameter, Rows values, Rows slopes, int rows, int columns) {
  withConstant<kIdentity, kLastActivation>(formulas::kindOf(activation), [&](auto kind) HWY_ATTR {
    if (slopes.data != nullptr) {
      activateRows<kind, true>(parameter, values, slopes, rows, columns);
    } else {
      activateRows<kind, false>(parameter, values, slopes, rows, columns);
    }
  });
}

template <int kKind>
HWY_NOINLINE void activateDualRows(Floats parameter, DualTiles tiles) {
  for (int column = 0; column < tiles.columns; column += kLanes) {
    for (int row = 0; row < tiles.rows; ++row) {
      const Floats z = Floats::load(tiles.values[row] + column);
      const Floats tangent = Floats::load(tiles.tangents[row] + column);
      const Floats slope = activationSlope(kKind, z, parameter);
      (activationCurvature(kKind, z, parameter) * tangent).store(tiles.bends[row] + column);
      activate(kKind, z, parameter).store(tiles.values[row] + column);
      (slope * tangent).store(tiles.tangents[row] + column);
      slope.store(tiles.slopes[row] + column);
    }
  }
}

inline void activateDuals(Activation activation, float parameter, const DualTiles& tiles) {
  withConstant<kIdentity, kLastActivation>(
      formulas::kindOf(activation), [&](auto kind) HWY_ATTR { activateDualRows<kind>(Floats(parameter), tiles); });
}

inline void dualDeltas(const DualTiles& shared) {
  const DualTiles tiles = shared;  // A copy that no store can change stays in registers.
  for (int row = 0; row < tiles.rows; ++row) {
    for (int column = 0; column < tiles.columns; column += kLanes) {
      const Floats slope = Floats::load(tiles.slopes[row] + column);
      const Floats ofTangent = Floats::load(tiles.tangents[row] + column);
      const Floats bent = ofTangent * Floats::load(tiles.bends[row] + column);
      multiplyAdd(Floats::load(tiles.values[row] + column), slope, bent).store(tiles.values[row] + column);
      (ofTangent * slope).store(tiles.tangents[row] + column);
    }
  }
}

inline float lossOfTile(const LossTerms& terms, ConstRows outputs, Rows targets, int rows, int columns) {
  return withConstant<kL2, kHuber>(formulas::kindOf(terms.kind), [=](auto kind) HWY_ATTR {
    const Floats constant(terms.constant);
    Floats total(0);
    for (int column = 0; column < columns; column += kLanes) {
      const Floats share = Floats::load(terms.shares + column);
      Floats sum(0);
      for (int row = 0; row < rows; ++row) {
        const Floats output = Floats::load(outputs[row] + column);
        const Floats target = Floats::load(targets[row] + column);
        sum = multiplyAdd(share, lossValue(kind, output, target, constant), sum);
        (share * lossSlope(kind, output, target, constant)).store(targets[row] + column);
      }
      total = total + select(Floats::firstLanes(std::min(columns - column, kLanes)), sum, Floats(0));
    }
    return total.sum();
  });
}

inline void scale(Rows values, ConstRows factors, int rows, int columns) {
  for (int column = 0; column < columns; column += kLanes) {
    for (int row = 0; row < rows; ++row) {
      (Floats::load(values[row] + column) * Floats::load(factors[row] + column)).store(values[row] + column);
    }
  }
}

template <int kVectors>
HWY_INLINE void sumColumns(ConstRows values, int rows, bool add, float* sums) {
  Floats totals[kVectors];
  for (Floats& total : totals) total = Floats(0);
  for (int row = 0; row < rows; ++row) {
    for (int j = 0; j < kVectors; ++j) totals[j] = totals[j] + Floats::load(values[row] + j * kLanes);
  }
  for (int j = 0; j < kVectors; ++j) {
    (add ? totals[j] + Floats::load(sums + j * kLanes) : totals[j]).store(sums + j * kLanes);
  }
}

inline void sumRows(ConstRows values, int rows, int columns, bool add, float* sums) {
  constexpr int kAtOnce = 4;  // Hides the latency of an addition.
  int column = 0;
  for (; column + kAtOnce * kLanes <= columns; column += kAtOnce * kLanes) {
    sumColumns<kAtOnce>(values.from(0, column), rows, add, sums + column);
  }
  for (; column < columns; column += kLanes) sumColumns<1>(values.from(0, column), rows, add, sums + column);
}

inline void copyRows(ConstRows from, Rows to, int rows, int columns) {
  // Whole vectors spill into the following rows, which are written later. Only the last rows must not.
  const int spill = roundUp(columns, ShortFloats::kLanes) - columns;
  const int spillingRows = rows - divideUp(spill, columns);
  int row = 0;
  for (; row < spillingRows; ++row) {
    for (int column = 0; column < columns; column += ShortFloats::kLanes) {
      ShortFloats::load(from[row] + column).store(to[row] + column);
    }
  }
  for (; row < rows; ++row) std::memcpy(to[row], from[row], columns * sizeof(float));
}

inline float magnitude(const float* values, std::size_t count) {
  Floats sums(0);
  std::size_t i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    sums = sums + (abs(Floats::load(values + i)) + abs(Floats::load(values + i + kLanes)));
  }
  float sum = sums.sum();
  for (; i < count; ++i) sum += std::abs(values[i]);
  return sum;
}
