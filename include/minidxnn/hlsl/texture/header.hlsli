// A texture's buffer, and what its header says.

// Whether every thread of the group must reach each evaluation of a network.
static const bool kWholeGroup = MININN_PATH == MININN_PATH_WAVE;

struct Header {
  ByteAddressBuffer buffer;
  uint start;
  bool valid;  // If not, the texture has one texel, and nothing more is read.
  int2 size;
  int mips;
  int firstMip;
  int channels;
  uint flags;
  uint2 srgbChannels;

  void open(ByteAddressBuffer source, uint startOffset, uint profile, uint signature, int mostChannels) {
    buffer = source;
    start = startOffset & ~(kBufferAlignment - 1);
    valid = start == startOffset && holds(profile);
    if (valid) valid = record(kChannelsAt).x <= (uint)mostChannels;
    if (valid && signature != 0) valid = word(kSignatureAt) == signature;
    uint4 shape = uint4(1, 1, 1, 0);
    uint4 maps = uint4(0, 0, 0, 0);
    if (valid) {
      shape = record(kSizeAt);
      maps = record(kChannelsAt);
    }
    size = int2(shape.x, shape.y);
    mips = (int)shape.z;
    firstMip = (int)shape.w;
    channels = (int)maps.x;
    flags = maps.y;
    srgbChannels = uint2(maps.z, maps.w);
  }

  // The last word shows that all of the buffer has arrived.
  bool holds(uint profile) MININN_CONST {
    uint bytes = 0xFFFFFFFF;
#if defined(__spirv__) || defined(__cplusplus)  // A root descriptor of Direct3D 12 has no size to ask for.
    buffer.GetDimensions(bytes);
#endif
    if (bytes < kHeaderBytes || start > bytes - kHeaderBytes) return false;
    const uint4 identity = record(kIdentityAt);
    if (identity.x != kMagic || identity.y != kBufferVersion || identity.z != profile) return false;
    if (identity.w < kHeaderBytes || identity.w > bytes - start || identity.w % kBufferAlignment != 0) return false;
    return word(identity.w - 4) == kMagic;
  }

  uint word(uint offset) MININN_CONST { return buffer.Load(start + offset); }
  uint2 pair(uint offset) MININN_CONST { return buffer.Load2(start + offset); }
  uint4 record(uint offset) MININN_CONST { return buffer.Load4(start + offset); }

  int2 mipSize(int mip) MININN_CONST { return int2(formulas::mipSize(size.x, mip), formulas::mipSize(size.y, mip)); }
};

// Changes no offset that the buffer holds of a table of records. It tells a driver that it may load 16 bytes at once.
inline uint aligned(uint offset) { return offset & ~15u; }

inline bool hasBit(uint2 bits, int index) { return ((index < 32 ? bits.x : bits.y) >> (index & 31) & 1) != 0; }

// For an index that is not a constant, which would send the array to memory.
template <typename T, int N>
void setAnywhere(MININN_INOUT(LongVector<T, N>) values, int index, T value) {
  MININN_EACH(i, N) values.m_elements[i] = i == index ? value : values.m_elements[i];
}
