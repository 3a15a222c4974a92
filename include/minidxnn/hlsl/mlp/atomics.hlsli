// Floating-point atomic addition by compare-and-exchange, which every target has.

namespace impl {

// Adds the elements in `addend` to those of the word at `offset`, and returns what that held before.
template <typename T>
uint atomicAddWord(RWByteAddressBuffer buffer, uint offset, uint addend) {
  uint found = buffer.Load(offset);
  if (addend == 0) return found;
  uint expected;
  MININN_LOOP do {
    expected = found;
    uint sum = 0;
    MININN_EACH(lane, TypeTraits<T>::PER_WORD) {
      const T element = TypeTraits<T>::fromWord(expected, lane) + TypeTraits<T>::fromWord(addend, lane);
      sum |= TypeTraits<T>::toWord(element, lane);
    }
    buffer.InterlockedCompareExchange(offset, expected, sum, found);
  } while (found != expected);
  return found;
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
  MININN_EACH(i, N) values.m_elements[i] = (T)WaveActiveSum((float)values.m_elements[i]);
}

// Whether this lane is to add `values` to memory. With wave reduction one lane is, and gets the sum of them all.
template <typename T, int N>
bool gatherFromWave(MININN_INOUT(LongVector<T, N>) values) {
#if defined(MINIDXNN_USE_WAVE_REDUCED_VECTOR_ACC) && MINIDXNN_USE_WAVE_REDUCED_VECTOR_ACC
  sumOverWave(values);
  return WaveIsFirstLane();
#else
  (void)values;
  return true;
#endif
}

}  // namespace impl
