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

KERNEL(kTiledThreads) {
  const uint index = group / g_tiled.planes;
  const int feature = (int)(group % g_tiled.planes);
  const BlockPlace block = placeOfBlock(index);
  const Phase phase = g_step.Load<Phase>(0);
  for (int run = (int)thread; run < kRuns; run += kTiledThreads) seeRun(runAt(run, block, feature), block, feature, phase);
  GroupMemoryBarrierWithGroupSync();

  const int texel = 4 * (int)thread;
  const int x = texel % kBlockWidth;
  const int y = texel / kBlockWidth;
  Window windows[kLevels];
  float4 plane = float4(0, 0, 0, 0);
  UNROLL for (int level = 0; level < kLevels; ++level) {
    windows[level] = windowOf(block, level);
    const float gain = gainOf(block.mip, level, feature);
    UNROLL for (int i = 0; i < 4; ++i) {
      plane[i] += gain * (level == 0 ? g_seen[cellIndex(0, x + i + 1, y + 1)] : blended(windows[level], x + i, y));
    }
  }
  UNROLL for (int each = 0; each < 4; ++each) {
    if (g_tiled.rounds != 0) plane[each] = roundedToUnit(plane[each]);
    if (g_tiled.clampsPlanes != 0) plane[each] = within(plane[each], kLargestPlane);
  }
  storeInput(index, feature, texel, plane);

  UNROLL for (int tap = 0; tap < kTaps; ++tap) {
    const int row = rowOfTap(tap, feature);
    if (row >= 0) {
      float4 values;
      UNROLL for (int i = 0; i < 4; ++i) values[i] = g_seen[cellOfTap(windows[levelOfTap(tap)], tap, x + i, y)];
      storeInput(index, row, texel, values * tapScaleOf(levelOfTap(tap), feature));
    }
  }

  // The last feature has the least else to do.
  if (feature + 1 < g_tiled.planes) return;
  UNROLL for (int neighbour = kTapFeatures; neighbour < kNeighbours; ++neighbour) {
    const int row = rowOfInput(extraInput(neighbour));
    const float even = positionInput(neighbour, 0, y, block.mip);
    const float odd = positionInput(neighbour, 1, y, block.mip);
    if (row >= 0) storeInput(index, row, texel, float4(even, odd, even, odd));
  }
}
