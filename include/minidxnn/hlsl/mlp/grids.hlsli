// The encodings that are grids of trained features. encodings.hlsli gives their interface.

namespace impl {

// formulas::hasPlace, on bits, because shader compilers assume that no float is NaN or infinite. Returns 0, or NaN.
inline float nanUnlessPlaced(float u, int placement) {
  const uint highest = placement == formulas::kClamped ? 0x7F800000u : 0x7F7FFFFFu;
  return asfloat((asuint(u) & 0x7FFFFFFFu) > highest ? 0x7FC00000u : 0u);
}

// One level of a grid. Offsets are in bytes.
template <int INPUTS, int FEATURES, int PLACEMENT, int INTERPOLATION>
struct GridLevel {
  MININN_REQUIRE(INPUTS >= 1 && INPUTS <= 4, "mlp.hlsl: a grid has 1 to 4 inputs");
  // Of the nearest vertex's cell only the first corner has a weight.
  static const int CORNERS = MININN_PICK(INTERPOLATION == formulas::kNearestVertex, 1, 1u << INPUTS);

  formulas::LevelShape shape;

  // One of the vertices around a point.
  struct Corner {
    uint offset;
    float weight;
    LongVector<float, INPUTS> weightSlopes;  // d weight / d input.
  };

  // The cell around a point, along each axis. It is found once for all corners, which also spares the compiler.
  struct Cell {
    uint lower[INPUTS];
    uint upper[INPUTS];
    float factor[INPUTS];  // Of the upper vertex, and so is the slope.
    float slope[INPUTS];
  };

  Cell cellAt(MININN_IN(LongVector<float, INPUTS>) input) MININN_CONST {
    Cell cell;
    MININN_EACH(axis, INPUTS) {
      const float u = input.get(axis);
      const formulas::GridSpan<float> span =
          formulas::gridSpan(formulas::gridCoordinate(u, PLACEMENT), shape, PLACEMENT, INTERPOLATION);
      const float rate = formulas::gridCoordinateSlope(u, PLACEMENT) * shape.cells;
      cell.lower[axis] = span.lower;
      cell.upper[axis] = span.upper;
      cell.factor[axis] = formulas::gridBlend<float>(span.fraction, INTERPOLATION, 0);
      cell.slope[axis] = formulas::gridBlend<float>(span.fraction, INTERPOLATION, 1) * rate;
    }
    return cell;
  }

  // Bit `axis` of `index` chooses the upper vertex along that axis.
  Corner corner(MININN_IN(Cell) cell, int index) MININN_CONST {
    uint vertex[4] = {0, 0, 0, 0};
    Corner result;
    result.weight = 1.0f;
    MININN_EACH(each, INPUTS) result.weightSlopes.m_elements[each] = 1.0f;
    MININN_EACH(axis, INPUTS) {
      const bool upper = ((index >> axis) & 1) != 0;
      const float factor = upper ? cell.factor[axis] : 1.0f - cell.factor[axis];
      const float slope = upper ? cell.slope[axis] : -cell.slope[axis];
      vertex[axis] = upper ? cell.upper[axis] : cell.lower[axis];
      result.weight *= factor;
      MININN_EACH(i, INPUTS) result.weightSlopes.m_elements[i] *= i != axis ? factor : slope;
    }
    result.offset = formulas::gridEntry(vertex[0], vertex[1], vertex[2], vertex[3], shape) * FEATURES * 4;
    return result;
  }

  LongVector<float, FEATURES> forward(ByteAddressBuffer table, uint offset,
                                      MININN_IN(LongVector<float, INPUTS>) input) MININN_CONST {
    float start = 0.0f;
    MININN_EACH(axis, INPUTS) start += nanUnlessPlaced(input.get(axis), PLACEMENT);
    LongVector<float, FEATURES> result;
    MININN_EACH(i, FEATURES) result.m_elements[i] = start;
    const Cell cell = cellAt(input);
    MININN_EACH(index, CORNERS) {
      const Corner at = corner(cell, index);
      addScaled(result, loadVector<float, FEATURES>(table, offset + at.offset), at.weight);
    }
    return result;
  }

  LongVector<float, INPUTS> inputGradient(ByteAddressBuffer table, uint offset,
                                          MININN_IN(LongVector<float, FEATURES>) gradient,
                                          MININN_IN(LongVector<float, INPUTS>) input) MININN_CONST {
    LongVector<float, INPUTS> result = zero<float, INPUTS>();
    const Cell cell = cellAt(input);
    MININN_LOOP for (int index = 0; index < CORNERS; ++index) {
      const Corner at = corner(cell, index);
      addScaled(result, at.weightSlopes, dotProduct(gradient, loadVector<float, FEATURES>(table, offset + at.offset)));
    }
    return result;
  }

