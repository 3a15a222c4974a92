// A BlockStep, with a thread for each block.

#include "filtered_training.hlsli"

KERNEL(kFilteredThreads) {
  const int index = itemOf(group, thread);
  if (index >= g_filtered.end) return;
  const training::Problem problem = training::theProblem();
  training::Arrays arrays = SUBSET_ZERO(training::Arrays);
  const Level level = training::levelOfBlock(problem, index);
  Quad texels[kBlockTexels];
  Quad gradients[kBlockTexels];
  UNROLL for (int i = 0; i < kBlockTexels; ++i) {
    const int texel = training::texelOfBlock(level, index, i);
    texels[i] = arrays.texels[texel];
    gradients[i] = training::quadOf((float4)g_gradients.Load<int4>(arrays.gradients[texel]) / training::kGradientUnits);
    g_gradients.Store4(arrays.gradients[texel], uint4(0, 0, 0, 0));
  }

  Block block = g_blocks.Load<Block>((uint)index * sizeof(Block));
  training::renewBlock(problem, arrays, g_blockStep.Load<BlockStep>(0), index, level.texture, gradients, texels, block);
  g_blocks.Store<Block>((uint)index * sizeof(Block), block);
  UNROLL for (int j = 0; j < kBlockTexels; ++j) {
    g_texels.Store<float4>(training::offsetOfTexel(training::texelOfBlock(level, index, j)), training::fourOf(texels[j]));
  }
}
