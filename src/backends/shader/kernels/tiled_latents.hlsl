// From the gradients of one feature's plane and taps to its latents and groups. tiled_arguments.hlsli explains the
// scheme.

#include "tiled_windows.hlsli"

// A block has eight tiles, each a group in three levels, and two cells of the base.
static const int kTiles = 8;
static const int kOwnGroups = kBase * kTiles + 2;

// The odd widths spread a wave's accesses over the banks.
groupshared float g_plane[kBlockHeight][kBlockWidth + 1];
// The plane's gradient for each row of texels and column of cells, of levels 1 to 3 side by side.
groupshared float g_rowSums[kBlockHeight][kBlockWidth + 1];
groupshared int g_taps[kTappedCells];
// Of each own run: its squared pushes, its pushes outwards, and its gain's gradient.
groupshared float3 g_runSums[kOwnRuns];
// Of each own group: its gain's gradient, and its bits.
groupshared float2 g_groupSums[kOwnGroups];

int firstColumn(int level) { return level == 1 ? 0 : windowWidth(1) + (level == 2 ? 0 : windowWidth(2)); }

// The first texel, along one axis, that blends a cell, and the one after the last.
int2 blendersOf(int level, int cell, int texels) {
  const int reach = 1 << cellShift(level) >> 1;
  return int2(max((2 * cell - 3) * reach, 0), min((2 * cell + 1) * reach, texels));
}

// An outer cell also stands for those beyond it.
float blendWeight(int level, int texel, int cell, int firstCell, int lastCell) {
  return 1 - abs(clamp(windowPosition(level, texel), (float)firstCell, (float)lastCell) - (float)cell);
}

void addToTap(Window window, int x, int y, float units) {
  InterlockedAdd(g_taps[nearestCell(window, x, y)], nearestInteger(units));
}

// With no branch, so that the loads overlap.
float4 tapGradients(uint index, int row, int texel) {
  return loadInput(index, max(row, 0), texel) * (row < 0 ? 0.0f : kTapSumScale);
}

void gatherTaps(uint index, BlockPlace block, int feature, int texel) {
  const int x = texel % kBlockWidth;
  const int y = texel / kBlockWidth;
  const Window fine = windowOf(block, 0);
  UNROLL for (int down = 0; down < 3; ++down) {
    const float4 left = tapGradients(index, rowOfFineTap(0, down, feature), texel);
    const float4 middle = tapGradients(index, rowOfFineTap(1, down, feature), texel);
    const float4 right = tapGradients(index, rowOfFineTap(2, down, feature), texel);
    addToTap(fine, x, y + down, left.x);
    addToTap(fine, x + 1, y + down, left.y + middle.x);
    addToTap(fine, x + 2, y + down, left.z + middle.y + right.x);
    addToTap(fine, x + 3, y + down, left.w + middle.z + right.y);
    addToTap(fine, x + 4, y + down, middle.w + right.z);
    addToTap(fine, x + 5, y + down, right.w);
  }
  const Window coarse = windowOf(block, 1);
  UNROLL for (int second = 0; second < 2; ++second) {
    const float4 left = tapGradients(index, rowOfCoarseTap(0, second, feature), texel);
    const float4 right = tapGradients(index, rowOfCoarseTap(1, second, feature), texel);
    const int row = (y + 1) / 2 + second;
    addToTap(coarse, x / 2, row, left.x);
    addToTap(coarse, x / 2 + 1, row, left.y + left.z + right.x);
    addToTap(coarse, x / 2 + 2, row, left.w + right.y + right.z);
    addToTap(coarse, x / 2 + 3, row, right.w);
  }
}

// Four rows share each weight.
void sumRows(BlockPlace block, int top, int column) {
  const int level = column < firstColumn(2) ? 1 : column < firstColumn(kBase) ? 2 : kBase;
  const Window window = windowOf(block, level);
  const int cell = column - firstColumn(level);
  const int2 texels = blendersOf(level, cell, kBlockWidth);
  float4 sums = float4(0, 0, 0, 0);
  for (int x = texels.x; x < texels.y; ++x) {
    const float weight = blendWeight(level, x, cell, window.first.x, window.last.x);
    UNROLL for (int i = 0; i < 4; ++i) sums[i] += weight * g_plane[top + i][x];
  }
  UNROLL for (int j = 0; j < 4; ++j) g_rowSums[top + j][column] = sums[j];
}

// As if the level's gain were 1, and it had no taps.
float planeGradientAt(Run run, int2 cell) {
  const int level = run.window.level;
  float sum = 0;
  if (level > 0) {
    const int2 texels = blendersOf(level, cell.y, kBlockHeight);
    for (int y = texels.x; y < texels.y; ++y) {
      sum += blendWeight(level, y, cell.y, run.window.first.y, run.window.last.y) *
             g_rowSums[y][firstColumn(level) + cell.x];
    }
  } else if (run.isOwn) {
    sum = g_plane[cell.y - 1][cell.x - 1];
  }
  return sum;
}

