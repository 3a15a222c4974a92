// BC6H, unsigned: one line or two through the bits of halves, which are nearly their logarithms. A mode with more bits
// for the first end has fewer for the others, which it stores as differences from that one.

struct Bc6hMode {
  uint code;
  uint codeBits;
  float levels;  // Of an end.
  float reach;   // The largest difference that it holds, or 0 if it stores the ends themselves.
  int firstRun;
};

// Those for one line, and then those for two, each from coarse to fine. Direct3D numbers them 11, 12, 13, 14; and 10,
// 2, 7, 6, 1.
static const Bc6hMode kBc6hModes[9] = {
    {0x03, 5, 1024.0f, 0.0f, 0},  {0x07, 5, 2048.0f, 255.0f, 6}, {0x0B, 5, 4096.0f, 127.0f, 15},
    {0x0F, 5, 65536.0f, 7.0f, 27}, {0x1E, 5, 64.0f, 0.0f, 51},   {0x01, 2, 128.0f, 31.0f, 74},
    {0x12, 5, 256.0f, 15.0f, 97}, {0x0E, 5, 512.0f, 15.0f, 116}, {0x00, 2, 1024.0f, 15.0f, 135}};
static const int kBc6hRunCount = 154;

// The specification's names for a channel of an end: w and x are the first line's, and y and z the second's.
static const uint kRw = 0x000, kGw = 0x100, kBw = 0x200, kRx = 0x300, kGx = 0x400, kBx = 0x500;
static const uint kRy = 0x600, kGy = 0x700, kBy = 0x800, kRz = 0x900, kGz = 0xA00, kBz = 0xB00;

// What each mode stores between its code and its partition or indices. kGy | 0x30 is bits 3 to 0 of gy.
static const uint kBc6hRuns[kBc6hRunCount] = {
    kRw | 0x90, kGw | 0x90, kBw | 0x90, kRx | 0x90, kGx | 0x90, kBx | 0x90,

    kRw | 0x90, kGw | 0x90, kBw | 0x90, kRx | 0x80, kRw | 0xAA, kGx | 0x80, kGw | 0xAA, kBx | 0x80, kBw | 0xAA,

    kRw | 0x90, kGw | 0x90, kBw | 0x90, kRx | 0x70, kRw | 0xBB, kRw | 0xAA, kGx | 0x70, kGw | 0xBB, kGw | 0xAA,
    kBx | 0x70, kBw | 0xBB, kBw | 0xAA,

    kRw | 0x90, kGw | 0x90, kBw | 0x90,
    kRx | 0x30, kRw | 0xFF, kRw | 0xEE, kRw | 0xDD, kRw | 0xCC, kRw | 0xBB, kRw | 0xAA,
    kGx | 0x30, kGw | 0xFF, kGw | 0xEE, kGw | 0xDD, kGw | 0xCC, kGw | 0xBB, kGw | 0xAA,
    kBx | 0x30, kBw | 0xFF, kBw | 0xEE, kBw | 0xDD, kBw | 0xCC, kBw | 0xBB, kBw | 0xAA,

    kRw | 0x50, kGz | 0x44, kBz | 0x00, kBz | 0x11, kBy | 0x44, kGw | 0x50, kGy | 0x55, kBy | 0x55, kBz | 0x22,
    kGy | 0x44, kBw | 0x50, kGz | 0x55, kBz | 0x33, kBz | 0x55, kBz | 0x44, kRx | 0x50, kGy | 0x30, kGx | 0x50,
    kGz | 0x30, kBx | 0x50, kBy | 0x30, kRy | 0x50, kRz | 0x50,

    kGy | 0x55, kGz | 0x44, kGz | 0x55, kRw | 0x60, kBz | 0x00, kBz | 0x11, kBy | 0x44, kGw | 0x60, kBy | 0x55,
    kBz | 0x22, kGy | 0x44, kBw | 0x60, kBz | 0x33, kBz | 0x55, kBz | 0x44, kRx | 0x50, kGy | 0x30, kGx | 0x50,
    kGz | 0x30, kBx | 0x50, kBy | 0x30, kRy | 0x50, kRz | 0x50,

    kRw | 0x70, kGz | 0x44, kBy | 0x44, kGw | 0x70, kBz | 0x22, kGy | 0x44, kBw | 0x70, kBz | 0x33, kBz | 0x44,
    kRx | 0x50, kGy | 0x30, kGx | 0x40, kBz | 0x00, kGz | 0x30, kBx | 0x40, kBz | 0x11, kBy | 0x30, kRy | 0x50,
    kRz | 0x50,

    kRw | 0x80, kBy | 0x44, kGw | 0x80, kGy | 0x44, kBw | 0x80, kBz | 0x44, kRx | 0x40, kGz | 0x44, kGy | 0x30,
    kGx | 0x40, kBz | 0x00, kGz | 0x30, kBx | 0x40, kBz | 0x11, kBy | 0x30, kRy | 0x40, kBz | 0x22, kRz | 0x40,
    kBz | 0x33,

    kGy | 0x44, kBy | 0x44, kBz | 0x44, kRw | 0x90, kGw | 0x90, kBw | 0x90, kRx | 0x40, kGz | 0x44, kGy | 0x30,
    kGx | 0x40, kBz | 0x00, kGz | 0x30, kBx | 0x40, kBz | 0x11, kBy | 0x30, kRy | 0x40, kBz | 0x22, kRz | 0x40,
    kBz | 0x33};

// A block of one line has it twice.
struct TwoLines {
  Line set[2];
};

