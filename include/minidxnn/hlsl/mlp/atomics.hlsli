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

// Of each element in a word.
template <typename T>
uint sumOverWave(uint word) {
  uint sum = 0;
  MININN_UP_TO_FOUR(lane, TypeTraits<T>::PER_WORD,
                    sum |= TypeTraits<T>::toWord((T)WaveActiveSum((float)TypeTraits<T>::fromWord(word, lane)), lane));
  return sum;
}

inline float foldPair(float low, float high, bool upper, uint partner) {
  return (upper ? high : low) + WaveReadLaneAt(upper ? low : high, partner);
}

// Halves a lane's sums: with its partner, LANES away, it takes one half of theirs and leaves the other. Each lane of 32
// ends with the sums, over them all, of its own share.
template <int LANES>
struct Folding {
  template <int N>
  static LongVector<float, N / (2 * LANES)> of(MININN_IN(LongVector<float, N>) sums) {
    const uint lane = WaveGetLaneIndex();
    const bool upper = (lane & LANES) != 0;
    LongVector<float, N / 2> kept;
    MININN_EACH_VALUE(i, N / 2, kept.m_elements[i] = foldPair(sums.m_elements[i], sums.m_elements[N / 2 + i], upper, lane ^ LANES));
    return Folding<LANES / 2>::of(kept);
  }
};

template <>
struct Folding<0> {
  template <int N>
  static LongVector<float, N> of(MININN_IN(LongVector<float, N>) sums) {
    return sums;
  }
};

// Adds the sums over 32 lanes of up to 32 words, from word `first` on.
template <typename T, int N>
void addFolded(RWByteAddressBuffer buffer, uint offset, MININN_IN(LongVector<T, N>) values, int first) {
  const int PER_WORD = TypeTraits<T>::PER_WORD;
  LongVector<float, 32 * PER_WORD> run;
  MININN_EACH_VALUE(i, 32 * PER_WORD, run.m_elements[i] = (float)values.m_elements[(first * PER_WORD + i) % N]);
  LongVector<float, PER_WORD> sums = Folding<16>::of(run);
  const int word = first + (int)(WaveGetLaneIndex() % 32);
  if (PER_WORD * (word + 1) > N) sums.m_elements[PER_WORD - 1] = 0.0f;
  if (PER_WORD * word < N) atomicAddWord<T>(buffer, offset + 4 * word, wordsOf(convert<T>(sums)).m_elements[0]);
}

// Adds the sum of the active lanes' vectors. Where whole runs of 32 lanes are active, an element costs one exchange
// between lanes, and not five.
template <typename T, int N>
void atomicAddFromWave(RWByteAddressBuffer buffer, uint offset, MININN_IN(LongVector<T, N>) values) {
#if defined(__spirv__) && __SHADER_TARGET_STAGE == __SHADER_STAGE_PIXEL
  // Unlike Direct3D, Vulkan may count a helper lane as active: it would add to the sums, and lose its share of them.
  if (IsHelperLane()) return;
#endif
  const int WORDS = WordCount<T, N>::VALUE;
  const uint lanes = WaveActiveCountBits(true);
  if (WORDS > 4 && lanes == WaveGetLaneCount() && lanes % 32 == 0) {
    if (WORDS <= 4 * 32) {
      MININN_UP_TO_FOUR(run, (WORDS + 31) / 32, addFolded(buffer, offset, values, 32 * run));
    } else {
      MININN_LOOP for (int start = 0; start < WORDS; start += 32) addFolded(buffer, offset, values, start);
    }
  } else {
    // Each lane keeps the sum of one word in turn, and then they all add at once.
    LongVector<uint, WORDS> words = wordsOf(values);
    const uint rank = WavePrefixCountBits(true);
    MININN_LOOP for (uint first = 0; first < (uint)WORDS; first += lanes) {
      uint own = 0;
      MININN_LOOP for (uint word = first; word < min(first + lanes, (uint)WORDS); ++word) {
        const uint sum = sumOverWave<T>(words.m_elements[word]);
        if (word == first + rank) own = sum;
      }
      if (own != 0) atomicAddWord<T>(buffer, offset + 4 * (first + rank), own);
    }
  }
}

}  // namespace impl
