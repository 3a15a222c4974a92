// Values as a vector of SPV_NV_cooperative_vector. values_array.hlsli describes the functions.
//
// The driver keeps such a vector in its tensor cores' layout for as long as every instruction takes it whole. Reaching
// one element costs a shuffle across the wave, so the cheap activations have forms of their own here.

namespace spirv {

template <typename T, int N>
using CooperativeVector = vk::SpirvOpaqueType<5288, T, vk::integral_constant<uint, N> >;

// OpCompositeConstructReplicateEXT, with the capability ReplicatedCompositesEXT.
template <typename Vector, typename T>
[[vk::ext_instruction(4463)]] [[vk::ext_capability(6024)]] Vector replicate(T value);

// OpVectorExtractDynamic and OpVectorInsertDynamic.
template <typename T, typename Vector>
[[vk::ext_instruction(77)]] T extract(Vector values, uint index);
template <typename Vector, typename T>
[[vk::ext_instruction(78)]] Vector insert(Vector values, T value, uint index);

}  // namespace spirv

namespace impl {

template <typename T, int N>
struct Values {
  using Vector = spirv::CooperativeVector<T, N>;
  // CooperativeVectorNV and VulkanMemoryModel.
  [[vk::ext_capability(5394)]] [[vk::ext_capability(5345)]] Vector m_vector;

  static Vector all(float value) { return spirv::replicate<Vector>((T)value); }
};

template <typename T, int N>
Values<T, N> zeroValues() {
  Values<T, N> result;
  result.m_vector = Values<T, N>::all(0.0f);
  return result;
}

template <typename T, int N>
Values<T, N> toValues(LongVector<T, N> values) {
  Values<T, N> result = zeroValues<T, N>();
  MININN_EACH(i, N) result.m_vector = spirv::insert(result.m_vector, values.m_elements[i], (uint)i);
  return result;
}

template <typename T, int N>
LongVector<T, N> fromValues(Values<T, N> values) {
  LongVector<T, N> result;
  MININN_EACH(i, N) result.m_elements[i] = spirv::extract<T>(values.m_vector, (uint)i);
  return result;
}

template <typename T, int N, typename Buffer>
Values<T, N> loadValues(Buffer buffer, uint offset) {
  return toValues(loadPadded<T, N>(buffer, offset));
}

template <typename To, typename From, int N>
Values<To, N> convert(Values<From, N> values) {
  Values<To, N> result;
  result.m_vector =
      spirv::Conversion<spirv::CooperativeVector<To, N>, spirv::CooperativeVector<From, N> >::of(values.m_vector);
  return result;
}

template <typename T, int N>
Values<T, N> product(Values<T, N> a, Values<T, N> b) {
  a.m_vector = spirv::multiply(a.m_vector, b.m_vector);
  return a;
}

template <typename T, int N>
Values<T, N> total(Values<T, N> a, Values<T, N> b) {
  a.m_vector = spirv::add(a.m_vector, b.m_vector);
  return a;
}

template <typename Function, typename Activation>
struct WholeVector {
  template <typename T, int N>
  static void apply(inout Activation activation, inout Values<T, N> z) {
    z = toValues(applyToElements<Function>(activation, fromValues(z)));
  }
};

// Specialises it. In `expression`, z is the vector and V::all makes a constant one.
#define MININN_WHOLE_VECTOR(Function, Activation, expression)            \
  template <>                                                            \
  struct WholeVector<Function, Activation > {                            \
    template <typename T, int N>                                         \
    static void apply(inout Activation activation, inout Values<T, N> values) { \
      using V = Values<T, N>;                                            \
      const typename V::Vector z = values.m_vector;                      \
      values.m_vector = expression;                                      \
    }                                                                    \
  }
#define MININN_RELU spirv::larger(z, V::all(0.0f))
#define MININN_LEAKY_RELU spirv::larger(spirv::scale(z, formulas::defaultParameter<T>(formulas::kLeakyRelu)), z)
#define MININN_IS_POSITIVE spirv::subtract(V::all(1.0f), spirv::isAtMost(z, V::all(0.0f)))
#define MININN_IS_NOT_NEGATIVE spirv::isAtMost(V::all(0.0f), z)
#define MININN_OR_LEAK(slope) spirv::larger(slope, V::all(formulas::defaultParameter<float>(formulas::kLeakyRelu)))

template <typename V>
typename V::Vector cubicGelu(typename V::Vector z) {
  const typename V::Vector ramp = spirv::multiplyAdd(z, V::all(0.25f), V::all(0.5f));
  const typename V::Vector t = spirv::smaller(spirv::larger(ramp, V::all(0.0f)), V::all(1.0f));
  return spirv::multiply(z, spirv::multiply(spirv::multiply(t, t), spirv::multiplyAdd(t, V::all(-2.0f), V::all(3.0f))));
}

MININN_WHOLE_VECTOR(ActivationValue, activations::Identity, z);
MININN_WHOLE_VECTOR(ActivationSlope, activations::Identity, V::all(1.0f));
MININN_WHOLE_VECTOR(ActivationValue, activations::Relu, MININN_RELU);
MININN_WHOLE_VECTOR(ActivationSlope, activations::Relu, MININN_IS_POSITIVE);
MININN_WHOLE_VECTOR(ActivationValue, activations::LeakyRelu, MININN_LEAKY_RELU);
MININN_WHOLE_VECTOR(ActivationSlope, activations::LeakyRelu, MININN_OR_LEAK(MININN_IS_POSITIVE));
MININN_WHOLE_VECTOR(ActivationValue, ReluActivation, MININN_RELU);
MININN_WHOLE_VECTOR(ActivationSlope, ReluActivation, MININN_IS_NOT_NEGATIVE);
MININN_WHOLE_VECTOR(ActivationValue, LeakyReluActivation, MININN_LEAKY_RELU);
MININN_WHOLE_VECTOR(ActivationSlope, LeakyReluActivation, MININN_OR_LEAK(MININN_IS_NOT_NEGATIVE));
MININN_WHOLE_VECTOR(ActivationValue, activations::CubicGelu, cubicGelu<V>(z));

#undef MININN_WHOLE_VECTOR
#undef MININN_RELU
#undef MININN_LEAKY_RELU
#undef MININN_IS_POSITIVE
#undef MININN_IS_NOT_NEGATIVE
#undef MININN_OR_LEAK

// From an inout parameter DXC deduces a reference, which matches no specialisation. So the type comes from a copy.
template <typename Function, typename Kind, typename Activation, typename T, int N>
void applyAs(Kind, inout Activation activation, inout Values<T, N> z) {
  WholeVector<Function, Kind>::apply(activation, z);
}

template <typename Function, typename Activation, typename T, int N>
Values<T, N> apply(inout Activation activation, Values<T, N> z) {
  applyAs<Function>(activation, activation, z);
  return z;
}

}  // namespace impl
