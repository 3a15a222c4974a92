// The matrix path of SPV_NV_cooperative_vector: Vulkan's counterpart of matrix_thread.hlsli, on the same buffers.

namespace spirv {

// OpAccessChain, to the array inside a byte-address buffer. HLSL cannot name that array's type; DXC's legalisation
// corrects this one.
using WordsPointer = vk::SpirvOpaqueType<32, vk::Literal<vk::integral_constant<uint, 12> >, uint[1]>;
template <typename Buffer>
[[vk::ext_instruction(65)]] WordsPointer memberOf(Buffer buffer, uint zero_);

// OpCooperativeVectorMatrixMulNV and OpCooperativeVectorMatrixMulAddNV.
template <typename Result, typename Vector>
[[vk::ext_instruction(5289)]] Result matrixMul(Vector x, uint xType, WordsPointer weights, uint offset, uint type,
                                               uint rows, uint columns, uint layout, bool transposed_, uint stride);
template <typename Result, typename Vector>
[[vk::ext_instruction(5292)]] Result matrixMulAdd(Vector x, uint xType, WordsPointer weights, uint offset, uint type,
                                                  WordsPointer bias, uint biasOffset, uint biasType, uint rows,
                                                  uint columns, uint layout, bool transposed_, uint stride);

// OpCooperativeVectorOuterProductAccumulateNV and OpCooperativeVectorReduceSumAccumulateNV, with the capability
// CooperativeVectorTrainingNV.
template <typename Left, typename Right>
[[vk::ext_instruction(5290)]] [[vk::ext_capability(5435)]]
void accumulateOuterProduct(WordsPointer sums, uint offset, Left left, Right right, uint layout, uint type);
template <typename Vector>
[[vk::ext_instruction(5291)]] [[vk::ext_capability(5435)]]
void accumulateVector(WordsPointer sums, uint offset, Vector values);

template <typename T>
struct ComponentType {
  static const uint VALUE = impl::TypeTraits<T>::SIZE / 4;  // Float16NV is 0, and Float32NV 1.
};

// RowMajorNV, ColumnMajorNV, InferencingOptimalNV or TrainingOptimalNV. Only the last two can be transposed.
template <impl::LayoutEnum LAYOUT>
struct Layout {
  static const uint VALUE = MININN_PICK(impl::IsLinear<LAYOUT>::VALUE, LAYOUT, (int)LAYOUT / 2 + 1);
  static const bool TRANSPOSED = !impl::IsLinear<LAYOUT>::VALUE && (int)LAYOUT % 2 == 1;
};

}  // namespace spirv

namespace impl {

// Drops the last elements, or adds zeros.
template <int TO, int FROM>
struct Resize {
  template <typename T>
  static Values<T, TO> of(Values<T, FROM> values) {
    LongVector<T, MININN_MAX(TO, FROM)> padded = zero<T, MININN_MAX(TO, FROM)>();
    setSlice(padded, 0, fromValues(values));
    return toValues(slice<TO>(padded, 0));
  }
};

template <int N>
struct Resize<N, N> {
  template <typename T>
  static Values<T, N> of(Values<T, N> values) {
    return values;
  }
};

template <bool PLAIN>
struct ThreadProduct : PlainPath {};

template <>
struct ThreadProduct<false> {
  template <typename Sum, int M, MININN_MATRIX_PARAMETERS, int K>
  static spirv::CooperativeVector<Sum, M> of(MININN_MATRIX weights, Values<T, K> x, NoBias) {
    const uint TYPE = spirv::ComponentType<T>::VALUE;
    return spirv::matrixMul<spirv::CooperativeVector<Sum, M> >(
        x.m_vector, TYPE, spirv::memberOf(weights.buffer, 0u), weights.offset, TYPE, (uint)M, (uint)K,
        spirv::Layout<LAYOUT>::VALUE, spirv::Layout<LAYOUT>::TRANSPOSED, STRIDE);
  }

