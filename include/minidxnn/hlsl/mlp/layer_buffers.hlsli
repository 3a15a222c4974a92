// Where each layer's matrix or vector lies in its buffer. src/model/packing.cpp follows the same rules.

// Whether a descriptor has a buffer.
enum CacheMethod { NO_CACHE = 0, CACHE = 1 };

namespace impl {

// How one matrix is stored in a network whose layout is LAYOUT. An optimal layout is opaque, so a matrix that LinAlg
// cannot take whole is stored row-major, which can be split. Only inference reads a MulOptimal last layer, so that may
// have any number of rows.
template <typename T, LayoutEnum LAYOUT, uint STRIDE_ALIGNMENT, int ROWS, int COLUMNS, bool LAST>
struct Storage {
  static const bool TOO_WIDE =
      COLUMNS > kMaxColumns || (ROWS > kMaxColumns && !(LAST && LAYOUT == dx::linalg::MatrixLayout::MulOptimal));
  static const LayoutEnum STORED =
      (LayoutEnum)MININN_PICK(!IsLinear<LAYOUT>::VALUE && TOO_WIDE, dx::linalg::MatrixLayout::RowMajor, LAYOUT);
  static const uint LINE = MININN_PICK(STORED == dx::linalg::MatrixLayout::ColMajor, ROWS, COLUMNS);
  static const uint STRIDE =
      MININN_PICK(IsLinear<STORED>::VALUE, MININN_ALIGN(LINE * TypeTraits<T>::SIZE, STRIDE_ALIGNMENT), 0);
};

}  // namespace impl

// The weights of all layers, or their gradients. With SKIP, the first matrix is followed by another of its shape: the
// columns of the skip layer that read the input.
template <CacheMethod METHOD, typename Buffer, typename T, dx::linalg::MatrixLayoutEnum LAYOUT, uint ALIGNMENT,
          uint STRIDE_ALIGNMENT, bool SKIP = false>
struct MatrixData {
  Buffer m_buffer;
  uint2 m_matrixSize;
  uint m_startOffset;

  void set(Buffer buffer, uint2 matrixSize, uint startOffset) {
    m_buffer = buffer;
    m_matrixSize = matrixSize;
    m_startOffset = startOffset;
  }

  template <int ROWS, int COLUMNS, bool LAST>
  using Ref = impl::MatrixRef<Buffer, T, impl::Storage<T, LAYOUT, STRIDE_ALIGNMENT, ROWS, COLUMNS, LAST>::STORED, ROWS,
                              COLUMNS, impl::Storage<T, LAYOUT, STRIDE_ALIGNMENT, ROWS, COLUMNS, LAST>::STRIDE>;

  // With `skip`, and layer 0, the matrix after the first.
  template <int ROWS, int COLUMNS, bool LAST>
  Ref<ROWS, COLUMNS, LAST> at(uint layer, bool skip = false) MININN_CONST {
    Ref<ROWS, COLUMNS, LAST> result;
    result.buffer = m_buffer;
    result.offset = m_startOffset;
    if (skip) result.offset += MININN_ALIGN(m_matrixSize[0], ALIGNMENT);
    if (layer > 0) {
      result.offset += (1 + (uint)SKIP) * MININN_ALIGN(m_matrixSize[0], ALIGNMENT) +
                       (layer - 1) * MININN_ALIGN(m_matrixSize[1], ALIGNMENT);
    }
    return result;
  }

  // Adds the outer product to a matrix of ROWS x COLUMNS, from `row` and `column` on. With a layer's first columns, it
  // also adds `left` to the layer's vector in `biases`.
  template <int ROWS, int COLUMNS, bool LAST, typename Biases, typename X, int M, int N>
  void addGradients(MININN_IN(Biases) biases, uint layer, bool skip, uint row, uint column,
                    MININN_IN(impl::Values<X, M>) left, MININN_IN(impl::Values<X, N>) right) MININN_CONST {
    const bool first = !skip && column == 0;
#if MININN_PATH == MININN_PATH_WAVE
    impl::WaveGradients<X>::add(impl::partOf<M, N>(at<ROWS, COLUMNS, LAST>(layer, skip), row, column),
                                biases.at(layer).from(row), first, left, right);
#else
    impl::Path::addOuterProduct(impl::partOf<M, N>(at<ROWS, COLUMNS, LAST>(layer, skip), row, column), left, right);
    if (first) biases.add(layer, row, left);
#endif
  }
};

