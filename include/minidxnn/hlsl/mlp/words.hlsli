// The 32-bit words of a buffer, by byte offsets, which are multiples of the size that is moved.
//
// In SPIR-V a byte-address buffer is an array of single words, and NVIDIA's driver loads and checks each on its own. So a
// structured buffer of uint4 may stand in for one.

namespace impl {

using FourWords = vector<uint, 4>;

template <typename Buffer>
struct Words {
  static uint load(Buffer buffer, uint offset) { return buffer.Load(offset); }
  static FourWords loadFour(Buffer buffer, uint offset, uint index = 0) { return buffer.Load4(offset + 16 * index); }
  static void store(Buffer buffer, uint offset, uint word) { buffer.Store(offset, word); }
  static void storeFour(Buffer buffer, uint offset, FourWords words) { buffer.Store4(offset, words); }
};

#ifndef __cplusplus
template <typename Buffer>
struct WordsInFours {
  static uint load(Buffer buffer, uint offset) { return buffer[offset / 16][offset / 4 % 4]; }
  static FourWords loadFour(Buffer buffer, uint offset, uint index = 0) { return buffer[offset / 16 + index]; }
  static void store(Buffer buffer, uint offset, uint word) { buffer[offset / 16][offset / 4 % 4] = word; }
  static void storeFour(Buffer buffer, uint offset, FourWords words) { buffer[offset / 16] = words; }
};

template <>
struct Words<StructuredBuffer<FourWords> > : WordsInFours<StructuredBuffer<FourWords> > {};
template <>
struct Words<RWStructuredBuffer<FourWords> > : WordsInFours<RWStructuredBuffer<FourWords> > {};
#endif

inline vector<half, 4> fourHalves(uint low, uint high) {
#ifdef __spirv__
  return vector<half, 4>(halvesOf(low), halvesOf(high));
#else
  using Traits = TypeTraits<half>;
  return vector<half, 4>(Traits::fromWord(low, 0), Traits::fromWord(low, 1), Traits::fromWord(high, 0),
                         Traits::fromWord(high, 1));
#endif
}

// Makes zeros of all but the first `count`.
template <typename T>
vector<T, 4> firstOf(int count, vector<T, 4> four) {
  const T none = (T)0.0f;
  return vector<T, 4>(count > 0 ? four[0] : none, count > 1 ? four[1] : none, count > 2 ? four[2] : none,
                      count > 3 ? four[3] : none);
}

// Four elements in a buffer.
template <typename T>
struct Four {
  template <typename Buffer>
  static vector<T, 4> load(Buffer buffer, uint offset) {
    const FourWords words = Words<Buffer>::loadFour(buffer, offset);
    return vector<T, 4>(asfloat(words[0]), asfloat(words[1]), asfloat(words[2]), asfloat(words[3]));
  }

  template <typename Buffer>
  static void store(Buffer buffer, uint offset, vector<T, 4> four) {
    Words<Buffer>::storeFour(buffer, offset, FourWords(asuint(four[0]), asuint(four[1]), asuint(four[2]), asuint(four[3])));
  }
};

template <>
struct Four<half> {
  template <typename Buffer>
  static vector<half, 4> load(Buffer buffer, uint offset) {
    return fourHalves(Words<Buffer>::load(buffer, offset), Words<Buffer>::load(buffer, offset + 4));
  }

  template <typename Buffer>
  static void store(Buffer buffer, uint offset, vector<half, 4> four) {
    Words<Buffer>::store(buffer, offset, TypeTraits<half>::toWord(four[0], 0) | TypeTraits<half>::toWord(four[1], 1));
    Words<Buffer>::store(buffer, offset + 4, TypeTraits<half>::toWord(four[2], 0) | TypeTraits<half>::toWord(four[3], 1));
  }
};

}  // namespace impl
