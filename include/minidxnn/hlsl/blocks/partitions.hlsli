// BC6H and BC7 may divide a block into two sets of texels, in one of 32 ways, and give each its own line. BC7 has 32
// more ways, which gained under 0.04 dB on real materials.

// The search visits the partitions in an order in which one of the sets changes by at most four texels at a time.
struct PartitionStop {
  uint partition;  // 0xPPAMMMM: its number; the second set's anchor, whose index has no top bit; the changing set.
  uint changes;    // A byte for each: 0x0i if texel i joins the set, 0x1i if it leaves, or 0x20 for none.
  float size;      // Of the set.
};

static const PartitionStop kPartitionTour[32] = {
    {0x1683100, 0x080C0D20, 3.0f}, {0x1287100, 0x0E202020, 4.0f}, {0x0FFF000, 0x0F182020, 4.0f},
    {0x0BFE800, 0x0B1C2020, 4.0f}, {0x08FC800, 0x1D202020, 3.0f}, {0x04FC880, 0x07202020, 4.0f},
    {0x07FEC80, 0x0A0D2020, 6.0f}, {0x03FECC8, 0x03062020, 8.0f}, {0x06FFEC8, 0x090C2020, 10.0f},
    {0x0AFFE80, 0x13162020, 8.0f}, {0x0DFFF00, 0x08172020, 8.0f}, {0x10FF710, 0x041B2020, 8.0f},
    {0x132F731, 0x00052020, 10.0f}, {0x182F773, 0x01062020, 12.0f}, {0x142FF73, 0x0B202020, 13.0f},
    {0x112FF71, 0x11202020, 12.0f}, {0x0EFFFF0, 0x07102020, 12.0f}, {0x0CFFFE8, 0x03142020, 12.0f},
    {0x09FFFEC, 0x02202020, 13.0f}, {0x05FFEEC, 0x18202020, 12.0f}, {0x02FEEEE, 0x011C2020, 12.0f},
    {0x198CEEF, 0x001D2020, 12.0f}, {0x1588CEF, 0x191E2020, 10.0f}, {0x17F8CCE, 0x10152020, 8.0f},
    {0x00FCCCC, 0x0E112020, 8.0f}, {0x01F8888, 0x12161A1E, 4.0f}, {0x1A29999, 0x0004080C, 8.0f},
    {0x1F2399C, 0x020D101F, 8.0f}, {0x1E2718E, 0x010E141B, 8.0f}, {0x1D8F00F, 0x000F1718, 8.0f},
    {0x1C8E817, 0x040B131C, 8.0f}, {0x1B2C993, 0x0708121D, 8.0f}};

struct Partition {
  Uint number;
  Float anchor;  // Of the second set. The first's is texel 0.
  PerTexel sets[2];
};

// Sums of z and of z squared, where z = u + iv is a texel's place in the plane of the block's two widest axes.
struct PlaneSums {
  Float u;
  Float v;
  Float realPart;
  Float imaginary;
};

inline PlaneSums sumOf(BCN_IN(PlaneSums) a, BCN_IN(PlaneSums) b) {
  PlaneSums sum;
  sum.u = a.u + b.u;
  sum.v = a.v + b.v;
  sum.realPart = a.realPart + b.realPart;
  sum.imaginary = a.imaginary + b.imaginary;
  return sum;
}

inline Float modulus(Float realPart, Float imaginary) { return sqrt(realPart * realPart + imaginary * imaginary); }

