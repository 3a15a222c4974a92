// A texture's buffer, which src/texture/shader_texture.cpp writes. It starts with records of four words:
//
//   1                      width, height, mips, and 1 if the edges wrap
//   1                      the offsets of the weights and of the biases, and the network's matrixSize
//   2 for each channel     as floats: scale, offset, lowest and highest; then the knee
//   1 for each mip's grid  of its table: the cells across and down, the offset, and the bytes in a row
//
// The weights, the biases and the latents follow. Offsets are in bytes from the first record.

struct PackedTexture {
  ByteAddressBuffer buffer;
  uint start;
  int2 size;
  int mips;
  bool wrap;

  void open(ByteAddressBuffer source, uint startOffset) {
    buffer = source;
    start = startOffset;
    const uint4 shape = record(0);
    size = int2(shape.x, shape.y);
    mips = (int)shape.z;
    wrap = shape.w != 0;
  }

  uint4 record(int index) MININN_CONST { return buffer.Load4(start + 16 * (uint)index); }
  uint4 network() MININN_CONST { return record(1); }
  float4 range(int channel) MININN_CONST { return asfloat(record(2 + 2 * channel)); }
  float knee(int channel) MININN_CONST { return asfloat(record(3 + 2 * channel).x); }
  uint4 table(int channels, int index) MININN_CONST { return record(2 + 2 * channels + index); }

  int2 mipSize(int mip) MININN_CONST { return int2(formulas::mipSize(size.x, mip), formulas::mipSize(size.y, mip)); }
};