template <typename Buffer, typename T, dx::linalg::MatrixLayoutEnum LAYOUT, uint ALIGNMENT, uint STRIDE_ALIGNMENT,
          bool SKIP>
struct MatrixData<NO_CACHE, Buffer, T, LAYOUT, ALIGNMENT, STRIDE_ALIGNMENT, SKIP> {
  template <typename Any>
  void set(MININN_IN(Any), uint2, uint) {}

  template <int ROWS, int COLUMNS, bool LAST, typename Biases, typename Left, typename Right>
  void addGradients(MININN_IN(Biases) biases, uint layer, bool skip, uint row, uint column, MININN_IN(Left) left,
                    MININN_IN(Right)) MININN_CONST {
    if (!skip && column == 0) biases.add(layer, row, left);
  }
};

// The biases of all layers, their gradients, or one sample's logits.
template <CacheMethod METHOD, typename Buffer, typename T, int HIDDEN_LAYER_DIM, uint ALIGNMENT>
struct VectorData {
  Buffer m_buffer;
  uint m_startOffset;

  void set(Buffer buffer, uint startOffset) {
    m_buffer = buffer;
    m_startOffset = startOffset;
  }

  uint offsetOf(uint layer) MININN_CONST {
    return m_startOffset + layer * MININN_ALIGN((uint)(HIDDEN_LAYER_DIM * impl::TypeTraits<T>::SIZE), ALIGNMENT);
  }

  impl::BiasRef<Buffer, T> at(uint layer) MININN_CONST {
    impl::BiasRef<Buffer, T> result;
    result.buffer = m_buffer;
    result.offset = offsetOf(layer);
    return result;
  }

  template <typename X, int N>
  impl::Values<X, N> load(uint layer) MININN_CONST {
    return at(layer).template values<X, N>();
  }

  template <typename X, int N>
  void store(uint layer, MININN_IN(impl::Values<X, N>) values) MININN_CONST {
    storeElements(layer, impl::fromValues(values));
  }

  template <typename X, int N>
  void storeElements(uint layer, MININN_IN(LongVector<X, N>) values) MININN_CONST {
    storeVector(m_buffer, offsetOf(layer), impl::convert<T>(values));
  }

  template <typename X, int N>
  impl::Values<X, N> loadPart(uint layer, uint first) MININN_CONST {
    return at(layer).from(first).template values<X, N>();
  }

  template <typename X, int N>
  void storePart(uint layer, uint first, MININN_IN(impl::Values<X, N>) values) MININN_CONST {
    storeVector(m_buffer, at(layer).from(first).offset, impl::convert<T>(impl::fromValues(values)));
  }

  // From element `first` on, which on the thread path is a multiple of 64.
  template <typename X, int N>
  void add(uint layer, uint first, MININN_IN(impl::Values<X, N>) values) MININN_CONST {
    impl::Path::addVector<T, MININN_PICK(ALIGNMENT < 128, ALIGNMENT, 128)>(m_buffer, at(layer).from(first).offset, values);
  }
};

template <typename Buffer, typename T, int HIDDEN_LAYER_DIM, uint ALIGNMENT>
struct VectorData<NO_CACHE, Buffer, T, HIDDEN_LAYER_DIM, ALIGNMENT> {
  template <typename Any>
  void set(MININN_IN(Any), uint) {}

  impl::NoBias at(uint) MININN_CONST { return MININN_EMPTY(impl::NoBias); }

  template <typename Any>
  void store(uint, MININN_IN(Any)) MININN_CONST {}

  template <typename Any>
  void storeElements(uint, MININN_IN(Any)) MININN_CONST {}

  template <typename Any>
  void storePart(uint, uint, MININN_IN(Any)) MININN_CONST {}

  template <typename Any>
  void add(uint, uint, MININN_IN(Any)) MININN_CONST {}
};