// Returns the finest of the modes from `first` up to `end` that holds the ends, whichever of them turns out to be w.
BCN_STEP Float roundBc6hEnds(BCN_IN(TwoLines) ends, int first, int end, BCN_INOUT(TwoLines) codes,
                             BCN_INOUT(TwoLines) values) {
  Float mode = (float)first;
  Float levels = kBc6hModes[first].levels;
  Color lowest = ends.set[0].end[0];
  Color highest = lowest;
  BCN_EACH(e, 1, 4) BCN_EACH(c, 0, 3) {
    lowest.at[c] = min(lowest.at[c], ends.set[e >> 1].end[e & 1].at[c]);
    highest.at[c] = max(highest.at[c], ends.set[e >> 1].end[e & 1].at[c]);
  }
  BCN_LOOP(finer, first + 1, end) {
    const float scale = kBc6hModes[finer].levels / 65536.0f;
    Float reach = 0.0f;
    BCN_EACH(c, 0, 3) reach = max(reach, trunc(highest.at[c] * scale) - trunc(lowest.at[c] * scale));
    const Bool holds = reach < kBc6hModes[finer].reach + 1.0f;
    mode = select(holds, Float((float)finer), mode);
    levels = select(holds, Float(kBc6hModes[finer].levels), levels);
  }
  const Float step = 65536.0f / levels;
  BCN_EACH(n, 0, 4) BCN_EACH(c, 0, 3) {
    const Float code = trunc(ends.set[n >> 1].end[n & 1].at[c] * levels * (1.0f / 65536.0f));
    const Float value = select(code == levels - 1.0f, Float(65535.0f), trunc((code + 0.5f) * step));
    codes.set[n >> 1].end[n & 1].at[c] = code;
    values.set[n >> 1].end[n & 1].at[c] = select(code > 0.0f, value, code);
  }
  return mode;
}

// All that comes before the partition or the indices.
BCN_STEP Block putBc6hEnds(BCN_IN(TwoLines) codes, Float mode, int first, int end) {
  Block result = emptyBlock();
  BCN_LOOP(each, first, end) {
    const Bool chosen = mode == Float((float)each);
    if (!any(chosen)) continue;
    Uint fields[12];
    BCN_EACH(e, 0, 4) BCN_EACH(c, 0, 3) {
      fields[3 * e + c] = toUint(codes.set[e >> 1].end[e & 1].at[c]);
      if (e > 0 && kBc6hModes[each].reach > 0.0f) fields[3 * e + c] = fields[3 * e + c] - fields[c];
    }
    Block block = emptyBlock();
    put<uint>(block, Uint(kBc6hModes[each].code), kBc6hModes[each].codeBits);
    const int endRun = each == 8 ? kBc6hRunCount : kBc6hModes[each + 1].firstRun;
    BCN_LOOP(index, kBc6hModes[each].firstRun, endRun) {
      const uint run = kBc6hRuns[index];
      put<uint>(block, fields[run >> 8] >> (run & 15u), ((run >> 4) & 15u) - (run & 15u) + 1u);
    }
    result = selectBlock(chosen, block, result);
  }
  return result;
}

// The channels are the bits of halves as numbers, from 0 to 0x7BFF.
BCN_STEP Block encodeBc6h(BCN_REF(Texels) halves) {
  // A decoder interpolates in 16 bits, and then takes 31/64 of the result, rounded down.
  Texels texels = halves;
  BCN_EACH(c, 0, 3) BCN_EACH_TEXEL(i) texels.channel[c].at[i] = (halves.channel[c].at[i] + 0.5f) * (64.0f / 31.0f);
  BCN_FIXED PerTexel whole = allAt(1.0f);
  const Spread spread = spreadOf<0, 3>(texels, whole);
  const Axis axis = axisOf<0, 3>(spread);

  TwoLines ends;
  ends.set[0] = ends.set[1] = fitLine<0, 3>(texels, whole, spread, axis, Float(15.0f), 65535.0f);
  TwoLines codes = ends;
  TwoLines values = ends;
  Float mode = roundBc6hEnds(ends, 0, 4, codes, values);
  PerTexel indices = allAt(0.0f);
  Candidate best;
  best.error = assignPoints<0, 3>(texels, whole, values.set[0], Float(15.0f), indices);
  const Bool turn = turnToAnchor(indices, whole, Float(0.0f), Float(15.0f));
  codes.set[0] = selectLine(turn, reversed(codes.set[0]), codes.set[0]);
  best.block = putBc6hEnds(codes, mode, 0, 4);
  putIndices(best.block, indices, Float(15.0f), Float(4.0f), Float(0.0f));

  BCN_FIXED Partition partition = choosePartition<3>(texels, spread, axis);
  BCN_LOOP(s, 0, 2) {
    const Spread part = spreadOf<0, 3>(texels, partition.sets[s]);
    ends.set[s] = fitLine<0, 3>(texels, partition.sets[s], part, axisOf<0, 3>(part), Float(7.0f), 65535.0f);
  }
  mode = roundBc6hEnds(ends, 4, 9, codes, values);
  indices = allAt(0.0f);
  Float error = 0.0f;
  BCN_LOOP(t, 0, 2) {
    error += assignPoints<0, 3>(texels, partition.sets[t], values.set[t], Float(7.0f), indices);
    const Bool turnSet = turnToAnchor(indices, partition.sets[t], partition.anchor * (float)t, Float(7.0f));
    codes.set[t] = selectLine(turnSet, reversed(codes.set[t]), codes.set[t]);
  }
  const Bool better = error < best.error;
  if (!any(better)) return best.block;
  Block block = putBc6hEnds(codes, select(better, mode, Float(0.0f)), 4, 9);
  put<uint>(block, partition.number, 5u);
  putIndices(block, indices, Float(7.0f), Float(3.0f), partition.anchor);
  return selectBlock(better, block, best.block);
}
