// A block's turn in a BlockStep, where the arrays are pointers. See samples-inl.hpp for how to include this file.

FILTERED_INLINE void updateBlock(const Problem& problem, const Arrays& arrays, const BlockStep& step, int index) {
  const Level level = levelOfBlock(problem, index);
  Quad texels[kBlockTexels];
  Quad gradients[kBlockTexels];
  FILTERED_UNROLL for (int i = 0; i < kBlockTexels; ++i) {
    const int texel = texelOfBlock(level, index, i);
    texels[i] = arrays.texels[texel];
    gradients[i] = multiplyAdd(1 / kGradientUnits, toFloats(arrays.gradients[texel]), Quad{});
    arrays.gradients[texel] = {};
  }
  renewBlock(problem, arrays, step, index, level.texture, gradients, texels, arrays.blocks[index]);
  FILTERED_UNROLL for (int i = 0; i < kBlockTexels; ++i) arrays.texels[texelOfBlock(level, index, i)] = texels[i];
}