  template <typename Sum, int M, MININN_MATRIX_PARAMETERS, int K, typename BiasBuffer, typename B>
  static spirv::CooperativeVector<Sum, M> of(MININN_MATRIX weights, Values<T, K> x, BiasRef<BiasBuffer, B> bias) {
    const uint TYPE = spirv::ComponentType<T>::VALUE;
    return spirv::matrixMulAdd<spirv::CooperativeVector<Sum, M> >(
        x.m_vector, TYPE, spirv::memberOf(weights.buffer, 0u), weights.offset, TYPE, spirv::memberOf(bias.buffer, 0u),
        bias.offset, spirv::ComponentType<B>::VALUE, (uint)M, (uint)K, spirv::Layout<LAYOUT>::VALUE,
        spirv::Layout<LAYOUT>::TRANSPOSED, STRIDE);
  }

  template <typename Sum, MININN_MATRIX_PARAMETERS, typename X, typename Bias>
  static Values<Sum, ROWS> multiply(MININN_MATRIX weights, Values<X, COLUMNS> x, Bias bias) {
    const int M = LegalShape<LAYOUT, ROWS, COLUMNS>::M;
    const int K = MININN_PICK(IsLinear<LAYOUT>::VALUE, COLUMNS, MININN_MAX(COLUMNS, kMinColumns));
    Values<Sum, M> result;
    result.m_vector = of<Sum, M>(weights, Resize<K, COLUMNS>::of(convert<T>(x)), bias);
    return Resize<ROWS, M>::of(result);
  }
};

#if MININN_SUMS_OVER_WAVE
// The lanes share out the words of their sum, so no instruction need take a whole vector.
using ThreadAdder = PlainPath;
#else
struct ThreadAdder {
  template <typename T, uint ALIGNMENT, typename X, int N>
  static void addVector(RWByteAddressBuffer buffer, uint offset, Values<X, N> values) {
    spirv::accumulateVector(spirv::memberOf(buffer, 0u), offset, convert<T>(values).m_vector);
  }

  template <uint ALIGNMENT, typename T, int N>
  static void addLine(RWByteAddressBuffer buffer, uint offset, LongVector<T, N> values) {
    addVector<T, ALIGNMENT>(buffer, offset, toValues(values));
  }
};
#endif

// An outer product is added in its own layout only, so the others are added line by line.
template <bool LINEAR>
struct ThreadOuterProduct {
  template <MININN_MATRIX_PARAMETERS, typename X>
  static void add(MININN_MATRIX sums, Values<X, ROWS> left, Values<X, COLUMNS> right) {
    Lines<LAYOUT>::template addOuterProduct<ThreadAdder>(sums, fromValues(convert<T>(left)),
                                                         fromValues(convert<T>(right)));
  }
};

template <>
struct ThreadOuterProduct<false> {
  template <MININN_MATRIX_PARAMETERS, typename X>
  static void add(MININN_MATRIX sums, Values<X, ROWS> left, Values<X, COLUMNS> right) {
    using Shape = LegalShape<LAYOUT, ROWS, COLUMNS>;
    spirv::accumulateOuterProduct(spirv::memberOf(sums.buffer, 0u), sums.offset,
                                  Resize<Shape::M, ROWS>::of(convert<half>(left)).m_vector,
                                  Resize<Shape::K, COLUMNS>::of(convert<half>(right)).m_vector,
                                  spirv::Layout<LAYOUT>::VALUE, spirv::ComponentType<T>::VALUE);
  }
};

struct Path : ThreadAdder {
  // The instruction takes its memory for constant, and the one combination of floats that every device has is all fp16.
  template <typename Sum, MININN_MATRIX_PARAMETERS, typename X, typename Bias>
  static Values<Sum, ROWS> multiply(MININN_MATRIX weights, Values<X, COLUMNS> x, Bias bias) {
    const bool ALL_HALF = TypeTraits<T>::SIZE == 2 && TypeTraits<Sum>::SIZE == 2 && !Bias::IS_FLOAT;
    const bool PLAIN = !IsReadOnly<Buffer>::VALUE || (IsLinear<LAYOUT>::VALUE && !ALL_HALF);
    return ThreadProduct<PLAIN>::template multiply<Sum>(weights, x, bias);
  }

  template <MININN_MATRIX_PARAMETERS, typename X>
  static void addOuterProduct(MININN_MATRIX sums, Values<X, ROWS> left, Values<X, COLUMNS> right) {
    ThreadOuterProduct<IsLinear<LAYOUT>::VALUE>::add(sums, left, right);
  }
};

}  // namespace impl
