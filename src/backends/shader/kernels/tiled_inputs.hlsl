// From one feature's latents to its plane and its taps. tiled_arguments.hlsli explains the scheme.

#include "tiled_windows.hlsli"

// The latents as the network sees them. Only the cells in the mip are written.
groupshared float g_seen[kWindowCells];

void seeRun(Run run, BlockPlace block, int feature, Phase phase) {
  float4 values = float4(0, 0, 0, 0);
  if (run.exists) {
    const Group group = groupOf(run);
    if (group.width > 0) {
      const GroupView view = viewOfRun(run, group, block, feature, phase);
      const uint4 latents = latentsOf(run);
      UNROLL for (int i = 0; i < kRunCells; ++i) values[i] = see(latents[i], run.latent + i, view, phase).value;
    }
  }
  UNROLL for (int j = 0; j < kRunCells; ++j) {
    const int2 cell = cellOf(run, j);
    if (j < run.cells) g_seen[cellIndex(run.window.level, cell.x, cell.y)] = values[j];
  }
}

float blended(Window window, int x, int y) {
  const float2 position = float2(windowPosition(window.level, x), windowPosition(window.level, y));
  const int2 cell = (int2)position;
  const float2 next = position - (float2)cell;
  float rows[2];
  UNROLL for (int i = 0; i < 2; ++i) {
    rows[i] =
        lerp(g_seen[nearestCell(window, cell.x, cell.y + i)], g_seen[nearestCell(window, cell.x + 1, cell.y + i)], next.x);
  }
  return lerp(rows[0], rows[1], next.y);
}

float4 fourCells(Window window, int x, int y) {
  return float4(g_seen[nearestCell(window, x, y)], g_seen[nearestCell(window, x + 1, y)],
                g_seen[nearestCell(window, x + 2, y)], g_seen[nearestCell(window, x + 3, y)]);
}

void storeTap(uint index, int row, int texel, float4 values) {
  if (row >= 0) storeInput(index, row, texel, values);
}

void storeTaps(uint index, BlockPlace block, int feature, int texel) {
  const int x = texel % kBlockWidth;
  const int y = texel / kBlockWidth;
  const Window fine = windowOf(block, 0);
  UNROLL for (int down = 0; down < 3; ++down) {
    const float4 left = fourCells(fine, x, y + down) * tapScaleOf(0, feature);
    const float4 right = fourCells(fine, x + 2, y + down) * tapScaleOf(0, feature);
    storeTap(index, rowOfFineTap(0, down, feature), texel, left);
    storeTap(index, rowOfFineTap(1, down, feature), texel, float4(left.y, left.z, left.w, right.z));
    storeTap(index, rowOfFineTap(2, down, feature), texel, right);
  }
  const Window coarse = windowOf(block, 1);
  UNROLL for (int second = 0; second < 2; ++second) {
    const float4 cells = fourCells(coarse, x / 2, (y + 1) / 2 + second) * tapScaleOf(1, feature);
    storeTap(index, rowOfCoarseTap(0, second, feature), texel, float4(cells.x, cells.y, cells.y, cells.z));
    storeTap(index, rowOfCoarseTap(1, second, feature), texel, float4(cells.y, cells.z, cells.z, cells.w));
  }
}

KERNEL(kTiledThreads) {
  const uint index = group / g_tiled.planes;
  const int feature = (int)(group % g_tiled.planes);
  const BlockPlace block = placeOfBlock(index);
  const Phase phase = g_step.Load<Phase>(0);
  // Unrolled, and with a known range, a turn holds only the code for its kinds of run.
  UNROLL for (int first = 0; first < kRuns; first += kTiledThreads) {
    const int run = first + (int)(thread % kTiledThreads);
    if (run < kRuns) seeRun(runAt(run, block, feature), block, feature, phase);
  }
  GroupMemoryBarrierWithGroupSync();

  const int texel = 4 * (int)thread;
  const int x = texel % kBlockWidth;
  const int y = texel / kBlockWidth;
  float4 plane = float4(0, 0, 0, 0);
  UNROLL for (int level = 0; level < kLevels; ++level) {
    const Window window = windowOf(block, level);
    const float gain = gainOf(block.mip, level, feature);
    UNROLL for (int i = 0; i < 4; ++i) {
      plane[i] += gain * (level == 0 ? g_seen[cellIndex(0, x + i + 1, y + 1)] : blended(window, x + i, y));
    }
  }
  UNROLL for (int each = 0; each < 4; ++each) {
    if (g_tiled.rounds != 0) plane[each] = roundedToUnit(plane[each]);
    if (g_tiled.clampsPlanes != 0) plane[each] = within(plane[each], kLargestPlane);
  }
  storeInput(index, feature, texel, plane);

  if (feature < kTapFeatures) storeTaps(index, block, feature, texel);

  // The last feature has the least else to do.
  if (feature + 1 < g_tiled.planes) return;
  UNROLL for (int neighbour = kTapFeatures; neighbour < kNeighbours; ++neighbour) {
    const int row = rowOfInput(extraInput(neighbour));
    const float even = positionInput(neighbour, 0, y, block.mip);
    const float odd = positionInput(neighbour, 1, y, block.mip);
    if (row >= 0) storeInput(index, row, texel, float4(even, odd, even, odd));
  }
}