// The partition whose two lines are expected to leave the least error.
//
// In the plane, a set's scatter has the eigenvalues (T + D) / 2 and (T - D) / 2, where T is the sum of |z - mean|^2 and
// D is |the sum of (z - mean)^2|. A line leaves all of the smaller, and a share q of the larger, as its points are
// few. So the best partition has the most of D + D' + (1 + q) / (1 - q) * (the scatter between the two sets).
template <int END>
BCN_STEP Partition choosePartition(BCN_REF(Texels) texels, BCN_IN(Spread) spread, BCN_IN(Axis) axis) {
  Spread across = spread;
  BCN_EACH(c, 0, END) {
    BCN_EACH(k, 0, END) across.scatter[c].at[k] -= axis.scatter * axis.direction.at[c] * axis.direction.at[k];
  }
  const Axis second = axisOf<0, END>(across);
  const Float middleU = dotOf<0, END>(spread.mean, axis.direction);
  const Float middleV = dotOf<0, END>(spread.mean, second.direction);
  PlaneSums places[33];  // What each change adds.
  places[32].u = places[32].v = places[32].realPart = places[32].imaginary = 0.0f;
  Float allReal = 0.0f;
  Float allImaginary = 0.0f;
  BCN_EACH_TEXEL(i) {
    const Float u = dotOfTexel<0, END>(texels, i, axis.direction) - middleU;
    const Float v = dotOfTexel<0, END>(texels, i, second.direction) - middleV;
    places[i].u = u;
    places[i].v = v;
    places[i].realPart = u * u - v * v;
    places[i].imaginary = (u + u) * v;
    places[16 + i].u = 0.0f - u;
    places[16 + i].v = 0.0f - v;
    places[16 + i].realPart = 0.0f - places[i].realPart;
    places[16 + i].imaginary = 0.0f - places[i].imaginary;
    allReal += places[i].realPart;
    allImaginary += places[i].imaginary;
  }

  const float kBetween = 1.04f;  // q is 0.02.
  PlaneSums sums = places[32];
  Float most = -1.0f;
  Uint best = kPartitionTour[0].partition;
  BCN_LOOP(stop, 0, 32) {
    // Always four changes: a CPU mispredicts a loop over the masks' bits.
    PlaneSums change = places[kPartitionTour[stop].changes >> 24];
    BCN_EACH(n, 0, 3) change = sumOf(change, places[(kPartitionTour[stop].changes >> (8 * n)) & 0xFFu]);
    sums = sumOf(sums, change);

    // The places are centred, so the other set's sum of z is minus this one's.
    const float share = 1.0f / kPartitionTour[stop].size;
    const float otherShare = 1.0f / (16.0f - kPartitionTour[stop].size);
    const Float uu = sums.u * sums.u;
    const Float vv = sums.v * sums.v;
    const Float realPart = uu - vv;
    const Float imaginary = (sums.u + sums.u) * sums.v;
    const Float gain =
        (uu + vv) * (kBetween * (share + otherShare)) +
        modulus(sums.realPart - realPart * share, sums.imaginary - imaginary * share) +
        modulus(allReal - sums.realPart - realPart * otherShare, allImaginary - sums.imaginary - imaginary * otherShare);
    best = select(gain > most, Uint(kPartitionTour[stop].partition), best);
    most = max(most, gain);
  }

  Partition partition;
  partition.number = best >> 20u;
  partition.anchor = toFloat((best >> 16u) & 15u);
  BCN_EACH_TEXEL(j) {
    partition.sets[1].at[j] = toFloat(((best >> (uint)j) ^ best) & 1u);
    partition.sets[0].at[j] = 1.0f - partition.sets[1].at[j];
  }
  return partition;
}

// The index of a set's anchor must be in the lower half. Says whether the line has to be reversed for that, and if so
// counts the members' indices from the other end.
BCN_STEP Bool turnToAnchor(BCN_INOUT(PerTexel) indices, BCN_REF(PerTexel) members, Float anchor, Float top) {
  Float index = indices.at[0];
  BCN_EACH_TEXEL(i) index = select(anchor == Float((float)i), indices.at[i], index);
  const Bool turn = index + index > top;
  BCN_EACH_TEXEL(j) indices.at[j] = select(turn && members.at[j] > 0.0f, top - indices.at[j], indices.at[j]);
  return turn;
}
