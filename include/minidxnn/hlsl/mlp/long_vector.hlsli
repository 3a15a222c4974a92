// N values of type T, for targets where vector<T, N> ends at four. Its indices are constants once the library's loops
// are unrolled, so it stays in registers.
template <typename T, int N>
struct LongVector {
  T m_elements[N];

  T get(int index) MININN_CONST { return m_elements[index]; }
  void set(int index, T value) { m_elements[index] = value; }
};

namespace impl {

// NOLINTNEXTLINE(bugprone-macro-parentheses): `i` is a name.
#define MININN_EACH(i, count) MININN_UNROLL for (int i = 0; i < (count); ++i)

// The same with fewer loops. For each loop that it unrolls DXC analyses the whole shader again, in which every turn
// unrolled so far is several blocks. It also compiles each copy of a body, so a body should be one short statement.
//
//   MININN_UP_TO_FOUR   No loop.
//   MININN_EACH_FEW     For tiles and the like: no loop for 1, 2, 4 or 8.
//   MININN_EACH_VALUE   For a layer's values: no loop for up to four, and sixteen to a turn if that leaves none over.
// NOLINTBEGIN(bugprone-macro-parentheses): `i` is a name.
#ifdef __cplusplus
#define MININN_EACH_VALUE(i, count, ...) MININN_EACH(i, count) __VA_ARGS__
#define MININN_EACH_FEW MININN_EACH_VALUE
#define MININN_UP_TO_FOUR MININN_EACH_VALUE
#else
#define MININN_ONE_TURN(i, index, ...) { const int i = index; __VA_ARGS__; }
#define MININN_FOUR_TURNS(i, first, ...)                                                   \
  MININN_ONE_TURN(i, first, __VA_ARGS__) MININN_ONE_TURN(i, first + 1, __VA_ARGS__)        \
  MININN_ONE_TURN(i, first + 2, __VA_ARGS__) MININN_ONE_TURN(i, first + 3, __VA_ARGS__)
// `i` is no constant, because DXC refuses a constant index out of bounds even in a branch that is never taken.
#define MININN_TURN_IF(i, index, count, ...) if (index < (int)(count)) { int i = index; __VA_ARGS__; }
#define MININN_UP_TO_FOUR(i, count, ...)                                              \
  {                                                                                   \
    MININN_TURN_IF(i, 0, count, __VA_ARGS__) MININN_TURN_IF(i, 1, count, __VA_ARGS__) \
    MININN_TURN_IF(i, 2, count, __VA_ARGS__) MININN_TURN_IF(i, 3, count, __VA_ARGS__) \
  }
#define MININN_EACH_VALUE(i, count, ...)                                                                       \
  if ((count) <= 4) {                                                                                          \
    MININN_UP_TO_FOUR(i, count, __VA_ARGS__)                                                                   \
  } else if ((count) % 16 == 0) {                                                                              \
    MININN_EACH(turn_, (count) / 16) {                                                                         \
      MININN_FOUR_TURNS(i, 16 * turn_, __VA_ARGS__) MININN_FOUR_TURNS(i, 16 * turn_ + 4, __VA_ARGS__)          \
      MININN_FOUR_TURNS(i, 16 * turn_ + 8, __VA_ARGS__) MININN_FOUR_TURNS(i, 16 * turn_ + 12, __VA_ARGS__)     \
    }                                                                                                          \
  } else                                                                                                       \
    MININN_EACH(i, count) __VA_ARGS__
#define MININN_TURN(i, index, ...) { int i = index; __VA_ARGS__; }
#define MININN_EACH_FEW(i, count, ...)                                                                         \
  if ((count) == 1 || (count) == 2 || (count) == 4 || (count) == 8) {                                          \
    MININN_TURN(i, 0, __VA_ARGS__)                                                                             \
    if ((count) > 1) MININN_TURN(i, 1, __VA_ARGS__)                                                            \
    if ((count) > 2) { MININN_TURN(i, 2, __VA_ARGS__) MININN_TURN(i, 3, __VA_ARGS__) }                         \
    if ((count) > 4) {                                                                                         \
      MININN_TURN(i, 4, __VA_ARGS__) MININN_TURN(i, 5, __VA_ARGS__)                                            \
      MININN_TURN(i, 6, __VA_ARGS__) MININN_TURN(i, 7, __VA_ARGS__)                                            \
    }                                                                                                          \
  } else                                                                                                       \
    MININN_EACH(i, count) __VA_ARGS__
#endif
// NOLINTEND(bugprone-macro-parentheses)

// The library subscripts a vector only with a literal. From Shader Model 6.9 on DXC sends any other subscript through
// memory, and for three halves then emits a 48-bit integer, which is invalid. HLSL's initialisers flatten instead.
template <typename T, int N>
LongVector<T, N> wrap(MININN_IN(vector<T, N>) elements) {
#ifdef __cplusplus
  LongVector<T, N> result;
  MININN_EACH(i, N) result.m_elements[i] = elements[i];
#else
  LongVector<T, N> result = {elements};
#endif
  return result;
}

template <typename T, int N>
vector<T, N> unwrap(MININN_IN(LongVector<T, N>) values) {
#if defined(__cplusplus) || defined(__spirv__)  // For SPIR-V, DXC silently makes -0 of an array of one in braces.
  vector<T, N> result;
  MININN_EACH_VALUE(i, N, result[i] = values.m_elements[i]);
#else
  vector<T, N> result = {values.m_elements};
#endif
  return result;
}

template <typename T, int N>
LongVector<T, N> zero() {
  LongVector<T, N> result;
  MININN_EACH_VALUE(i, N, result.m_elements[i] = (T)0.0f);
  return result;
}

// The specialisation only saves compile time.
template <typename To, typename From>
struct Conversion {
  template <int N>
  static LongVector<To, N> of(MININN_IN(LongVector<From, N>) values) {
    LongVector<To, N> result;
    MININN_EACH_VALUE(i, N, result.m_elements[i] = (To)values.m_elements[i]);
    return result;
  }
};

template <typename T>
struct Conversion<T, T> {
  template <int N>
  static LongVector<T, N> of(MININN_IN(LongVector<T, N>) values) {
    return values;
  }
};

template <typename To, typename From, int N>
LongVector<To, N> convert(MININN_IN(LongVector<From, N>) values) {
  return Conversion<To, From>::of(values);
}

// COUNT elements from `first` on, which must all be there.
template <int COUNT, typename T, int N>
LongVector<T, COUNT> slice(MININN_IN(LongVector<T, N>) values, int first) {
  LongVector<T, COUNT> result;
  MININN_EACH_VALUE(i, COUNT, result.m_elements[i] = values.m_elements[first + i]);
  return result;
}

template <typename T, int N, int COUNT>
void setSlice(MININN_INOUT(LongVector<T, N>) values, int first, MININN_IN(LongVector<T, COUNT>) part) {
  MININN_EACH_VALUE(i, COUNT, values.m_elements[first + i] = part.m_elements[i]);
}

template <typename T, int N>
LongVector<T, N> scaled(MININN_IN(LongVector<T, N>) values, T factor) {
  LongVector<T, N> result;
  MININN_EACH_VALUE(i, N, result.m_elements[i] = values.m_elements[i] * factor);
  return result;
}

// Element by element.
template <typename T, int N>
LongVector<T, N> product(MININN_IN(LongVector<T, N>) a, MININN_IN(LongVector<T, N>) b) {
  LongVector<T, N> result;
  MININN_EACH_VALUE(i, N, result.m_elements[i] = a.m_elements[i] * b.m_elements[i]);
  return result;
}

template <typename T, int N>
LongVector<T, N> total(MININN_IN(LongVector<T, N>) a, MININN_IN(LongVector<T, N>) b) {
  LongVector<T, N> result;
  MININN_EACH_VALUE(i, N, result.m_elements[i] = a.m_elements[i] + b.m_elements[i]);
  return result;
}

// sum += values * factor.
template <typename T, int N>
void addScaled(MININN_INOUT(LongVector<T, N>) sum, MININN_IN(LongVector<T, N>) values, T factor) {
  MININN_EACH_VALUE(i, N, sum.m_elements[i] = sum.m_elements[i] + values.m_elements[i] * factor);
}

// NOLINTBEGIN(bugprone-macro-parentheses): `values` is a name.
#define MININN_FOUR(T, values, i) \
  vector<T, 4>(values.m_elements[i], values.m_elements[(i) + 1], values.m_elements[(i) + 2], values.m_elements[(i) + 3])
// NOLINTEND(bugprone-macro-parentheses)

// Four sums side by side let fp16 run in pairs, and round less than one long sum does.
template <typename T, int N>
T dotProduct(MININN_IN(LongVector<T, N>) a, MININN_IN(LongVector<T, N>) b) {
  vector<T, 4> sums = (vector<T, 4>)(T)0.0f;
  MININN_EACH_VALUE(q, N / 4, sums = sums + MININN_FOUR(T, a, 4 * q) * MININN_FOUR(T, b, 4 * q));
  T sum = (sums[0] + sums[2]) + (sums[1] + sums[3]);
  MININN_EACH(i, N % 4) sum = sum + a.m_elements[N / 4 * 4 + i] * b.m_elements[N / 4 * 4 + i];
  return sum;
}

}  // namespace impl
