// An activation is any struct with the two member templates below; `backward`, the bare slope at z, is needed only for
// training. Before Shader Model 6.9 and in SPIR-V it is given at most four elements at a time.

namespace impl {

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
