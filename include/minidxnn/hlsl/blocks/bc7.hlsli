// BC7. A block tries one candidate of each of three families, and keeps the one with the least error:
//   - one line of 16 points (mode 6);
//   - a line for one channel, and another for the rest (modes 4 and 5);
//   - a line for each of two sets of texels (modes 1 and 3 if it is opaque, and otherwise 7).
// Within a family, the block's scatter decides. END is 3 for an opaque block, and 4 for any other.

// The share of the scatter along a line that is left as error by 4 points, and by 8.
static const float kLeftByFour = 0.055f;
static const float kLeftByEight = 0.011f;

// Ends whose channels all have one lowest bit, their parity, which the codes leave out.
struct ParityEnds {
  Line codes;
  Line values;
  Float parity[2];
};

// Whether a channel is 0 in every texel, or 255. One texel that differs moves the mean by at least 1/16.
inline Bool isEmpty(Float mean) { return mean < 0.03f; }
inline Bool isFull(Float mean) { return mean > 254.97f; }

// An empty channel stays so only between even ends, and a full one only between odd ends.
struct ParityNeeds {
  Bool even;
  Bool odd;
};

// Of the first COUNT channels.
template <int COUNT>
inline ParityNeeds parityNeedsOf(BCN_IN(Spread) spread) {
  ParityNeeds needs;
  needs.even = isEmpty(spread.mean.at[0]);
  needs.odd = isFull(spread.mean.at[0]);
  BCN_EACH(c, 1, COUNT) {
    needs.even = needs.even || isEmpty(spread.mean.at[c]);
    needs.odd = needs.odd || isFull(spread.mean.at[c]);
  }
  return needs;
}

// `levels` counts the parity. With `together`, both ends have the same.
template <int END>
BCN_STEP ParityEnds roundWithParity(BCN_IN(Line) ends, Float levels, Bool together, BCN_IN(ParityNeeds) needs) {
  const Float scale = (levels - 1.0f) * (0.5f / 255.0f);
  const Float top = 0.5f * levels - 1.0f;
  const Float expansion = expansionOf(levels);
  Float oddCosts[2];  // Beyond what an even end costs.
  BCN_EACH(e, 0, 2) {
    oddCosts[e] = 0.0f;
    BCN_EACH(c, 0, END) {
      const Float place = ends.end[e].at[c] * scale;
      const Float evenMiss = place - nearest(place, top);
      const Float oddMiss = place - 0.5f - nearest(place - 0.5f, top);
      oddCosts[e] += oddMiss * oddMiss - evenMiss * evenMiss;
    }
  }
  ParityEnds result;
  result.codes = result.values = noLine();
  BCN_EACH(n, 0, 2) {
    const Float cost = select(together, oddCosts[0] + oddCosts[1], oddCosts[n]);
    result.parity[n] = select(needs.odd || (!needs.even && cost < 0.0f), Float(1.0f), Float(0.0f));
  }
  BCN_EACH(k, 0, END) {
    Float missed = 0.0f;
    BCN_EACH(e, 0, 2) {
      const Float code = nearest((ends.end[e].at[k] + 0.5f * missed) * scale - 0.5f * result.parity[e], top);
      result.codes.end[e].at[k] = code;
      result.values.end[e].at[k] = trunc((code + code + result.parity[e]) * expansion);
      missed = ends.end[e].at[k] - result.values.end[e].at[k];
    }
  }
  return result;
}

inline void turnParityEnds(Bool turn, BCN_INOUT(ParityEnds) ends) {
  ends.codes = selectLine(turn, reversed(ends.codes), ends.codes);
  const Float first = ends.parity[0];
  ends.parity[0] = select(turn, ends.parity[1], first);
  ends.parity[1] = select(turn, first, ends.parity[1]);
}

// One channel of both ends, as one field.
inline Uint pairOf(BCN_IN(Line) codes, int c, Float levels) {
  return toUint(codes.end[0].at[c] + levels * codes.end[1].at[c]);
}

