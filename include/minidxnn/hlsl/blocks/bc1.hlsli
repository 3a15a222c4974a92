// BC1: one line in 5:6:5, with four points; or with three, and transparent black.

BCN_STEP void tryBc1(BCN_REF(Texels) texels, BCN_REF(PerTexel) opaque, Bool holes, BCN_IN(Line) codes,
                     BCN_IN(Line) values, BCN_INOUT(Candidate) best) {
  const Float top = select(holes, Float(2.0f), Float(3.0f));
  PerTexel indices = allAt(0.0f);
  const Float error = assignPoints<0, 3>(texels, opaque, values, top, indices);

  // The larger end comes first for four points, and last for three. Equal ends mean three, but their indices are 0.
  Float packed[2];
  BCN_EACH(e, 0, 2) packed[e] = codes.end[e].at[0] * 2048.0f + codes.end[e].at[1] * 32.0f + codes.end[e].at[2];
  const Bool turn = (holes && packed[0] > packed[1]) || (!holes && packed[0] < packed[1]);
  Block block = emptyBlock();
  block.word[0] = toUint(select(turn, packed[1], packed[0])) | (toUint(select(turn, packed[0], packed[1])) << 16u);
  BCN_EACH_TEXEL(i) {
    const Float index = select(turn, top - indices.at[i], indices.at[i]);
    const Float code = select(index == top, Float(1.0f), select(index > 0.0f, index + 1.0f, index));  // Ends first.
    block.word[1] = block.word[1] | (toUint(select(opaque.at[i] > 0.0f, code, Float(3.0f))) << (uint)(2 * i));
  }
  keepIf(error < best.error, block, error, best);
}

// The channels are whole numbers from 0 to 255. A texel whose alpha is below `cutoff` becomes transparent.
BCN_STEP Block encodeBc1(BCN_REF(Texels) texels, float cutoff) {
  PerTexel opaque;
  Float count = 0.0f;
  BCN_EACH_TEXEL(i) {
    opaque.at[i] = select(texels.channel[3].at[i] < cutoff, Float(0.0f), Float(1.0f));
    count += opaque.at[i];
  }
  const Bool holes = count < 16.0f;
  const Float top = select(holes, Float(2.0f), Float(3.0f));
  const Spread spread = spreadOf<0, 3>(texels, opaque);
  const Line fitted = fitLine<0, 3>(texels, opaque, spread, axisOf<0, 3>(spread), top, 255.0f);
  Line flat = noLine();
  flat.end[0] = flat.end[1] = spread.mean;

  Candidate best;
  best.block = emptyBlock();
  best.error = kHuge;
  Line codes = noLine();
  Line values = noLine();
  BCN_EACH(c, 0, 3) roundEnds(fitted, c, Float(c == 1 ? 64.0f : 32.0f), 0.5f, codes, values);
  tryBc1(texels, opaque, holes, codes, values, best);
  // A block of nearly one colour does better with that colour at the line's second point.
  BCN_EACH(k, 0, 3) roundEnds(flat, k, Float(k == 1 ? 64.0f : 32.0f), 2.0f, codes, values);
  tryBc1(texels, opaque, holes, codes, values, best);
  return best.block;
}
