// How training drives latents to their levels. See README.md for how to include this file, after latent.hlsli and
// optimizer.hlsli. `topCode` is 2^bits - 1, and `reach` the distance from a level, in level spacings, within which a
// latent is settled: negative before settling starts, and over a half once it is complete.

// The code of a value in [-1, 1], before rounding.
template <typename T>
MININN_FORMULA T latentPosition(T value, T topCode) {
  return (value + (T)1.0) * ((T)0.5 * topCode);
}

template <typename T>
MININN_FORMULA T latentCode(T value, T topCode) {
  return min(max(floor(latentPosition(value, topCode) + (T)0.5), (T)0.0), topCode);
}

// `onLevel` if the latent has settled, else `free`.
template <typename T>
MININN_FORMULA T ifSettled(T value, T topCode, T reach, T onLevel, T free) {
  return select(abs(latentPosition(value, topCode) - latentCode(value, topCode)) < reach, onLevel, free);
}

// What the forward pass of a training step reads. `noise` is in level spacings.
template <typename T>
MININN_FORMULA T latentInTraining(T value, T topCode, T reach, T noise) {
  const T level = latentValue(latentCode(value, topCode), topCode);
  return ifSettled(value, topCode, reach, level, value + noise * ((T)2.0 / topCode));
}

// The value that a latent keeps after a step in which the optimizer proposed `proposed`.
template <typename T>
MININN_FORMULA T latentAfterStep(T value, T proposed, T topCode, T reach) {
  const T level = latentValue(latentCode(value, topCode), topCode);
  return ifSettled(value, topCode, reach, level, min(max(proposed, (T)-1.0), (T)1.0));
}
