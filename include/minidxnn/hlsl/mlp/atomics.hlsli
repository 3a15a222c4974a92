// Floating-point atomic addition by compare-and-exchange, which every target has.

namespace impl {

template <typename T>
uint sumOfWords(uint a, uint b) {
  uint sum = 0;
  MININN_EACH_VALUE(lane, TypeTraits<T>::PER_WORD, {
    sum |= TypeTraits<T>::toWord(TypeTraits<T>::fromWord(a, lane) + TypeTraits<T>::fromWord(b, lane), lane);
  });
  return sum;
}

// Adds the elements in `addend` to those of the word at `offset`, and returns what that held before.
template <typename T>
uint atomicAddWord(RWByteAddressBuffer buffer, uint offset, uint addend) {
  uint found = buffer.Load(offset);
  if (addend == 0) return found;
  uint expected;
  MININN_LOOP do {
    expected = found;
    buffer.InterlockedCompareExchange(offset, expected, sumOfWords<T>(expected, addend), found);
  } while (found != expected);
  return found;
}

// The same for a few words, whose trips to memory overlap. The offset of a zero addend is not used.
template <typename T, int N>
void atomicAddWords(RWByteAddressBuffer buffer, MININN_IN(LongVector<uint, N>) offsets, LongVector<uint, N> addends) {
  LongVector<uint, N> found = zero<uint, N>();
  MININN_EACH(i, N) {
    if (addends.get(i) != 0) found.set(i, buffer.Load(offsets.get(i)));
  }
  uint pending;
  MININN_LOOP do {
    LongVector<uint, N> expected = found;
    MININN_EACH(i, N) {
      if (addends.get(i) != 0) {
        buffer.InterlockedCompareExchange(offsets.get(i), expected.get(i),
                                          sumOfWords<T>(expected.get(i), addends.get(i)), found.m_elements[i]);
      }
    }
    pending = 0;
    MININN_EACH(each, N) {
      if (found.get(each) == expected.get(each)) addends.set(each, 0);
      pending |= addends.get(each);
    }
  } while (pending != 0);
}

// Adds to the half or float at `offset`, and returns its previous value.
template <typename T>
T atomicFetchAdd(RWByteAddressBuffer buffer, uint offset, T value) {
  const int lane = (int)(offset & 3) / TypeTraits<T>::SIZE;
  return TypeTraits<T>::fromWord(atomicAddWord<T>(buffer, offset & ~3u, TypeTraits<T>::toWord(value, lane)), lane);
}

// Adds a vector at an offset that is a multiple of 4. A rolled loop, because each word takes a loop of its own.
template <typename T, int N>
void atomicAddVector(RWByteAddressBuffer buffer, uint offset, MININN_IN(LongVector<T, N>) values) {
  const int WORDS = WordCount<T, N>::VALUE;
  LongVector<uint, WORDS> words = wordsOf(values);
  MININN_LOOP for (int i = 0; i < WORDS; ++i) atomicAddWord<T>(buffer, offset + 4 * i, words.m_elements[i]);
}

template <typename T, int N>
void sumOverWave(MININN_INOUT(LongVector<T, N>) values) {
  MININN_EACH_VALUE(i, N, values.m_elements[i] = (T)WaveActiveSum((float)values.m_elements[i]));
}

// Adds the sum of the active lanes' vectors, whose words they share out.
template <typename T, int N>
void atomicAddFromWave(RWByteAddressBuffer buffer, uint offset, LongVector<T, N> values) {
  const uint WORDS = WordCount<T, N>::VALUE;
  sumOverWave(values);
  LongVector<uint, WORDS> words = wordsOf(values);
  const uint lanes = WaveActiveCountBits(true);
  MININN_LOOP for (uint i = WavePrefixCountBits(true); i < WORDS; i += lanes) {
    atomicAddWord<T>(buffer, offset + 4 * i, words.m_elements[i]);
  }
}

}  // namespace impl