template <int END>
inline void tryOneLine(BCN_REF(Texels) texels, BCN_REF(PerTexel) whole, BCN_IN(Spread) spread, BCN_IN(Axis) axis,
                       Bool wanted, BCN_INOUT(Candidate) best) {
  const Float top = 15.0f;
  const ParityNeeds needs = parityNeedsOf<4>(spread);  // This mode stores an opaque block's alpha too.
  ParityEnds ends = roundWithParity<END>(fitLine<0, END>(texels, whole, spread, axis, top, 255.0f), Float(256.0f),
                                         top < 0.0f, needs);
  PerTexel indices = allAt(0.0f);
  const Float error = assignPoints<0, END>(texels, whole, ends.values, top, indices);
  const Bool better = wanted && !(needs.even && needs.odd) && error < best.error;
  if (!any(better)) return;

  turnParityEnds(turnToAnchor(indices, whole, Float(0.0f), top), ends);
  Block block = emptyBlock();
  put<uint>(block, Uint(1u << 6), 7u);
  BCN_EACH(c, 0, 4) put<uint>(block, c < END ? pairOf(ends.codes, c, Float(128.0f)) : Uint(0x3FFFu), 14u);
  put<uint>(block, toUint(ends.parity[0] + 2.0f * ends.parity[1]), 2u);
  putIndices(block, indices, top, Float(4.0f), Float(0.0f));
  keepIf(better, block, error, best);
}

template <int END>
inline void tryTwoSets(BCN_REF(Texels) texels, BCN_IN(Spread) spread, BCN_IN(Axis) axis, Bool wanted,
                       BCN_INOUT(Candidate) best) {
  BCN_FIXED Partition partition = choosePartition<END>(texels, spread, axis);
  Spread spreads[2];
  Axis axes[2];
  BCN_LOOP(s, 0, 2) {
    spreads[s] = spreadOf<0, END>(texels, partition.sets[s]);
    axes[s] = axisOf<0, END>(spreads[s]);
  }
  // Mode 1 has 8 points where the others have 4, but coarser ends than mode 3.
  const Bool eight = axes[0].scatter + axes[1].scatter > (END == 3 ? 400.0f : kHuge);
  const Float top = select(eight, Float(7.0f), Float(3.0f));
  const Float levels = END == 4 ? Float(64.0f) : select(eight, Float(128.0f), Float(256.0f));
  const ParityNeeds needs = parityNeedsOf<END>(spread);
  ParityEnds ends[2];
  PerTexel indices = allAt(0.0f);
  Float error = 0.0f;
  BCN_LOOP(t, 0, 2) {
    const Line fitted = fitLine<0, END>(texels, partition.sets[t], spreads[t], axes[t], top, 255.0f);
    ends[t] = roundWithParity<END>(fitted, levels, eight, needs);
    error += assignPoints<0, END>(texels, partition.sets[t], ends[t].values, top, indices);
  }
  const Bool better = wanted && !(needs.even && needs.odd) && error < best.error;
  if (!any(better)) return;

  BCN_LOOP(u, 0, 2) {
    turnParityEnds(turnToAnchor(indices, partition.sets[u], partition.anchor * (float)u, top), ends[u]);
  }
  Block block = emptyBlock();
  const Uint mode = END == 4 ? Uint(7u) : select(eight, Uint(1u), Uint(3u));
  const Uint pairBits = END == 4 ? Uint(10u) : select(eight, Uint(12u), Uint(14u));
  put<Uint>(block, ((partition.number << 1u) | 1u) << mode, mode + 7u);
  BCN_EACH(c, 0, END) {
    const Uint pairs = pairOf(ends[0].codes, c, 0.5f * levels) | (pairOf(ends[1].codes, c, 0.5f * levels) << pairBits);
    put<Uint>(block, pairs, pairBits + pairBits);
  }
  const Float parities =
      select(eight, ends[0].parity[0] + 2.0f * ends[1].parity[0],
             ends[0].parity[0] + 2.0f * ends[0].parity[1] + 4.0f * ends[1].parity[0] + 8.0f * ends[1].parity[1]);
  put<Uint>(block, toUint(parities), select(eight, Uint(2u), Uint(4u)));
  putIndices(block, indices, top, select(eight, Float(3.0f), Float(2.0f)), partition.anchor);
  keepIf(better, block, error, best);
}

// How modes 4 and 5 divide the channels and the bits.
struct Planes {
  Float rotation;   // 0 if alpha has its own line; or 1, 2 or 3 if red, green or blue changes place with it.
  Bool fine;        // Mode 5, with finer ends, and 4 points on both lines.
  Bool colorFirst;  // In mode 4, the three channels get the 8 points, and the one gets 4.
};

