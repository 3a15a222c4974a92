// Moving vectors between buffers, the caller's types and LongVector.

namespace impl {

// Lets a function take a vector or a LongVector.
template <typename Vector>
struct VectorTraits;

template <typename T, int N>
struct VectorTraits<vector<T, N> > {
  using Element = T;
  static const int SIZE = N;
  static LongVector<T, N> toLong(MININN_IN(vector<T, N>) values) { return wrap<T, N>(values); }
  static vector<T, N> fromLong(MININN_IN(LongVector<T, N>) values) { return unwrap(values); }
};

template <typename T, int N>
struct VectorTraits<LongVector<T, N> > {
  using Element = T;
  static const int SIZE = N;
  static LongVector<T, N> toLong(MININN_IN(LongVector<T, N>) values) { return values; }
  static LongVector<T, N> fromLong(MININN_IN(LongVector<T, N>) values) { return values; }
};

// A vector of the same kind and size as Vector, with the elements of Other.
template <typename Vector, typename Other>
struct WithElementsOf {
  using Type = LongVector<typename VectorTraits<Other>::Element, VectorTraits<Vector>::SIZE>;
};

template <typename T, int N, typename Other>
struct WithElementsOf<vector<T, N>, Other> {
  using Type = vector<typename VectorTraits<Other>::Element, N>;
};

template <typename T, typename Vector>
LongVector<T, VectorTraits<Vector>::SIZE> fromCaller(MININN_IN(Vector) values) {
  return convert<T>(VectorTraits<Vector>::toLong(values));
}

template <typename Vector, typename T, int N>
Vector toCaller(MININN_IN(LongVector<T, N>) values) {
  return VectorTraits<Vector>::fromLong(convert<typename VectorTraits<Vector>::Element>(values));
}

// Loads values that are padded to a multiple of 16 bytes, as matrix rows, biases and logits are, and converts them.
template <typename T, int N, typename To = T, typename Buffer>
LongVector<To, N> loadPadded(Buffer buffer, uint offset) {
  const int PER_WORD = TypeTraits<T>::PER_WORD;
  const int LOADS = (N + 4 * PER_WORD - 1) / (4 * PER_WORD);
  LongVector<To, N> result;
  uint words[4 * LOADS];
  MININN_EACH(load, LOADS) {
    const vector<uint, 4> four = Words<Buffer>::loadFour(buffer, offset, load);
    words[4 * load] = four[0];
    words[4 * load + 1] = four[1];
    words[4 * load + 2] = four[2];
    words[4 * load + 3] = four[3];
  }
  MININN_EACH_VALUE(i, N, result.m_elements[i] = (To)TypeTraits<T>::fromWord(words[i / PER_WORD], i % PER_WORD));
  return result;
}

template <typename T, int N>
struct WordCount {
  static const int VALUE = (N * TypeTraits<T>::SIZE + 3) / 4;
};

// The values as they lie in a buffer. After an odd number of halves comes a zero.
template <typename T, int N>
LongVector<uint, WordCount<T, N>::VALUE> wordsOf(MININN_IN(LongVector<T, N>) values) {
  const int PER_WORD = TypeTraits<T>::PER_WORD;
  LongVector<uint, WordCount<T, N>::VALUE> words = zero<uint, WordCount<T, N>::VALUE>();
  MININN_EACH_VALUE(i, N, words.m_elements[i / PER_WORD] |= TypeTraits<T>::toWord(values.m_elements[i], i % PER_WORD));
  return words;
}

}  // namespace impl

// Loads N halves or floats. `offset` is in bytes, and a multiple of 4.
template <typename T, int N, typename Buffer>
LongVector<T, N> loadVector(Buffer buffer, uint offset) {
  const int PER_WORD = impl::TypeTraits<T>::PER_WORD;
  const int WORDS = impl::WordCount<T, N>::VALUE;
  uint words[WORDS];
  MININN_EACH_VALUE(w, WORDS, words[w] = buffer.Load(offset + 4 * w));
  LongVector<T, N> result;
  MININN_EACH_VALUE(i, N, result.m_elements[i] = impl::TypeTraits<T>::fromWord(words[i / PER_WORD], i % PER_WORD));
  return result;
}

// Stores whole words, so an odd number of halves is followed by a zero.
template <typename T, int N>
void storeVector(RWByteAddressBuffer buffer, uint offset, MININN_IN(LongVector<T, N>) values) {
  const int WORDS = impl::WordCount<T, N>::VALUE;
  LongVector<uint, WORDS> words = impl::wordsOf(values);
  MININN_EACH_VALUE(q, WORDS / 4, buffer.Store4(offset + 16 * q, MININN_FOUR(uint, words, 4 * q)));
  MININN_EACH(i, WORDS % 4) buffer.Store(offset + 4 * (WORDS / 4 * 4 + i), words.m_elements[WORDS / 4 * 4 + i]);
}

namespace impl {

// The same for plain vectors.
template <typename T>
struct VectorBufferAccessor {
  template <int N, typename Buffer>
  static vector<T, N> load(Buffer buffer, uint offset) {
    return unwrap(loadVector<T, N>(buffer, offset));
  }

  template <int N>
  static void store(RWByteAddressBuffer buffer, uint offset, MININN_IN(vector<T, N>) values) {
    storeVector(buffer, offset, wrap<T, N>(values));
  }
};

}  // namespace impl
