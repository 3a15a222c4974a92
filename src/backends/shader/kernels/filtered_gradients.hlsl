// Takes a sample in a texel of a mip, and adds its gradient to the latents that it read.

#include "filtered_training.hlsli"

void keepRow(int /*row*/, int /*thread*/, float /*value*/) {}

#include "filtered_network.hlsli"

KERNEL(kFilteredThreads) {
  int index = itemOf(group, thread);
  if (index >= g_filtered.end) return;
  training::Problem problem = training::theProblem();
  const training::Arrays arrays = SUBSET_ZERO(training::Arrays);
  int mip = 0;
  TargetMip size = problem.mips[0];
  while (index >= size.width * size.height) {
    index -= size.width * size.height;
    size = problem.mips[++mip];
  }

  const training::Probe probe =
      training::probeOfTexel(problem, training::theDraw(), mip, index % size.width, index / size.width);
  training::Sample<kMaxOutputs> given = SUBSET_ZERO(training::Sample<kMaxOutputs>);
  training::addProbe<kMaxOutputs>(problem, arrays, probe, 1, given);
  Slopes slopes = backpropagate(problem, given, 0);
  UNROLL for (int latent = 0; latent < kTextures; ++latent) {
    slopes.at[latent].w = 1;
    training::scatter(problem, arrays, probe, latent, training::quadOf(slopes.at[latent]));
  }
}