// `ends` holds the three channels' line, and in its fourth channel the other.
BCN_STEP Block packPlanes(BCN_IN(Planes) planes, BCN_IN(Line) codes, BCN_REF(PerTexel) first,
                          BCN_REF(PerTexel) second) {
  const Float header = select(planes.fine, 32.0f + 64.0f * planes.rotation,
                              32.0f * planes.rotation + select(planes.colorFirst, Float(144.0f), Float(16.0f)));
  Block block = emptyBlock();
  put<uint>(block, toUint(header), 8u);
  const Float levels = select(planes.fine, Float(128.0f), Float(32.0f));
  const Uint pairBits = select(planes.fine, Uint(14u), Uint(10u));
  BCN_EACH(c, 0, 3) put<Uint>(block, pairOf(codes, c, levels), pairBits);
  put<Uint>(block, pairOf(codes, 3, levels + levels), pairBits + 2u);
  putIndices(block, first, Float(3.0f), Float(2.0f), Float(0.0f));
  putIndices(block, second, select(planes.fine, Float(3.0f), Float(7.0f)),
             select(planes.fine, Float(2.0f), Float(3.0f)), Float(0.0f));
  return block;
}

template <int END>
inline Planes choosePlanes(BCN_IN(Spread) spread, Bool solid) {
  // The error of mode 4's coarser ends beyond mode 5's, for one of the three channels and for the one. Both modes hit
  // an empty or a full channel exactly.
  const float kCoarseInColor = 27.0f;
  const float kCoarseAlone = 6.0f;
  Color rounded = spread.mean;
  Float roundedCount = 0.0f;
  BCN_EACH(n, 0, END) {
    rounded.at[n] = select(isEmpty(spread.mean.at[n]) || isFull(spread.mean.at[n]), Float(0.0f), Float(1.0f));
    roundedCount += rounded.at[n];
  }
  Float least = kHuge;
  Float saving = 0.0f;  // Of mode 4 over mode 5.
  Float rotation = 0.0f;
  Float colorScatter = 0.0f;
  Float aloneScatter = 0.0f;
  BCN_EACH(alone, 0, END) {
    Spread rest = spread;
    BCN_EACH(c, 0, END - 1) BCN_EACH(k, 0, END - 1) {
      rest.scatter[c].at[k] = spread.scatter[c == alone ? END - 1 : c].at[k == alone ? END - 1 : k];
    }
    const Float along = axisOf<0, END - 1>(rest).scatter;
    const Float own = spread.scatter[alone].at[alone];
    const Float coarseEnds = kCoarseInColor * roundedCount - (kCoarseInColor - kCoarseAlone) * rounded.at[alone];
    const Float saved = max(max(along, own) * (kLeftByFour - kLeftByEight) - coarseEnds, Float(0.0f));
    const Float error = traceOf<0, END - 1>(rest) - along + (along + own) * kLeftByFour - saved;
    const Bool better = alone == 3 ? solid || error < least : error < least;
    least = min(least, error);
    saving = select(better, saved, saving);
    rotation = select(better, Float((float)((alone + 1) & 3)), rotation);
    colorScatter = select(better, along, colorScatter);
    aloneScatter = select(better, own, aloneScatter);
  }
  Planes planes;
  planes.rotation = rotation;
  planes.fine = saving == Float(0.0f);
  planes.colorFirst = !planes.fine && colorScatter > aloneScatter;
  return planes;
}

