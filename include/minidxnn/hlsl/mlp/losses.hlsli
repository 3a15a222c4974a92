// The host's losses, which minidxnn/training_config.hpp defines.

namespace losses {

// `scale` times the sum over a sample's outputs. For the mean over a batch, as on the host, it is
// 1 / (outputs * batch); times a loss scale, if fp16 gradients would underflow.
struct Loss {
  int m_kind;
  float m_scale;
  float m_constant;

  template <typename Output, typename Target>
  float value(MININN_IN(Output) output, MININN_IN(Target) target) MININN_CONST {
    const int N = impl::VectorTraits<Output>::SIZE;
    LongVector<float, N> y = impl::fromCaller<float>(output);
    LongVector<float, N> t = impl::fromCaller<float>(target);
    float sum = 0.0f;
    MININN_EACH(i, N) sum += formulas::lossValue<float>(m_kind, y.get(i), t.get(i), m_constant);
    return m_scale * sum;
  }

  // d value / d output, in the type of `output`.
  template <typename Output, typename Target>
  Output gradient(MININN_IN(Output) output, MININN_IN(Target) target) MININN_CONST {
    const int N = impl::VectorTraits<Output>::SIZE;
    LongVector<float, N> y = impl::fromCaller<float>(output);
    LongVector<float, N> t = impl::fromCaller<float>(target);
    MININN_EACH(i, N) {
      y.set(i, m_scale * formulas::lossSlope<float>(m_kind, y.get(i), t.get(i), m_constant));
    }
    return impl::toCaller<Output>(y);
  }
};

inline Loss l2(float scale) {
  const Loss loss = {formulas::kL2, scale, 0.0f};
  return loss;
}

inline Loss l1(float scale) {
  const Loss loss = {formulas::kL1, scale, 0.0f};
  return loss;
}

inline Loss relativeL2(float scale, float epsilon = 0.01f) {
  const Loss loss = {formulas::kRelativeL2, scale, epsilon};
  return loss;
}

inline Loss huber(float scale, float delta = 1.0f) {
  const Loss loss = {formulas::kHuber, scale, delta};
  return loss;
}

}  // namespace losses