// Returns an own run's sums.
float3 moveRun(Run run, BlockPlace block, int feature, Phase phase) {
  float3 sums = float3(0, 0, 0);
  if (!run.exists) return sums;
  const Group group = groupOf(run);
  if (group.width == 0 && (!run.isOwn || phase.relaxed == 0)) return sums;

  const int level = run.window.level;
  const GroupView view = viewOfRun(run, group, block, feature, phase);
  const float gain = gainOf(block.mip, level, feature);
  const float shrink = shrinkOf(block.mip, level, feature);
  const bool hasTaps = level < 2 && feature < kTapFeatures;
  const float tapScale = hasTaps ? tapScaleOf(level, feature) / kTapSumScale : 0.0f;
  uint4 latents = latentsOf(run);
  UNROLL for (int i = 0; i < kRunCells; ++i) {
    if (i < run.cells) {
      const int2 cell = cellOf(run, i);
      float gradient = gain * planeGradientAt(run, cell);
      if (hasTaps) gradient += tapScale * (float)g_taps[cellIndex(level, cell.x, cell.y)];
      const Seen seen = see(latents[i], run.latent + i, view, phase);
      const float push = pushOf(gradient, view);
      const Leverage leverage = leverageOf(latents[i], seen.value, view);
      sums += float3(push * push, -push * leverage.byReach, gradient * leverage.byStep);
      latents[i] = run.isOwn ? move(latents[i], run.latent + i, push * seen.slope, shrink, view, phase)
                             : nudgeOf(push * seen.slope, phase);
    }
  }
  if (!run.isOwn) {
    IN_BANK(run.latent, , g_latents, InterlockedAdd(offsetInBank(run.latent), latents.x))
  } else if (run.cells == 1) {
    IN_BANK(run.latent, , g_latents, Store(offsetInBank(run.latent), latents.x))
  } else {
    IN_BANK(run.latent, , g_latents, Store4(offsetInBank(run.latent), latents))
  }
  return sums;
}

// Returns its sums.
float2 adaptGroup(int slot, BlockPlace block, int feature, Phase phase) {
  const int level = slot / kTiles;
  const int runs = groupCells(level) / cellsPerRun(level);
  int firstRun = slot % kTiles * runs;
  UNROLL for (int i = 0; i < kBase; ++i) firstRun += i < level ? ownCells(i) / kRunCells : 0;
  const Run run = runAt(firstRun, block, feature);
  if (!run.exists) return float2(0, 0);
  Group group = groupOf(run);
  if (group.width == 0 && phase.relaxed == 0) return float2(0, 0);

  float3 sums = float3(0, 0, 0);
  for (int each = 0; each < runs; ++each) sums += g_runSums[firstRun + each];
  const float cells = (float)groupCells(level);
  group = adapt(group, level, sums.x / cells, sums.y / cells, phase);
  g_groups.Store<Group>(run.group * sizeof(Group), group);
  return float2(sums.z, group.width * cells);
}

KERNEL(kTiledThreads) {
  const uint index = group / g_tiled.planes;
  const int feature = (int)(group % g_tiled.planes);
  const BlockPlace block = placeOfBlock(index);
  const Phase phase = g_step.Load<Phase>(0);
  const int own = (int)thread;

  const int texel = 4 * own;
  const float4 gradients = loadInput(index, feature, texel);
  UNROLL for (int i = 0; i < 4; ++i) g_plane[texel / kBlockWidth][texel % kBlockWidth + i] = gradients[i];
  for (int cell = own; cell < kTappedCells; cell += kTiledThreads) g_taps[cell] = 0;
  GroupMemoryBarrierWithGroupSync();

  if (feature < kTapFeatures) gatherTaps(index, block, feature, texel);
  sumRows(block, texel % kBlockHeight, texel / kBlockHeight);
  GroupMemoryBarrierWithGroupSync();

  for (int run = own; run < kRuns; run += kTiledThreads) {
    const float3 sums = moveRun(runAt(run, block, feature), block, feature, phase);
    if (run < kOwnRuns) g_runSums[run] = sums;
  }
  // The groups have been read, and are now written.
  GroupMemoryBarrierWithGroupSync();

  if (own < kOwnGroups) g_groupSums[own] = adaptGroup(own, block, feature, phase);
  GroupMemoryBarrierWithGroupSync();

  if (own > kLevels) return;
  float total = 0;
  UNROLL for (int slot = 0; slot < kOwnGroups; ++slot) {
    total += own == kLevels ? g_groupSums[slot].y * kBitSumScale
                            : slot / kTiles == own ? g_groupSums[slot].x * kGainSumScale : 0.0f;
  }
  addToPlaneSum(block.mip, feature, own == kLevels ? kBitSum : own, total);
}
