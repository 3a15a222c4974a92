// Packing a block's fields, from its least significant bit up.

// Little-endian. A format of 8 bytes has its block in the first two words.
struct Block {
  Uint word[4];
};

// A way to store the texels, and its squared error.
struct Candidate {
  Block block;
  Float error;
};

inline Block emptyBlock() {
  Block block;
  BCN_EACH(i, 0, 4) block.word[i] = 0u;
  return block;
}

inline Block selectBlock(Bool condition, BCN_IN(Block) ifTrue, BCN_IN(Block) ifFalse) {
  Block result;
  BCN_EACH(i, 0, 4) result.word[i] = select(condition, ifTrue.word[i], ifFalse.word[i]);
  return result;
}

inline void keepIf(Bool better, BCN_IN(Block) block, Float error, BCN_INOUT(Candidate) best) {
  best.block = selectBlock(better, block, best.block);
  best.error = select(better, error, best.error);
}

// Appends the low `bits` of a value, from 1 to 31 of them: a uint, or a Uint if blocks differ. Fields enter at the top
// and move down, so that no word is chosen by a variable, and they are in place once there are 128 bits.
template <typename Count>
inline void put(BCN_INOUT(Block) block, Uint value, Count bits) {
  const Count rest = 32u - bits;
  BCN_EACH(i, 0, 3) block.word[i] = (block.word[i] >> bits) | (block.word[i + 1] << rest);
  block.word[3] = (block.word[3] >> bits) | (value << rest);
}

// Appends indices from 0 to `top`, of `bits` each. Those of texel 0 and of `anchor`, which may be 0, have one less.
BCN_STEP void putIndices(BCN_INOUT(Block) block, BCN_REF(PerTexel) indices, Float top, Float bits, Float anchor) {
  const Float whole = top + 1.0f;
  const Float halved = 0.5f * whole;
  BCN_LOOP(y, 0, 4) {
    const int first = 4 * y;
    Float row = 0.0f;
    BCN_EACH(back, 1, 5) {
      const int i = first + 4 - back;
      row = row * (i == 0 ? halved : select(anchor == Float((float)i), halved, whole)) + indices.at[i];
    }
    const Bool anchored = anchor > 0.0f && abs(anchor - ((float)first + 1.5f)) < 2.0f;
    const Float length = 4.0f * bits - select(anchored, Float(1.0f), Float(0.0f)) - (first == 0 ? 1.0f : 0.0f);
    put<Uint>(block, toUint(row), toUint(length));
  }
}

// What a decoder makes of an end that has one of `levels` codes, 16 to 256: it repeats the top bits to fill 8.
inline Float expansionOf(Float levels) { return (256.0f + 256.0f / levels) / levels; }

// Rounds one channel of a line to such codes, and gives the values that they stand for. Most texels lie between the
// ends, so the second makes up for a share of what the first has missed.
inline void roundEnds(BCN_IN(Line) ends, int c, Float levels, float amends, BCN_INOUT(Line) codes,
                      BCN_INOUT(Line) values) {
  const Float top = levels - 1.0f;
  const Float expansion = expansionOf(levels);
  Float missed = 0.0f;
  BCN_EACH(e, 0, 2) {
    codes.end[e].at[c] = nearest((ends.end[e].at[c] + amends * missed) * top * (1.0f / 255.0f), top);
    values.end[e].at[c] = trunc(codes.end[e].at[c] * expansion);
    missed = ends.end[e].at[c] - values.end[e].at[c];
  }
}
