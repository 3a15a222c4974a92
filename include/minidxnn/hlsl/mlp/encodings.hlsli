// The host's encodings, which minidxnn/encoding.hpp defines. Each has
//
//   forward(input)              the SIZE values that the first layer reads;
//   backward(gradient, input)   dLoss/d(input) from dLoss/d(those values). A grid also adds to its gradient buffer.
//
// Arguments are vectors or LongVectors, and results are LongVectors of float. Tables and their gradients are fp32, in
// the order of Model::encodingParameters().

namespace impl {

// One level of a grid. Offsets are in bytes.
template <int INPUTS, int FEATURES, bool WRAP>
struct GridLevel {
  MININN_REQUIRE(INPUTS >= 1 && INPUTS <= 3, "mlp.hlsl: a grid has 1 to 3 inputs");
  static const int CORNERS = (int)(1u << INPUTS);

  uint resolution;
  uint entries;
  bool hashed;

  // One of the vertices around a point.
  struct Corner {
    uint offset;
    float weight;
    LongVector<float, INPUTS> weightSlopes;  // d weight / d input.
  };

  // Bit `axis` of `index` chooses the upper vertex along that axis.
  Corner corner(MININN_IN(LongVector<float, INPUTS>) input, int index) MININN_CONST {
    uint vertex[3] = {0, 0, 0};
    Corner result;
    result.weight = 1.0f;
    MININN_EACH(each, INPUTS) result.weightSlopes.m_elements[each] = 1.0f;
    MININN_EACH(axis, INPUTS) {
      const float u = input.get(axis);
      const formulas::GridSpan<float> span = formulas::gridSpan(formulas::unitCoordinate(u, WRAP), resolution, WRAP);
      const bool upper = ((index >> axis) & 1) != 0;
      const float factor = upper ? span.fraction : 1.0f - span.fraction;
      const float slope = formulas::unitCoordinateSlope(u, WRAP) * (float)formulas::gridCells(resolution, WRAP);
      vertex[axis] = upper ? span.upper : span.lower;
      result.weight *= factor;
      MININN_EACH(i, INPUTS) result.weightSlopes.m_elements[i] *= i != axis ? factor : (upper ? slope : -slope);
    }
    result.offset = formulas::gridEntry(vertex[0], vertex[1], vertex[2], resolution, entries, hashed) * FEATURES * 4;
    return result;
  }

  LongVector<float, FEATURES> forward(ByteAddressBuffer table, uint offset,
                                      MININN_IN(LongVector<float, INPUTS>) input) MININN_CONST {
    LongVector<float, FEATURES> result = zero<float, FEATURES>();
    MININN_EACH(index, CORNERS) {
      const Corner at = corner(input, index);
      addScaled(result, loadVector<float, FEATURES>(table, offset + at.offset), at.weight);
    }
    return result;
  }

  LongVector<float, INPUTS> backward(ByteAddressBuffer table, uint offset, RWByteAddressBuffer gradients,
                                     uint gradientOffset, MININN_IN(LongVector<float, FEATURES>) gradient,
                                     MININN_IN(LongVector<float, INPUTS>) input) MININN_CONST {
    LongVector<float, INPUTS> result = zero<float, INPUTS>();
    MININN_LOOP for (int index = 0; index < CORNERS; ++index) {
      const Corner at = corner(input, index);
      atomicAddVector(gradients, gradientOffset + at.offset, scaled(gradient, at.weight));
      addScaled(result, at.weightSlopes, dotProduct(gradient, loadVector<float, FEATURES>(table, offset + at.offset)));
    }
    return result;
  }
};

// Grids side by side, coarsest first. A level with more than MAX_ENTRIES vertices is hashed.
template <int INPUTS, int LEVELS, int FEATURES, uint MAX_ENTRIES, bool WRAP>
struct Grids {
  static const int SIZE = LEVELS * FEATURES;
  using Level = GridLevel<INPUTS, FEATURES, WRAP>;

