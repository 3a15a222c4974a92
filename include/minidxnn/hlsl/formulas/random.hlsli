// Counter-based random numbers: any device, thread or order draws the same ones. See README.md for how to include this
// file.

// A bijection in which every input bit reaches every output bit (MurmurHash3's finaliser). U is a 32-bit unsigned
// integer, or a vector of them.
template <typename U>
MININN_FORMULA U scramble(U bits) {
  bits = (bits ^ (bits >> 16)) * (U)0x85EBCA6Bu;
  bits = (bits ^ (bits >> 13)) * (U)0xC2B2AE35u;
  return bits ^ (bits >> 16);
}

// Draw number `index` of the sequence named `key`.
template <typename U>
MININN_FORMULA U randomBits(U key, U index) {
  return scramble(index * (U)0x9E3779B9u + key);
}

// Uniform in [-0.5, 0.5).
MININN_FORMULA float centredUniform(unsigned int bits) { return (float)(bits >> 8) * (1.0f / 16777216.0f) - 0.5f; }
