// The host's optimizers, which minidxnn/training_config.hpp defines, with the same defaults.

namespace optimizers {

// One step, the same for every parameter.
struct Step {
  int m_kind;
  formulas::OptimizerRates<float> m_rates;

  // Returns a parameter's next value. Its two moments start at 0; SGD uses neither, and Lion the first. An infinite or
  // NaN gradient changes nothing.
  float update(float value, float gradient, MININN_INOUT(vector<float, 2>) moments) MININN_CONST {
    // By its bits, because shader compilers assume that arithmetic is finite.
    if ((asuint(gradient) & 0x7F800000u) == 0x7F800000u) return value;
    formulas::ParameterState<float> state = {value, moments[0], moments[1]};
    state = formulas::optimize<float>(m_kind, m_rates, state, gradient);
    moments = vector<float, 2>(state.moment1, state.moment2);
    return state.value;
  }
};

inline Step sgd(float learningRate, float weightDecay = 0.0f) {
  const Step result = {formulas::kSgd, {learningRate, 0.0f, 0.0f, 0.0f, weightDecay, 1.0f, 1.0f}};
  return result;
}

// `number` counts the steps from 1.
inline Step adam(uint number, float learningRate, float beta1 = 0.9f, float beta2 = 0.99f, float epsilon = 1e-8f,
                 float weightDecay = 0.0f) {
  const float correction1 = 1.0f / (1.0f - pow(beta1, (float)number));
  const float correction2 = 1.0f / (1.0f - pow(beta2, (float)number));
  const Step result = {formulas::kAdam, {learningRate, beta1, beta2, epsilon, weightDecay, correction1, correction2}};
  return result;
}

inline Step lion(float learningRate, float beta1 = 0.9f, float beta2 = 0.99f, float epsilon = 1e-8f,
                 float weightDecay = 0.0f) {
  const Step result = {formulas::kLion, {learningRate, beta1, beta2, epsilon, weightDecay, 1.0f, 1.0f}};
  return result;
}

}  // namespace optimizers
