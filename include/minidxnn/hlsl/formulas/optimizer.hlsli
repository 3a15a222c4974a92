// One optimizer step of one parameter. See README.md for how to include this file.

static const int kSgd = 0;
static const int kAdam = 1;
static const int kLion = 2;

// What is the same for every parameter in a step.
template <typename T>
struct OptimizerRates {
  T learningRate;
  T beta1;
  T beta2;
  T epsilon;
  T weightDecay;
  T correction1;  // Adam's 1 / (1 - beta1^t), in step t = 1, 2, ...
  T correction2;  // Likewise for beta2.
};

// SGD uses neither moment, and Lion only the first.
template <typename T>
struct ParameterState {
  T value;
  T moment1;
  T moment2;
};

template <typename T>
MININN_FORMULA ParameterState<T> optimize(int kind, OptimizerRates<T> rates, ParameterState<T> state, T gradient) {
  T direction = gradient;
  if (kind == kAdam) {
    state.moment1 = rates.beta1 * state.moment1 + ((T)1.0 - rates.beta1) * gradient;
    state.moment2 = rates.beta2 * state.moment2 + ((T)1.0 - rates.beta2) * gradient * gradient;
    state.moment2 = min(state.moment2, (T)1e30);  // An infinite moment would never decay.
    direction = state.moment1 * rates.correction1 / (sqrt(state.moment2 * rates.correction2) + rates.epsilon);
  }
  if (kind == kLion) {
    const T blend = rates.beta1 * state.moment1 + ((T)1.0 - rates.beta1) * gradient;
    direction = select(blend > rates.epsilon, (T)1.0, select(blend < -rates.epsilon, (T)-1.0, (T)0.0));
    state.moment1 = rates.beta2 * state.moment1 + ((T)1.0 - rates.beta2) * gradient;
  }
  const T moved = state.value - rates.learningRate * (direction + rates.weightDecay * state.value);
  state.value = min(max(moved, (T)-65504.0), (T)65504.0);
  return state;
}
