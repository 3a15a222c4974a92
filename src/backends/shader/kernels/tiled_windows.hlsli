// The cells that one feature of a block has in the four levels, and the taps that read them.

#include "tiled_block.hlsli"

WRITE_BUFFER(g_groups, 2);
WRITE_BUFFER(g_latents0, 4);
WRITE_BUFFER(g_latents1, 5);
WRITE_BUFFER(g_latents2, 6);
WRITE_BUFFER(g_latents3, 7);

// The windows follow each other, and those of levels 0 and 1 have taps.
static const int kTappedCells = 34 * 18 + 18 * 10;
static const int kWindowCells = kTappedCells + 10 * 6 + 4 * 3;
// A thread takes a run: up to four cells of one of the block's own groups, or one of a ring.
static const int kRunCells = 4;
static const int kOwnRuns = 128 + 32 + 8 + 2;
static const int kRuns = kOwnRuns + 100 + 52 + 28 + 10;

int ownCells(int level) { return kBlockTexels >> 2 * cellShift(level); }
int ringCells(int level) { return windowWidth(level) * windowHeight(level) - ownCells(level); }
int cellsPerRun(int level) { return level == kBase ? 1 : kRunCells; }

int cellIndex(int level, int x, int y) {
  int first = 0;
  UNROLL for (int i = 0; i < kBase; ++i) first += i < level ? windowWidth(i) * windowHeight(i) : 0;
  return first + y * windowWidth(level) + x;
}

// One level of a block. A cell beyond the mip stands for the nearest in it.
struct Window {
  int level;
  LevelPlace place;
  int2 corner;  // The mip's cell at its own first.
  int2 first;   // The cells that lie in the mip.
  int2 last;
};

Window windowOf(BlockPlace block, int level) {
  Window window;
  window.level = level;
  window.place = g_places.Load<LevelPlace>((block.mip * kLevels + level) * sizeof(LevelPlace));
  const int2 size = int2(windowWidth(level), windowHeight(level));
  window.corner = int2(block.x, block.y) * (size - 2) - 1;
  window.first = max(-window.corner, int2(0, 0));
  window.last = min((int2(window.place.across, window.place.down) << groupShift(level)) - window.corner, size) - 1;
  return window;
}

int nearestCell(Window window, int x, int y) {
  return cellIndex(window.level, clamp(x, window.first.x, window.last.x), clamp(y, window.first.y, window.last.y));
}

struct Run {
  Window window;
  int x;
  int y;
  int cells;
  bool isOwn;
  bool exists;  // In the mip, and in a level that has the feature.
  uint group;
  uint latent;
};

int2 cellOf(Run run, int i) {
  const int shift = groupShift(run.window.level);
  return int2(run.x + (i & ((1 << shift) - 1)), run.y + (i >> shift));
}

// The own runs come first, level by level and group by group, and then the rings.
Run runAt(int index, BlockPlace block, int feature) {
  Run run;
  run.isOwn = index < kOwnRuns;
  if (!run.isOwn) index -= kOwnRuns;
  int level = 0;
  UNROLL for (int i = 0; i < kBase; ++i) {
    const int count = run.isOwn ? ownCells(i) / kRunCells : ringCells(i);
    if (level == i && index >= count) {
      index -= count;
      ++level;
    }
  }
  const int shift = groupShift(level);
  const int mask = (1 << shift) - 1;
  run.cells = run.isOwn ? cellsPerRun(level) : 1;
  if (run.isOwn) {
    const int cell = index * run.cells;
    const int tile = cell >> 2 * shift;
    run.x = 1 + ((tile & 3) << shift) + (cell & mask);
    run.y = 1 + (tile >> 2 << shift) + (cell >> shift & mask);
  } else {
    const int width = windowWidth(level);
    const int side = index - 2 * width;
    run.x = side >= 0 ? (side & 1) * (width - 1) : index < width ? index : index - width;
    run.y = side >= 0 ? 1 + (side >> 1) : index < width ? 0 : windowHeight(level) - 1;
  }

  run.window = windowOf(block, level);
  const LevelPlace place = run.window.place;
  run.exists = feature < place.features && nearestCell(run.window, run.x, run.y) == cellIndex(level, run.x, run.y);
  const int column = run.window.corner.x + run.x;
  const int row = run.window.corner.y + run.y;
  const uint group = (uint)((row >> shift) * place.across + (column >> shift)) * place.features + feature;
  run.group = place.firstGroup + group;
  run.latent = place.firstLatent + (group << 2 * shift) + ((row & mask) << shift) + (column & mask);
  return run;
}

Group groupOf(Run run) { return g_groups.Load<Group>(run.group * sizeof(Group)); }

// Another block may be adding to the momentum of a cell of the base meanwhile, which nothing here reads.
uint4 latentsOf(Run run) {
  uint4 latents = uint4(0, 0, 0, 0);
  if (run.cells == 1) {
    IN_BANK(run.latent, latents.x =, g_latents, Load(offsetInBank(run.latent)))
  } else {
    IN_BANK(run.latent, latents =, g_latents, Load4(offsetInBank(run.latent)))
  }
  return latents;
}

float gainOf(int mip, int level, int feature) { return mipSetting(mip, 0, level * kPlanes + feature); }
float shrinkOf(int mip, int level, int feature) { return mipSetting(mip, kShrinksAt, level * kPlanes + feature); }
float tapScaleOf(int level, int feature) {
  return g_step.Load<float>(kTapScalesAt + 4 * (level * kTapFeatures + feature));
}

GroupView viewOfRun(Run run, Group group, BlockPlace block, int feature, Phase phase) {
  const int level = run.window.level;
  // An index that is not a constant would send the phase to memory.
  UNROLL for (int i = 1; i < kLevels; ++i) phase.settled[0] = level == i ? phase.settled[i] : phase.settled[0];
  GroupView view = viewOf(group, 0, phase);
  if (comesAfter(blockAt(block), run.x == 0 || run.x == windowWidth(level) - 1,
                 run.y == 0 || run.y == windowHeight(level) - 1)) {
    view.growth = 1 / shrinkOf(block.mip, level, feature);
  }
  return view;
}

// An input's place among the live ones, or -1.
int rowOfInput(int input) {
  const uint word = input < 32 ? g_tiled.liveLow : g_tiled.liveHigh;
  const uint bit = 1u << (input & 31);
  return (word & bit) == 0 ? -1 : (int)(countbits(word & (bit - 1)) + (input < 32 ? 0 : countbits(g_tiled.liveLow)));
}

// A feature's taps are 3 x 3 cells of level 0 and 2 x 2 of level 1. These give the row of the one at (x, y), or -1.
// Four texels side by side, from a multiple of four, reach six columns of the one and four of the other.
//
// No array of Windows serves the two: NVIDIA's driver 580 loses an element of one that a rolled loop indexes.

int rowOfFineTap(int x, int y, int feature) {
  const int place = 3 * y + x;
  if (place == 4) return rowOfInput(extraInput(feature));
  const int row = rowOfInput(kFirstNeighbourInput + kTapFeatures * (place < 4 ? place : place - 1) + feature);
  return feature < kNeighbourFeatures ? row : -1;
}

int rowOfCoarseTap(int x, int y, int feature) {
  return rowOfInput(kFirstCellInput + kTapFeatures * (2 * y + x) + feature);
}
