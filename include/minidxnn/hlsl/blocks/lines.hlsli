// Every format stores some of a block's texels as evenly spaced points on a line between two colours. This finds the
// line, and each texel's point. The templates work on the channels from FIRST up to END.

// A number for each texel of a block, row by row.
struct PerTexel {
  Float at[16];
};

struct Texels {
  PerTexel channel[4];
};

struct Color {
  Float at[4];
};

struct Line {
  Color end[2];
};

// How some texels lie about their mean.
struct Spread {
  Float count;
  Color mean;
  Color scatter[4];  // Their covariance times their count.
};

// The direction in which a spread is widest, or zero if it has none, and the scatter along it.
struct Axis {
  Color direction;
  Float scatter;
};

static const float kTiny = 1e-6f;
static const float kHuge = 1e30f;

// A number near x, from 0 to `top`.
inline Float within(Float x, Float top) { return min(max(x, Float(0.0f)), top); }
inline Float nearest(Float x, Float top) { return trunc(within(x, top) + 0.5f); }

// A set of texels is a PerTexel that is 1 for its members, and 0 for the rest.
inline PerTexel allAt(float value) {
  PerTexel result;
  BCN_EACH_TEXEL(i) result.at[i] = value;
  return result;
}

inline Line noLine() {
  Line result;
  BCN_EACH(c, 0, 4) result.end[0].at[c] = result.end[1].at[c] = 0.0f;
  return result;
}

inline Line selectLine(Bool condition, BCN_IN(Line) ifTrue, BCN_IN(Line) ifFalse) {
  Line result;
  BCN_EACH(e, 0, 2) BCN_EACH(c, 0, 4) {
    result.end[e].at[c] = select(condition, ifTrue.end[e].at[c], ifFalse.end[e].at[c]);
  }
  return result;
}

inline Line reversed(BCN_IN(Line) ends) {
  Line result;
  result.end[0] = ends.end[1];
  result.end[1] = ends.end[0];
  return result;
}

template <int FIRST, int END>
inline Float dotOf(BCN_IN(Color) a, BCN_IN(Color) b) {
  Float sum = a.at[FIRST] * b.at[FIRST];
  BCN_EACH(c, FIRST + 1, END) sum += a.at[c] * b.at[c];
  return sum;
}

template <int FIRST, int END>
inline Float dotOfTexel(BCN_REF(Texels) texels, int i, BCN_IN(Color) direction) {
  Float sum = texels.channel[FIRST].at[i] * direction.at[FIRST];
  BCN_EACH(c, FIRST + 1, END) sum += texels.channel[c].at[i] * direction.at[c];
  return sum;
}

template <int FIRST, int END>
inline Float traceOf(BCN_IN(Spread) spread) {
  Float sum = 0.0f;
  BCN_EACH(c, FIRST, END) sum += spread.scatter[c].at[c];
  return sum;
}

template <int FIRST, int END>
BCN_STEP Spread spreadOf(BCN_REF(Texels) texels, BCN_REF(PerTexel) members) {
  Float count = 0.0f;
  Color sum;
  Color products[4];
  BCN_EACH(c, 0, 4) {
    sum.at[c] = 0.0f;
    BCN_EACH(k, 0, 4) products[c].at[k] = 0.0f;
  }
  BCN_EACH_TEXEL(i) {
    Color offset;  // From the first texel, so that large values do not drown small differences.
    count += members.at[i];
    BCN_EACH(c, FIRST, END) {
      offset.at[c] = (texels.channel[c].at[i] - texels.channel[c].at[0]) * members.at[i];
      sum.at[c] += offset.at[c];
      BCN_EACH(k, FIRST, c + 1) products[c].at[k] += offset.at[c] * offset.at[k];
    }
  }
  Spread spread;
  spread.count = max(count, Float(1.0f));
  const Float share = 1.0f / spread.count;
  BCN_EACH(c, 0, 4) {
    spread.mean.at[c] = texels.channel[c].at[0] + sum.at[c] * share;
    BCN_EACH(k, 0, c + 1) {
      spread.scatter[c].at[k] = spread.scatter[k].at[c] = products[c].at[k] - sum.at[c] * share * sum.at[k];
    }
  }
  return spread;
}

