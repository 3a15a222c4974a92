// Drawing a batch from an image. See README.md for how to include this file, after latent.hlsli and random.hlsli. It
// also needs the type uint64_t.

// The texels of all mips, end to end, are cut into one run for each sample. The samples therefore come in memory
// order, and cover the image more evenly than independent draws.
struct TexelDraw {
  uint64_t runLength;  // Texels, times 2^32.
  unsigned int key;
  int width;
  int height;
};

struct DrawnTexel {
  unsigned int index;  // Among the texels of all mips.
  float u;
  float v;
  int mip;
};

MININN_FORMULA DrawnTexel drawTexel(TexelDraw draw, unsigned int sampleIndex) {
  const uint64_t random = randomBits(draw.key, sampleIndex);
  const uint64_t withinRun = random * (draw.runLength >> 32) + ((random * (draw.runLength & 0xFFFFFFFFu)) >> 32);
  DrawnTexel texel;
  texel.index = (unsigned int)((sampleIndex * draw.runLength + withinRun) >> 32);
  texel.mip = 0;

  unsigned int withinMip = texel.index;
  unsigned int width = draw.width;
  unsigned int height = draw.height;
  while (withinMip >= width * height) {
    withinMip -= width * height;
    ++texel.mip;
    width = mipSize(draw.width, texel.mip);
    height = mipSize(draw.height, texel.mip);
  }
  const unsigned int y = withinMip / width;
  texel.u = ((float)(withinMip - y * width) + 0.5f) / (float)width;
  texel.v = ((float)y + 0.5f) / (float)height;
  return texel;
}