// This family has no parities, and keeps an alpha of 0 or 255 exact. So one candidate always keeps what encodeBc7 must.
template <int END>
inline void tryTwoPlanes(BCN_REF(Texels) original, BCN_REF(PerTexel) whole, BCN_IN(Spread) spread, Float leastAlpha,
                         Float mostAlpha, Bool wanted, BCN_INOUT(Candidate) best) {
  const Bool clear = leastAlpha == Float(0.0f);
  const Bool opaque = mostAlpha == Float(255.0f);
  const Planes planes = choosePlanes<END>(spread, clear || opaque);
  Texels texels;
  BCN_EACH_TEXEL(i) {
    Float alone = original.channel[3].at[i];
    BCN_EACH(c, 0, 3) {
      const Bool moves = planes.rotation == Float((float)c + 1.0f);
      texels.channel[c].at[i] = select(moves, original.channel[3].at[i], original.channel[c].at[i]);
      alone = select(moves, original.channel[c].at[i], alone);
    }
    texels.channel[3].at[i] = alone;
  }
  const Float colorTop = select(planes.colorFirst, Float(7.0f), Float(3.0f));
  const Float aloneTop = select(planes.fine || planes.colorFirst, Float(3.0f), Float(7.0f));
  const Spread color = spreadOf<0, 3>(texels, whole);
  const Spread single = spreadOf<3, 4>(texels, whole);
  const Line colorEnds = fitLine<0, 3>(texels, whole, color, axisOf<0, 3>(color), colorTop, 255.0f);
  Line aloneEnds = fitLine<3, 4>(texels, whole, single, axisOf<3, 4>(single), aloneTop, 255.0f);
  if (END == 4) {
    aloneEnds.end[0].at[3] = select(clear, Float(0.0f), aloneEnds.end[0].at[3]);
    aloneEnds.end[1].at[3] = select(opaque, Float(255.0f), aloneEnds.end[1].at[3]);
  }

  const Float levels = select(planes.fine, Float(128.0f), Float(32.0f));
  Line codes = noLine();
  Line values = noLine();
  BCN_EACH(c, 0, 3) roundEnds(colorEnds, c, levels, 0.3f, codes, values);
  roundEnds(aloneEnds, 3, levels + levels, END == 4 ? 0.0f : 0.3f, codes, values);
  PerTexel colorIndices = allAt(0.0f);
  PerTexel aloneIndices = allAt(0.0f);
  const Float error = assignPoints<0, 3>(texels, whole, values, colorTop, colorIndices) +
                      assignPoints<3, 4>(texels, whole, values, aloneTop, aloneIndices);
  const Bool better = wanted && error < best.error;
  if (!any(better)) return;

  const Line turned = selectLine(turnToAnchor(aloneIndices, whole, Float(0.0f), aloneTop), reversed(codes), codes);
  codes = selectLine(turnToAnchor(colorIndices, whole, Float(0.0f), colorTop), reversed(codes), codes);
  BCN_EACH(e, 0, 2) codes.end[e].at[3] = turned.end[e].at[3];
  PerTexel first;
  PerTexel second;
  BCN_EACH_TEXEL(j) {
    first.at[j] = select(planes.colorFirst, aloneIndices.at[j], colorIndices.at[j]);
    second.at[j] = select(planes.colorFirst, colorIndices.at[j], aloneIndices.at[j]);
  }
  keepIf(better, packPlanes(planes, codes, first, second), error, best);
}

// The block's mean colour, exactly: in mode 5 the second point lies a third of the way between ends that are 0 or 2
// apart, which reaches every byte.
BCN_STEP Candidate flatBc7(BCN_IN(Spread) spread) {
  Candidate flat;
  flat.block = emptyBlock();
  flat.error = 0.0f;
  put<uint>(flat.block, Uint(1u << 5), 8u);
  BCN_EACH(c, 0, 4) {
    const Float value = nearest(spread.mean.at[c], Float(255.0f));
    const Float code = trunc(0.5f * value);
    const Float other = code + value - trunc(code * expansionOf(Float(128.0f)));
    put<uint>(flat.block, toUint(c == 3 ? 257.0f * value : code + 128.0f * other), c == 3 ? 16u : 14u);
    flat.error += spread.scatter[c].at[c] + 16.0f * (value - spread.mean.at[c]) * (value - spread.mean.at[c]);
  }
  put<uint>(flat.block, Uint(0x2AAAAAABu), 31u);
  put<uint>(flat.block, Uint(0u), 31u);
  return flat;
}

template <int END>
BCN_STEP Block encodeBc7As(BCN_REF(Texels) texels, Float leastAlpha, Float mostAlpha, Bool chosen) {
  BCN_FIXED PerTexel whole = allAt(1.0f);
  const Spread spread = spreadOf<0, END>(texels, whole);
  Candidate best = flatBc7(spread);
  best.error = select(leastAlpha < mostAlpha, Float(kHuge), best.error);
  const Bool wanted = chosen && best.error > 0.5f;
  if (!any(wanted)) return best.block;
  const Axis axis = axisOf<0, END>(spread);
  tryTwoPlanes<END>(texels, whole, spread, leastAlpha, mostAlpha, wanted, best);
  tryTwoSets<END>(texels, spread, axis, wanted, best);
  tryOneLine<END>(texels, whole, spread, axis, wanted, best);
  return best.block;
}

// The channels are whole numbers from 0 to 255. An alpha of either stays exact, and so does any channel
// that has one of them in the whole block, as a packed mask does.
inline Block encodeBc7(BCN_REF(Texels) texels) {
  Float leastAlpha = 255.0f;
  Float mostAlpha = 0.0f;
  BCN_EACH_TEXEL(i) {
    leastAlpha = min(leastAlpha, texels.channel[3].at[i]);
    mostAlpha = max(mostAlpha, texels.channel[3].at[i]);
  }
  const Bool opaque = leastAlpha == Float(255.0f);
  Block block = emptyBlock();
  if (any(opaque)) block = encodeBc7As<3>(texels, leastAlpha, mostAlpha, opaque);
  if (any(!opaque)) block = selectBlock(opaque, block, encodeBc7As<4>(texels, leastAlpha, mostAlpha, !opaque));
  return block;
}