  // Both in one loop, which finds each corner once.
  LongVector<float, INPUTS> backward(ByteAddressBuffer table, uint offset, RWByteAddressBuffer gradients,
                                     uint gradientOffset, MININN_IN(LongVector<float, FEATURES>) gradient,
                                     MININN_IN(LongVector<float, INPUTS>) input) MININN_CONST {
    LongVector<float, INPUTS> result = zero<float, INPUTS>();
    const Cell cell = cellAt(input);
    MININN_LOOP for (int index = 0; index < CORNERS; ++index) {
      const Corner at = corner(cell, index);
      atomicAddVector(gradients, gradientOffset + at.offset, scaled(gradient, at.weight));
      addScaled(result, at.weightSlopes, dotProduct(gradient, loadVector<float, FEATURES>(table, offset + at.offset)));
    }
    return result;
  }
};

// Levels side by side, coarsest first. HASHES matters only to a staggered grid.
template <int INPUTS, int LEVELS, int FEATURES, uint MAX_ENTRIES, bool HASHES, int PLACEMENT, int INTERPOLATION>
struct Grids {
  static const int INPUT_SIZE = INPUTS;
  static const int SIZE = LEVELS * FEATURES;
  using Level = GridLevel<INPUTS, FEATURES, PLACEMENT, INTERPOLATION>;

  Level m_levels[LEVELS];
  ByteAddressBuffer m_table;
  uint m_tableOffset;
  RWByteAddressBuffer m_gradients;
  uint m_gradientOffset;

  // The vertices along each axis. Every level needs this; the host's BufferLayout::gridResolutions has the values.
  void setResolution(uint resolution, int level = 0) {
    m_levels[level].shape = formulas::alignedLevel(resolution, INPUTS, MAX_ENTRIES, PLACEMENT == formulas::kWrapped);
  }

  // What a staggered grid's levels need instead, from BufferLayout::gridCells.
  void setCells(float cells, int level = 0) {
    m_levels[level].shape = formulas::staggeredLevel(cells, INPUTS, MAX_ENTRIES, HASHES);
  }

  void setTable(ByteAddressBuffer buffer, uint startOffset = 0) {
    m_table = buffer;
    m_tableOffset = startOffset;
  }

  // For `backward` alone.
  void setGradientCache(RWByteAddressBuffer buffer, uint startOffset = 0) {
    m_gradients = buffer;
    m_gradientOffset = startOffset;
  }

  template <typename Input>
  LongVector<float, SIZE> forward(MININN_IN(Input) input) MININN_CONST {
    LongVector<float, SIZE> result = zero<float, SIZE>();
    uint offset = 0;
    MININN_EACH(index, LEVELS) {
      Level level = m_levels[index];
      setSlice(result, index * FEATURES, level.forward(m_table, m_tableOffset + offset, fromCaller<float>(input)));
      offset += level.shape.entries * FEATURES * 4;
    }
    return result;
  }

  template <typename Gradient, typename Input>
  LongVector<float, INPUTS> inputGradient(MININN_IN(Gradient) gradient, MININN_IN(Input) input) MININN_CONST {
    LongVector<float, SIZE> all = fromCaller<float>(gradient);
    LongVector<float, INPUTS> result = zero<float, INPUTS>();
    uint offset = 0;
    MININN_EACH(index, LEVELS) {
      Level level = m_levels[index];
      addScaled(result,
                level.inputGradient(m_table, m_tableOffset + offset, slice<FEATURES>(all, index * FEATURES),
                                    fromCaller<float>(input)),
                1.0f);
      offset += level.shape.entries * FEATURES * 4;
    }
    return result;
  }

  template <typename Gradient, typename Input>
  LongVector<float, INPUTS> backward(MININN_IN(Gradient) gradient, MININN_IN(Input) input) MININN_CONST {
    LongVector<float, SIZE> all = fromCaller<float>(gradient);
    LongVector<float, INPUTS> result = zero<float, INPUTS>();
    uint offset = 0;
    MININN_EACH(index, LEVELS) {
      Level level = m_levels[index];
      addScaled(result,
                level.backward(m_table, m_tableOffset + offset, m_gradients, m_gradientOffset + offset,
                               slice<FEATURES>(all, index * FEATURES), fromCaller<float>(input)),
                1.0f);
      offset += level.shape.entries * FEATURES * 4;
    }
    return result;
  }
};

}  // namespace impl

namespace encodings {

static const int kLinear = formulas::kLinear;
static const int kSmoothstep = formulas::kSmoothstep;
static const int kNearest = formulas::kNearestVertex;

// WRAP as a number is formulas::kClamped or kWrapped.
template <int INPUTS, int FEATURES, bool WRAP = false, int INTERPOLATION = kLinear>
using DenseGrid = impl::Grids<INPUTS, 1, FEATURES, 0xFFFFFFFFu, false, (int)WRAP, INTERPOLATION>;

template <int INPUTS, int LEVELS, int FEATURES, int LOG2_ENTRIES, bool WRAP = false, int INTERPOLATION = kLinear>
using HashGrid = impl::Grids<INPUTS, LEVELS, FEATURES, (1u << LOG2_ENTRIES), true, (int)WRAP, INTERPOLATION>;

// MAX_ENTRIES bounds a level's table, and is a power of two if a larger level HASHES.
template <int INPUTS, int LEVELS, int FEATURES, uint MAX_ENTRIES, bool HASHES = true, int INTERPOLATION = kLinear>
using StaggeredGrid = impl::Grids<INPUTS, LEVELS, FEATURES, MAX_ENTRIES, HASHES, formulas::kStaggered, INTERPOLATION>;

}  // namespace encodings
