// An activation is any struct with the two member templates below; `backward`, the bare slope at z, is needed only for
// training. Before Shader Model 6.9 and in SPIR-V it is given at most four elements at a time, as is a hidden
// layer's on the wave path.

namespace impl {

// One of an activation's two functions. An activation that is never trained need not have the second.
struct ActivationValue {
  template <typename Activation, typename T, int N>
  static vector<T, N> of(MININN_INOUT(Activation) activation, MININN_IN(vector<T, N>) z) {
    vector<T, N> y;
    activation.forward(y, z);
    return y;
  }
};

struct ActivationSlope {
  template <typename Activation, typename T, int N>
  static vector<T, N> of(MININN_INOUT(Activation) activation, MININN_IN(vector<T, N>) z) {
    vector<T, N> slope;
    activation.backward(slope, z);
    return slope;
  }
};

// Function, which is one of those two, of z. The activation sees the whole vector if the target has a type for it;
// otherwise four elements at a time, and then the rest.
template <typename Function, typename Activation, typename T, int N>
LongVector<T, N> applyToElements(MININN_INOUT(Activation) activation, MININN_IN(LongVector<T, N>) z) {
#if MININN_HAS_LONG_VECTORS
  return wrap<T, N>(Function::template of<Activation, T, N>(activation, unwrap(z)));
#else
  const int FOURS = (N - 1) / 4;
  const int REST = N - 4 * FOURS;
  LongVector<T, N> result;
  MININN_EACH(q, FOURS) {
    const vector<T, 4> y = Function::template of<Activation, T, 4>(activation, MININN_FOUR(T, z, 4 * q));
    result.m_elements[4 * q] = y[0];
    result.m_elements[4 * q + 1] = y[1];
    result.m_elements[4 * q + 2] = y[2];
    result.m_elements[4 * q + 3] = y[3];
  }
  LongVector<T, REST> rest =
      wrap<T, REST>(Function::template of<Activation, T, REST>(activation, unwrap(slice<REST>(z, 4 * FOURS))));
  setSlice(result, 4 * FOURS, rest);
  return result;
#endif
}

template <int KIND, typename T, int N>
vector<T, N> usualParameter() {
  return (vector<T, N>)formulas::defaultParameter<T>(KIND);
}

// A formula worked out in fp32, where fp16 would overflow or lose its angle.
template <int KIND>
struct WideFormula {
  template <typename OutT, typename InT, int N>
  static vector<OutT, N> value(MININN_IN(vector<InT, N>) z, float parameter) {
    using Wide = vector<float, N>;
    return (vector<OutT, N>)formulas::activate<Wide, KIND>(KIND, (Wide)z, (Wide)parameter);
  }

  template <typename OutT, typename InT, int N>
  static vector<OutT, N> slope(MININN_IN(vector<InT, N>) z, float parameter) {
    using Wide = vector<float, N>;
    return (vector<OutT, N>)formulas::activationSlope<Wide, KIND>(KIND, (Wide)z, (Wide)parameter);
  }
};

// The two functions of an activation that is such a formula.
#define MININN_WIDE_ACTIVATION(KIND, parameter)                                                        \
  template <typename OutT, typename InT, int N>                                                        \
  void forward(MININN_OUT(vector<OutT, N>) y, MININN_IN(vector<InT, N>) z) MININN_CONST {              \
    y = impl::WideFormula<KIND>::template value<OutT, InT, N>(z, parameter);                           \
  }                                                                                                    \
  template <typename OutT, typename InT, int N>                                                        \
  void backward(MININN_OUT(vector<OutT, N>) slope, MININN_IN(vector<InT, N>) z) MININN_CONST {         \
    slope = impl::WideFormula<KIND>::template slope<OutT, InT, N>(z, parameter);                       \
  }

template <int KIND>
struct ActivationWithParameter {
  float parameter;  // Must be set.

  MININN_WIDE_ACTIVATION(KIND, parameter)
};

template <int KIND>
struct FormulaActivation {
  template <typename OutT, typename InT, int N>
  void forward(MININN_OUT(vector<OutT, N>) y, MININN_IN(vector<InT, N>) z) MININN_CONST {
    y = (vector<OutT, N>)formulas::activate<vector<InT, N>, KIND>(KIND, z, usualParameter<KIND, InT, N>());
  }

