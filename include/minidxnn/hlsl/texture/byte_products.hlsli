// A row-major matrix of signed bytes times a vector of them, four to a word. Every path gives the exact sums.
//
// ByteProduct<ROWS, WORDS, N> has start(buffer, offset, x) for N vectors, and then fourRows(first), which gives four
// sums for each. A loop over the rows is written MININN_EACH_FOUR_ROWS, and may skip those from `live` on. N is at most
// kMostVectors.

#if MININN_PATH == MININN_PATH_PLAIN

inline int addByteProducts(uint a, uint b, int sum) {
#if defined(__cplusplus) || __SHADER_TARGET_MAJOR * 100 + __SHADER_TARGET_MINOR >= 604
  return dot4add_i8packed(a, b, sum);
#else
  MININN_EACH(i, 4) sum += ((int)(a << (8 * i)) >> 24) * ((int)(b << (8 * i)) >> 24);
  return sum;
#endif
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): `first` is a name.
#define MININN_EACH_FOUR_ROWS(first, rows, live) MININN_LOOP for (int first = 0; first < min(rows, live); first += 4)

// Several share each load of the weights, which on NVIDIA's GPUs costs more than its products.
static const int kMostVectors = 4;

template <int ROWS, int WORDS, int N>
struct ByteProduct {
  ByteAddressBuffer m_buffer;
  uint m_offset;
  LongVector<LongVector<uint, WORDS>, N> m_x;

  void start(ByteAddressBuffer buffer, uint offset, MININN_IN(LongVector<LongVector<uint, WORDS>, N>) x) {
    m_buffer = buffer;
    m_offset = offset;
    m_x = x;
  }

  LongVector<int4, N> fourRows(int first) MININN_CONST {
    LongVector<int, 4 * N> sums = impl::zero<int, 4 * N>();
    MININN_EACH(row, 4) MININN_EACH(q, WORDS / 4) {
      const uint4 weights = m_buffer.Load4(m_offset + (uint)(4 * WORDS * (first + row) + 16 * q));
      MININN_EACH(n, N) {
        int sum = addByteProducts(weights.x, m_x.m_elements[n].m_elements[4 * q], sums.m_elements[4 * n + row]);
        sum = addByteProducts(weights.y, m_x.m_elements[n].m_elements[4 * q + 1], sum);
        sum = addByteProducts(weights.z, m_x.m_elements[n].m_elements[4 * q + 2], sum);
        sums.m_elements[4 * n + row] = addByteProducts(weights.w, m_x.m_elements[n].m_elements[4 * q + 3], sum);
      }
    }
    LongVector<int4, N> result;
    MININN_EACH(m, N) result.m_elements[m] = MININN_FOUR(int, sums, 4 * m);
    return result;
  }
};

#else

#if MININN_PATH == MININN_PATH_THREAD

template <int ROWS, int WORDS>
LongVector<int, ROWS> multiplyBytes(ByteAddressBuffer buffer, uint offset, MININN_IN(LongVector<uint, WORDS>) x) {
  using Matrix = dx::linalg::Matrix<dx::linalg::ComponentType::I8, ROWS, 4 * WORDS, dx::linalg::MatrixUse::A,
                                    dx::linalg::MatrixScope::Thread>;
  Matrix weights = Matrix::template Load<dx::linalg::MatrixLayout::RowMajor>(buffer, offset, 4 * WORDS);
  // In DXC's 1.10.2605 previews, Multiply takes no packed vector.
  vector<int, ROWS> sums = dx::linalg::MultiplyAdd<int>(
      weights, dx::linalg::MakeInterpretedVector<dx::linalg::ComponentType::I8>(impl::unwrap(x)),
      impl::zeroValues<int, ROWS>());
  return impl::wrap<int, ROWS>(sums);
}

#else

// Every byte is a half, and every sum is below 2^24, so fp16 matrices with fp32 sums are exact.
inline half halfOfByte(uint word, int index) { return (half)(float)((int)(word << (24 - 8 * index)) >> 24); }

// Shows a buffer's bytes, from `start` on, as halves.
struct BytesAsHalves {
  ByteAddressBuffer buffer;
  uint start;

  static uint pairOf(uint two) {
    return impl::TypeTraits<half>::toWord(halfOfByte(two, 0), 0) |
           impl::TypeTraits<half>::toWord(halfOfByte(two, 1), 1);
  }

  uint4 Load4(uint offset) MININN_CONST {
    const uint2 eight = buffer.Load2(start + offset / 2);
    return uint4(pairOf(eight.x), pairOf(eight.x >> 16), pairOf(eight.y), pairOf(eight.y >> 16));
  }
};

template <int ROWS, int WORDS>
LongVector<int, ROWS> multiplyBytes(ByteAddressBuffer buffer, uint offset, MININN_IN(LongVector<uint, WORDS>) x) {
  impl::MatrixRef<BytesAsHalves, half, dx::linalg::MatrixLayout::RowMajor, ROWS, 4 * WORDS, 8 * WORDS> weights;
  weights.buffer.buffer = buffer;
  weights.buffer.start = offset;
  weights.offset = 0;
  LongVector<half, 4 * WORDS> halves;
  MININN_EACH(i, 4 * WORDS) halves.set(i, halfOfByte(x.get(i / 4), i % 4));
  return impl::convert<int>(
      impl::fromValues(impl::Path::multiply<float>(weights, impl::toValues(halves), MININN_EMPTY(impl::NoBias))));
}

#endif

// NOLINTNEXTLINE(bugprone-macro-parentheses): `first` is a name.
#define MININN_EACH_FOUR_ROWS(first, rows, live) MININN_UNROLL for (int first = 0 * (live); first < (rows); first += 4)

static const int kMostVectors = 1;

template <int ROWS, int WORDS, int N>
struct ByteProduct {
  LongVector<int, ROWS> m_sums;

  void start(ByteAddressBuffer buffer, uint offset, MININN_IN(LongVector<LongVector<uint, WORDS>, 1>) x) {
    m_sums = multiplyBytes<ROWS, WORDS>(buffer, offset, x.m_elements[0]);
  }

  LongVector<int4, 1> fourRows(int first) MININN_CONST {
    LongVector<int4, 1> result;
    result.m_elements[0] = MININN_FOUR(int, m_sums, first);
    return result;
  }
};

#endif
