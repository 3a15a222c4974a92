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
  MININN_EACH(i, REST) result.m_elements[4 * FOURS + i] = rest.m_elements[i];
  return result;
#endif
}

template <int KIND>
struct FormulaActivation {
  template <typename OutT, typename InT, int N>
  void forward(MININN_OUT(vector<OutT, N>) y, MININN_IN(vector<InT, N>) z) MININN_CONST {
    y = (vector<OutT, N>)formulas::activate<vector<InT, N> >(KIND, z, (vector<InT, N>)(InT)1.0f);
  }

  template <typename OutT, typename InT, int N>
  void backward(MININN_OUT(vector<OutT, N>) slope, MININN_IN(vector<InT, N>) z) MININN_CONST {
    slope = (vector<OutT, N>)formulas::activationSlope<vector<InT, N> >(KIND, z, (vector<InT, N>)(InT)1.0f);
  }
};

// A rectifier whose slope at 0 is 1, where the formula's is that of the negative side.
template <int KIND>
struct Rectifier {
  template <typename OutT, typename InT, int N>
  void forward(MININN_OUT(vector<OutT, N>) y, MININN_IN(vector<InT, N>) z) MININN_CONST {
    y = (vector<OutT, N>)formulas::activate<vector<InT, N> >(KIND, z, (vector<InT, N>)(InT)1.0f);
  }

  template <typename OutT, typename InT, int N>
  void backward(MININN_OUT(vector<OutT, N>) slope, MININN_IN(vector<InT, N>) z) MININN_CONST {
    const vector<InT, N> one = (vector<InT, N>)(InT)1.0f;
    const vector<InT, N> negativeSide = formulas::activationSlope<vector<InT, N> >(KIND, -one, one);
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

// sin(frequency z), worked out in fp32 because the angle may span many turns.
struct Sine {
  float frequency;  // Must be set.

  template <typename OutT, typename InT, int N>
  void forward(MININN_OUT(vector<OutT, N>) y, MININN_IN(vector<InT, N>) z) MININN_CONST {
    using Wide = vector<float, N>;
    y = (vector<OutT, N>)formulas::activate<Wide>(formulas::kSine, (Wide)z, (Wide)frequency);
  }

  template <typename OutT, typename InT, int N>
  void backward(MININN_OUT(vector<OutT, N>) slope, MININN_IN(vector<InT, N>) z) MININN_CONST {
    using Wide = vector<float, N>;
    slope = (vector<OutT, N>)formulas::activationSlope<Wide>(formulas::kSine, (Wide)z, (Wide)frequency);
  }
};

}  // namespace activations