  template <typename OutT, typename InT, int N>
  void backward(MININN_OUT(vector<OutT, N>) slope, MININN_IN(vector<InT, N>) z) MININN_CONST {
#ifndef __cplusplus
    // The same without a comparison, which takes a pair of halves apart. The least half is 2^-24.
    if (KIND == formulas::kRelu && TypeTraits<InT>::SIZE == 2) {
      slope = (vector<OutT, N>)saturate(saturate(z * (InT)4096.0f) * (InT)4096.0f);
      return;
    }
#endif
    slope = (vector<OutT, N>)formulas::activationSlope<vector<InT, N>, KIND>(KIND, z, usualParameter<KIND, InT, N>());
  }
};

// A rectifier whose slope at 0 is 1, where the formula's is that of the negative side.
template <int KIND>
struct Rectifier {
  template <typename OutT, typename InT, int N>
  void forward(MININN_OUT(vector<OutT, N>) y, MININN_IN(vector<InT, N>) z) MININN_CONST {
    y = (vector<OutT, N>)formulas::activate<vector<InT, N>, KIND>(KIND, z, usualParameter<KIND, InT, N>());
  }

  template <typename OutT, typename InT, int N>
  void backward(MININN_OUT(vector<OutT, N>) slope, MININN_IN(vector<InT, N>) z) MININN_CONST {
    const vector<InT, N> one = (vector<InT, N>)(InT)1.0f;
    const vector<InT, N> negativeSide =
        formulas::activationSlope<vector<InT, N>, KIND>(KIND, -one, usualParameter<KIND, InT, N>());
    slope = (vector<OutT, N>)select(z < (vector<InT, N>)(InT)0.0f, negativeSide, one);
  }
};

}  // namespace impl

using IdentityActivation = impl::FormulaActivation<formulas::kIdentity>;
using SigmoidActivation = impl::FormulaActivation<formulas::kSigmoid>;
using ReluActivation = impl::Rectifier<formulas::kRelu>;
using LeakyReluActivation = impl::Rectifier<formulas::kLeakyRelu>;

// The host's minidxnn::Activation, name for name. Their own namespace leaves names such as TanhActivation to users.
namespace activations {

using Identity = impl::FormulaActivation<formulas::kIdentity>;
using Relu = impl::FormulaActivation<formulas::kRelu>;
using LeakyRelu = impl::FormulaActivation<formulas::kLeakyRelu>;
using Sigmoid = impl::FormulaActivation<formulas::kSigmoid>;
using Tanh = impl::FormulaActivation<formulas::kTanh>;
using Softplus = impl::FormulaActivation<formulas::kSoftplus>;
using Exp = impl::FormulaActivation<formulas::kExp>;
using Silu = impl::FormulaActivation<formulas::kSilu>;
using Gelu = impl::FormulaActivation<formulas::kGelu>;
using CubicGelu = impl::FormulaActivation<formulas::kCubicGelu>;

struct ExactGelu {
  MININN_WIDE_ACTIVATION(formulas::kExactGelu, 1.0f)
};

using Elu = impl::ActivationWithParameter<formulas::kElu>;
using Squareplus = impl::ActivationWithParameter<formulas::kSquareplus>;
using LeakyReluWithSlope = impl::ActivationWithParameter<formulas::kLeakyRelu>;
using SoftplusWithSharpness = impl::ActivationWithParameter<formulas::kSoftplus>;

// sin(frequency z).
struct Sine {
  float frequency;  // Must be set.

  MININN_WIDE_ACTIVATION(formulas::kSine, frequency)
};

// The same, with a frequency for each hidden layer.
template <int HIDDEN_LAYERS>
struct SineByLayer {
  float frequencies[HIDDEN_LAYERS];  // Must be set.
  float m_current;

  MININN_WIDE_ACTIVATION(formulas::kSine, m_current)
};

}  // namespace activations

#undef MININN_WIDE_ACTIVATION

namespace impl {

// Whether a hidden layer's activation may be given a part of its vector. Where it could see the whole, a user's own might
// mix the elements.
template <typename Activation>
struct TakesParts {
  static const bool VALUE = !MININN_HAS_LONG_VECTORS || MININN_PATH == MININN_PATH_WAVE;
};

struct ElementByElement {
  static const bool VALUE = true;
};

template <int KIND>
struct TakesParts<FormulaActivation<KIND> > : ElementByElement {};
template <int KIND>
struct TakesParts<Rectifier<KIND> > : ElementByElement {};
template <int KIND>
struct TakesParts<ActivationWithParameter<KIND> > : ElementByElement {};
template <int HIDDEN_LAYERS>
struct TakesParts<activations::SineByLayer<HIDDEN_LAYERS> > : ElementByElement {};
template <>
struct TakesParts<activations::Sine> : ElementByElement {};
template <>
struct TakesParts<activations::ExactGelu> : ElementByElement {};

// Tells a hidden activation which layer it is about to serve.
template <typename Activation>
struct LayerNotice {
  static void give(MININN_INOUT(Activation), uint) {}
};

template <int HIDDEN_LAYERS>
struct LayerNotice<activations::SineByLayer<HIDDEN_LAYERS> > {
  static void give(MININN_INOUT(activations::SineByLayer<HIDDEN_LAYERS>) activation, uint layer) {
    activation.m_current = activation.frequencies[layer];
  }
};

}  // namespace impl
