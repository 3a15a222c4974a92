// From the packed latents of a texture of version 1 to its network's inputs.
//
// Its buffer is no stable format. The header's contents are the offsets of the weights and of the biases, and the
// network's matrixSize. Records of four words follow the header:
//
//   2 for each channel     as floats: scale, offset, lowest and highest; then the knee
//   1 for each mip's grid  of its table: the cells across and down, the offset, and the bytes in a row
//
// A texture's grids are a chain of types, so every shift and every index below is a constant.

// The codes of one cell, shifted so that the first starts at bit 0.
template <int FEATURES, int BITS>
struct GridCell {
  static const int SIZE = FEATURES * BITS;
  static const int WORDS = (SIZE + 31) / 32;
  uint words[WORDS];

  void read(ByteAddressBuffer buffer, uint rowOffset, int x) {
    const uint bit = (uint)(x * SIZE);
    const uint offset = rowOffset + bit / 32 * 4;
    const uint shift = bit % 32;
    const bool mayStraddle = 32 % SIZE != 0 && SIZE % 32 != 0;
    uint low = buffer.Load(offset);
    MININN_EACH(i, WORDS) {
      const uint high = buffer.Load(offset + 4 * (uint)(i + 1));
      // In two steps, because a shift by 32 is one by 0.
      words[i] = mayStraddle ? (low >> shift) | (high << 1 << (31 - shift)) : low >> shift;
      low = high;
    }
  }

  float code(int feature) MININN_CONST {
    const int first = feature * BITS;
    const int last = first + BITS - 1;
    uint bits = words[first / 32] >> (first % 32);
    if (last / 32 != first / 32) bits |= words[last / 32] << 1 << (31 - first % 32);
    return (float)(bits & ((1u << BITS) - 1));
  }
};

// What follows the last grid: x, y and, if there is room for it, the mip, each one-hot.
struct Position {
  static const int GRIDS = 0;

  template <int COLUMN, typename T, int N>
  static void encode(MININN_INOUT(LongVector<T, N>) inputs, MININN_IN(Header), uint, int2 texel, int mip) {
    MININN_EACH(i, N - COLUMN) {
      const int axis = i / formulas::kPhases;
      const int phase = (axis == 0 ? texel.x : (axis == 1 ? texel.y : mip)) & (formulas::kPhases - 1);
      inputs.set(COLUMN + i, phase == i % formulas::kPhases ? (T)1.0f : (T)0.0f);
    }
  }
};

// TAPS is one of those in formulas/latent.hlsli.
template <int LOG2_CELL_SIZE, int FEATURES, int BITS, int TAPS, int MIPS_PER_TABLE, typename Next>
struct Grid {
  static const int GRIDS = 1 + Next::GRIDS;
  static const bool BLENDED = TAPS == formulas::kBilinear;
  static const int SIDE = 1 + (int)(TAPS != formulas::kNearest) + (int)(TAPS == formulas::kBlock3x3);
  static const int VALUES = FEATURES * MININN_PICK(BLENDED, 1, SIDE * SIDE);

  // Fills `inputs` from COLUMN on. `record` is the offset of this grid's, in this mip.
  template <int COLUMN, typename T, int N>
  static void encode(MININN_INOUT(LongVector<T, N>) inputs, MININN_IN(Header) header, uint record, int2 texel,
                     int mip) {
    const uint4 table = header.record(record);
    const bool wrap = (header.flags & kClampsFlag) == 0;
    const int below = mip & (MIPS_PER_TABLE - 1);
    const int2 size = header.mipSize(mip - below);
    const formulas::LatentSpan across = formulas::latentSpan(texel.x, below, size.x, LOG2_CELL_SIZE, TAPS);
    const formulas::LatentSpan down = formulas::latentSpan(texel.y, below, size.y, LOG2_CELL_SIZE, TAPS);

    // A value is linear in its code, so the codes can be blended first.
    float codes[VALUES];
    MININN_EACH(tap, SIDE * SIDE) {
      const formulas::LatentTap at =
          formulas::latentTap(across, down, tap % SIDE, tap / SIDE, (int)table.x, (int)table.y, TAPS, wrap);
      GridCell<FEATURES, BITS> cell;
      cell.read(header.buffer, header.start + table.z + (uint)at.y * table.w, at.x);
      MININN_EACH(feature, FEATURES) {
        const int index = (tap * FEATURES + feature) % VALUES;
        const float code = at.weight * cell.code(feature);
        if (BLENDED && tap > 0) {
          codes[index] += code;
        } else {
          codes[index] = code;
        }
      }
    }
    MININN_EACH(i, VALUES) inputs.set(COLUMN + i, (T)formulas::latentValue<float>(codes[i], (float)((1u << BITS) - 1)));
    Next::template encode<COLUMN + VALUES>(inputs, header, record + 16, texel, mip);
  }
};