  uint m_resolutions[LEVELS];
  ByteAddressBuffer m_table;
  uint m_tableOffset;
  RWByteAddressBuffer m_gradients;
  uint m_gradientOffset;

  // The vertices along each axis. Every level needs this; the host's BufferLayout::gridResolutions has the values.
  void setResolution(uint resolution, int level = 0) { m_resolutions[level] = resolution; }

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
      Level level = levelAt(index);
      setSlice(result, index * FEATURES, level.forward(m_table, m_tableOffset + offset, fromCaller<float>(input)));
      offset += level.entries * FEATURES * 4;
    }
    return result;
  }

  template <typename Gradient, typename Input>
  LongVector<float, INPUTS> backward(MININN_IN(Gradient) gradient, MININN_IN(Input) input) MININN_CONST {
    LongVector<float, SIZE> all = fromCaller<float>(gradient);
    LongVector<float, INPUTS> result = zero<float, INPUTS>();
    uint offset = 0;
    MININN_EACH(index, LEVELS) {
      Level level = levelAt(index);
      addScaled(result,
                level.backward(m_table, m_tableOffset + offset, m_gradients, m_gradientOffset + offset,
                               slice<FEATURES>(all, index * FEATURES), fromCaller<float>(input)),
                1.0f);
      offset += level.entries * FEATURES * 4;
    }
    return result;
  }

  Level levelAt(int index) MININN_CONST {
    Level level;
    level.resolution = m_resolutions[index];
    level.entries = 1;
    level.hashed = false;
    MININN_EACH(axis, INPUTS) {
      // Dividing, because the number of vertices may not fit 32 bits.
      if (level.entries > MAX_ENTRIES / level.resolution) level.hashed = true;
      level.entries = level.hashed ? MAX_ENTRIES : level.entries * level.resolution;
    }
    return level;
  }
};

}  // namespace impl

namespace encodings {

template <int INPUTS, int FREQUENCIES>
struct Positional {
  static const int SIZE = 2 * INPUTS * FREQUENCIES;

  template <typename Input>
  LongVector<float, SIZE> forward(MININN_IN(Input) input) MININN_CONST {
    LongVector<float, INPUTS> x = impl::fromCaller<float>(input);
    LongVector<float, SIZE> result = impl::zero<float, SIZE>();
    MININN_EACH(pair, SIZE / 2) {
      const float angle = formulas::positionalAngle(x.get(pair % INPUTS), pair / INPUTS);
      result.set(2 * pair, sin(angle));
      result.set(2 * pair + 1, cos(angle));
    }
    return result;
  }

  template <typename Gradient, typename Input>
  LongVector<float, INPUTS> backward(MININN_IN(Gradient) gradient, MININN_IN(Input) input) MININN_CONST {
    LongVector<float, SIZE> g = impl::fromCaller<float>(gradient);
    LongVector<float, SIZE> waves = forward(input);
    LongVector<float, INPUTS> result = impl::zero<float, INPUTS>();
    MININN_EACH(pair, SIZE / 2) {
      const float byAngle = g.get(2 * pair) * waves.get(2 * pair + 1) - g.get(2 * pair + 1) * waves.get(2 * pair);
      const int axis = pair % INPUTS;
      result.set(axis, result.get(axis) + byAngle * formulas::positionalAngleSlope<float>(pair / INPUTS));
    }
    return result;
  }
};

template <int INPUTS, int FEATURES, bool WRAP = false>
using DenseGrid = impl::Grids<INPUTS, 1, FEATURES, 0xFFFFFFFFu, WRAP>;

template <int INPUTS, int LEVELS, int FEATURES, int LOG2_ENTRIES, bool WRAP = false>
using HashGrid = impl::Grids<INPUTS, LEVELS, FEATURES, (1u << LOG2_ENTRIES), WRAP>;

}  // namespace encodings