// By power iteration, from the row of the channel that varies most.
template <int FIRST, int END>
BCN_STEP Axis axisOf(BCN_IN(Spread) spread) {
  Color direction = spread.scatter[FIRST];
  Float widest = spread.scatter[FIRST].at[FIRST];
  BCN_EACH(c, FIRST + 1, END) {
    const Bool wider = spread.scatter[c].at[c] > widest;
    widest = max(widest, spread.scatter[c].at[c]);
    BCN_EACH(k, FIRST, END) direction.at[k] = select(wider, spread.scatter[c].at[k], direction.at[k]);
  }
  const Float scale = select(widest > 0.01f, 1.0f / max(widest, Float(0.01f)), Float(0.0f));
  BCN_EACH(c, FIRST, END) direction.at[c] *= scale;
  Color before = direction;
  BCN_EACH(step, 0, 2) {
    before = direction;
    BCN_EACH(c, FIRST, END) direction.at[c] = dotOf<FIRST, END>(spread.scatter[c], before) * scale;
  }
  const Float squared = dotOf<FIRST, END>(direction, direction) + kTiny;
  const Float shrink = 1.0f / sqrt(squared);
  Axis axis;
  axis.scatter = widest * squared / (abs(dotOf<FIRST, END>(direction, before)) + kTiny);
  axis.direction = direction;
  BCN_EACH(c, FIRST, END) axis.direction.at[c] *= shrink;
  return axis;
}

// The line whose `top` + 1 points best serve the members. They take points spaced over their whole extent along the
// axis, and least squares then gives the ends, which are kept from 0 to `limit`.
template <int FIRST, int END>
BCN_STEP Line fitLine(BCN_REF(Texels) texels, BCN_REF(PerTexel) members, BCN_IN(Spread) spread, BCN_IN(Axis) axis,
                      Float top, float limit) {
  const Float middle = dotOf<FIRST, END>(spread.mean, axis.direction);
  PerTexel along;
  Float lowest = 0.0f;
  Float highest = 0.0f;
  BCN_EACH_TEXEL(i) {
    along.at[i] = (dotOfTexel<FIRST, END>(texels, i, axis.direction) - middle) * members.at[i];
    lowest = min(lowest, along.at[i]);
    highest = max(highest, along.at[i]);
  }
  const Float scale = top / (highest - lowest + 0.001f);
  const Float start = 0.5f - lowest * scale;

  Float sum = 0.0f;
  Float squares = 0.0f;
  Color products;
  BCN_EACH(c, 0, 4) products.at[c] = 0.0f;
  BCN_EACH_TEXEL(j) {
    const Float index = trunc(along.at[j] * scale + start) * members.at[j];
    sum += index;
    squares += index * index;
    BCN_EACH(c, FIRST, END) products.at[c] += index * texels.channel[c].at[j];
  }
  const Float meanIndex = sum / spread.count;
  const Float inverse = 1.0f / max(squares - sum * meanIndex, Float(0.5f));
  Line ends = noLine();
  BCN_EACH(c, FIRST, END) {
    const Float slope = (products.at[c] - sum * spread.mean.at[c]) * inverse;
    const Float first = spread.mean.at[c] - slope * meanIndex;
    ends.end[0].at[c] = within(first, Float(limit));
    ends.end[1].at[c] = within(first + slope * top, Float(limit));
  }
  return ends;
}

// Adds to `indices` each member's nearest point on a line as a decoder has it, and returns their squared error. With a
// fourth channel, an alpha of 0 or 255 that does not stay so costs more than any other error can.
template <int FIRST, int END>
BCN_STEP Float assignPoints(BCN_REF(Texels) texels, BCN_REF(PerTexel) members, BCN_IN(Line) ends, Float top,
                            BCN_INOUT(PerTexel) indices) {
  Color direction = ends.end[1];
  BCN_EACH(c, FIRST, END) direction.at[c] -= ends.end[0].at[c];
  Color perWeight = direction;
  Color rounded = ends.end[0];
  const Float scale = top / (dotOf<FIRST, END>(direction, direction) + kTiny);
  BCN_EACH(c, FIRST, END) {
    direction.at[c] *= scale;
    perWeight.at[c] *= 1.0f / 64.0f;
    rounded.at[c] += 0.5f;
  }
  const Float start = dotOf<FIRST, END>(ends.end[0], direction);
  const Float weightPerIndex = 64.0f / top;
  Float total = 0.0f;
  BCN_EACH_TEXEL(i) {
    const Float index = nearest(dotOfTexel<FIRST, END>(texels, i, direction) - start, top);
    const Float weight = trunc(index * weightPerIndex + 0.5f);  // This gives all three of BC7's tables.
    Float error = 0.0f;
    BCN_EACH(c, FIRST, END) {
      const Float wanted = texels.channel[c].at[i];
      const Float miss = trunc(rounded.at[c] + perWeight.at[c] * weight) - wanted;
      error += miss * miss;
      if (FIRST == 0 && c == 3) error += select(abs(wanted - 127.5f) > 127.0f, abs(miss) * 1e7f, Float(0.0f));
    }
    total += error * members.at[i];
    indices.at[i] += index * members.at[i];
  }
  return total;
}
