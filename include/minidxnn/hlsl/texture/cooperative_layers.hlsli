// An integer profile's layers with SPV_NV_cooperative_vector.
//
// The driver keeps a vector in its tensor cores' layout only while every instruction takes it whole, and NVIDIA's does
// not through 8-bit elements or a bit cast. So activations pass from layer to layer as floats, which a product clamps
// to bytes.

template <int N>
using Integers = spirv::CooperativeVector<int, N>;
template <int N>
using Floats = spirv::CooperativeVector<float, N>;

// OpCooperativeVectorMatrixMulNV, with the operand that says what is signed, and OpCooperativeVectorLoadNV.
template <typename Result, typename Vector>
[[vk::ext_instruction(5289)]] Result integerMatrixMul(Vector x, uint xType, spirv::WordsPointer weights, uint offset,
                                                      uint type, uint rows, uint columns, uint layout, bool transposed_,
                                                      uint stride, [[vk::ext_literal]] uint signs);
template <typename Vector>
[[vk::ext_instruction(5302)]] Vector loadWhole(spirv::WordsPointer words, uint offset);
static const uint kSignedInt8Packed = 1000491000;
static const uint kSignedInt8 = 3;
static const uint kSignedResult = 8;

// OpIAdd, OpIMul, OpShiftRightArithmetic and OpConvertSToF.
template <typename V>
[[vk::ext_instruction(128)]] V addIntegers(V a, V b);
template <typename V>
[[vk::ext_instruction(132)]] V multiplyIntegers(V a, V b);
template <typename V>
[[vk::ext_instruction(195)]] V shiftRight(V a, V bits);
template <typename To, typename From>
[[vk::ext_instruction(111)]] To toFloats(From from);

template <int ROWS, int COLUMNS, typename Vector>
Integers<ROWS> multiplyBytes(Header header, uint weights, Vector x, uint xType) {
  return integerMatrixMul<Integers<ROWS> >(x, xType, spirv::memberOf(header.buffer, 0u), header.start + weights,
                                           kSignedInt8, (uint)ROWS, (uint)COLUMNS, 0u, false, (uint)COLUMNS,
                                           kSignedResult);
}

template <int ROWS>
Integers<ROWS> scaled(Header header, uint scales, Integers<ROWS> sums) {
  const uint at = header.start + scales;
  return addIntegers(multiplyIntegers(sums, loadWhole<Integers<ROWS> >(spirv::memberOf(header.buffer, 0u), at)),
                     loadWhole<Integers<ROWS> >(spirv::memberOf(header.buffer, 0u), at + 4 * ROWS));
}

// Less 128, and not yet clamped.
template <int ROWS>
Floats<ROWS> activationsOf(Header header, uint scales, Integers<ROWS> sums) {
  const Integers<ROWS> whole =
      shiftRight(scaled<ROWS>(header, scales, sums), spirv::replicate<Integers<ROWS> >((int)16));
  return toFloats<Floats<ROWS> >(addIntegers(whole, spirv::replicate<Integers<ROWS> >((int)-128)));
}

template <typename Shape>
struct IntegerLayers {
  static const int MOST = 1;
  using Inputs = LongVector<uint, Shape::INPUTS / 4>;
  using Rows = LongVector<int, kPassWidth>;

  static LongVector<Rows, 1> run(Header header, uint pass, LongVector<Inputs, 1> inputs) {
    const int INPUTS = Shape::INPUTS;
    const int FIRST = Shape::HIDDEN0;
    const int SECOND = Shape::HIDDEN1;
    const spirv::CooperativeVector<uint, INPUTS / 4> x = impl::toValues(inputs.m_elements[0]).m_vector;
    const Integers<kPassWidth> direct =
        multiplyBytes<kPassWidth, INPUTS>(header, pass + Shape::DIRECT_WEIGHTS, x, kSignedInt8Packed);
    const Integers<FIRST> sums0 = multiplyBytes<FIRST, INPUTS>(header, pass + kPassWeightsAt, x, kSignedInt8Packed);
    const Floats<FIRST> hidden0 = activationsOf<FIRST>(header, pass + kPassScalesAt, sums0);
    const Integers<SECOND> sums1 = multiplyBytes<SECOND, FIRST>(header, pass + Shape::WEIGHTS1, hidden0, kSignedInt8);
    const Floats<SECOND> hidden1 = activationsOf<SECOND>(header, pass + Shape::SCALES1, sums1);
    const Integers<kPassWidth> last =
        multiplyBytes<kPassWidth, SECOND>(header, pass + Shape::WEIGHTS2, hidden1, kSignedInt8);
    impl::Values<int, kPassWidth> outputs;
    outputs.m_vector = scaled<kPassWidth>(header, pass + Shape::SCALES2, addIntegers(last, direct));
    LongVector<Rows, 1> rows;
    rows.m_elements[0] = impl::fromValues(outputs);
    return rows;
  }
};
