// The host's encodings, which minidxnn/encoding.hpp defines. Each reads INPUT_SIZE inputs, and has
//
//   forward(input)                   the SIZE values that the first layer reads;
//   inputGradient(gradient, input)   dLoss/d(input) from dLoss/d(those values);
//   backward(gradient, input)        the same, but a grid also adds to its gradient buffer.
//
// Arguments are vectors or LongVectors, and results are LongVectors of float. Tables and their gradients are fp32, in
// the order of Model::encodingParameters().

#include "grids.hlsli"

namespace impl {

// An encoding whose columns are a formulas::Formula, and each read READS inputs.
template <int KIND, int INPUTS, int COLUMNS, int FORMULA_SIZE, int BY_INPUT = 0, int READS = 1>
struct FormulaColumns {
  static const int INPUT_SIZE = INPUTS;
  static const int SIZE = COLUMNS;

  float m_scale;
  float m_offset;

  // For encodings::Identity.
  void setScaleAndOffset(float scale, float offset) {
    m_scale = scale;
    m_offset = offset;
  }

  // For encodings::Constant.
  void setValue(float value) {
    m_offset = value;
  }

  formulas::Formula formula() MININN_CONST {
    formulas::Formula result = {KIND, INPUTS, FORMULA_SIZE, BY_INPUT, 0.0f, 0.0f};
    if (KIND == formulas::kIdentityFormula) result.scale = m_scale;
    if (KIND == formulas::kIdentityFormula || KIND == formulas::kConstantFormula) result.offset = m_offset;
    return result;
  }

  template <typename Input>
  LongVector<float, SIZE> forward(MININN_IN(Input) input) MININN_CONST {
    const formulas::Formula fields = formula();
    LongVector<float, INPUTS> x = fromCaller<float>(input);
    LongVector<float, SIZE> result;
    MININN_EACH(column, SIZE) {
      const int first = formulas::formulaReads(fields, column).first;
      result.m_elements[column] = formulas::formulaDerivative<float>(
          fields, column, x.get(first), x.get(first + 1 % READS), x.get(first + 2 % READS), -1, -1);
    }
    return result;
  }

  template <typename Gradient, typename Input>
  LongVector<float, INPUTS> inputGradient(MININN_IN(Gradient) gradient, MININN_IN(Input) input) MININN_CONST {
    const formulas::Formula fields = formula();
    LongVector<float, SIZE> g = fromCaller<float>(gradient);
    LongVector<float, INPUTS> x = fromCaller<float>(input);
    LongVector<float, INPUTS> result = zero<float, INPUTS>();
    if (KIND == formulas::kConstantFormula) return result;
    MININN_EACH(column, SIZE) {
      const int first = formulas::formulaReads(fields, column).first;
      MININN_EACH(i, READS) {
        const float slope = formulas::formulaDerivative<float>(fields, column, x.get(first), x.get(first + 1 % READS),
                                                               x.get(first + 2 % READS), i, -1);
        result.m_elements[first + i] += g.get(column) * slope;
      }
    }
    return result;
  }

  template <typename Gradient, typename Input>
  LongVector<float, INPUTS> backward(MININN_IN(Gradient) gradient, MININN_IN(Input) input) MININN_CONST {
    return inputGradient(gradient, input);
  }
};

}  // namespace impl

namespace encodings {

template <int INPUTS>
using Identity = impl::FormulaColumns<formulas::kIdentityFormula, INPUTS, INPUTS, 1>;

template <int INPUTS, int COLUMNS>
using Constant = impl::FormulaColumns<formulas::kConstantFormula, INPUTS, COLUMNS, 1>;

template <int INPUTS, int FREQUENCIES>
using Positional = impl::FormulaColumns<formulas::kPositionalFormula, INPUTS, 2 * INPUTS * FREQUENCIES, FREQUENCIES>;

template <int INPUTS, int FREQUENCIES>
using PositionalByInput =
    impl::FormulaColumns<formulas::kPositionalFormula, INPUTS, 2 * INPUTS * FREQUENCIES, FREQUENCIES, 1>;

template <int INPUTS, int FREQUENCIES>
using TriangleWave = impl::FormulaColumns<formulas::kTriangleWaveFormula, INPUTS, INPUTS * FREQUENCIES, FREQUENCIES>;

template <int INPUTS, int BINS>
using OneBlob = impl::FormulaColumns<formulas::kOneBlobFormula, INPUTS, INPUTS * BINS, BINS>;

template <int DEGREE>
using SphericalHarmonics = impl::FormulaColumns<formulas::kHarmonicsFormula, 3, DEGREE * DEGREE, DEGREE, 0, 3>;

// Of INPUTS inputs, `encoding` reads those from FIRST_INPUT on.
template <int INPUTS, int FIRST_INPUT, typename Encoding>
struct Part {
  static const int INPUT_SIZE = INPUTS;
  static const int SIZE = Encoding::SIZE;
  static const int READS = Encoding::INPUT_SIZE;
  MININN_REQUIRE(FIRST_INPUT >= 0 && FIRST_INPUT + READS <= INPUTS, "mlp.hlsl: a Part reads past its inputs");

  Encoding encoding;

  template <typename Input>
  LongVector<float, SIZE> forward(MININN_IN(Input) input) MININN_CONST {
    return encoding.forward(impl::slice<READS>(impl::fromCaller<float>(input), FIRST_INPUT));
  }

  template <typename Gradient, typename Input>
  LongVector<float, INPUTS> inputGradient(MININN_IN(Gradient) gradient, MININN_IN(Input) input) MININN_CONST {
    LongVector<float, INPUTS> result = impl::zero<float, INPUTS>();
    impl::setSlice(result, FIRST_INPUT,
                   encoding.inputGradient(gradient, impl::slice<READS>(impl::fromCaller<float>(input), FIRST_INPUT)));
    return result;
  }

  template <typename Gradient, typename Input>
  LongVector<float, INPUTS> backward(MININN_IN(Gradient) gradient, MININN_IN(Input) input) MININN_CONST {
    LongVector<float, INPUTS> result = impl::zero<float, INPUTS>();
    impl::setSlice(result, FIRST_INPUT,
                   encoding.backward(gradient, impl::slice<READS>(impl::fromCaller<float>(input), FIRST_INPUT)));
    return result;
  }
};

// Two encodings of the same inputs, side by side. Either may be a Part, or a Composite itself.
template <typename First, typename Second>
struct Composite {
  static const int INPUT_SIZE = First::INPUT_SIZE;
  static const int FIRST_SIZE = First::SIZE;
  static const int SECOND_SIZE = Second::SIZE;
  static const int SIZE = FIRST_SIZE + SECOND_SIZE;
  MININN_REQUIRE(INPUT_SIZE == Second::INPUT_SIZE, "mlp.hlsl: the halves of a Composite differ in inputs; use Part");

  First first;
  Second second;

  template <typename Input>
  LongVector<float, SIZE> forward(MININN_IN(Input) input) MININN_CONST {
    LongVector<float, SIZE> result = impl::zero<float, SIZE>();
    impl::setSlice(result, 0, first.forward(input));
    impl::setSlice(result, FIRST_SIZE, second.forward(input));
    return result;
  }

  template <typename Gradient, typename Input>
  LongVector<float, INPUT_SIZE> inputGradient(MININN_IN(Gradient) gradient, MININN_IN(Input) input) MININN_CONST {
    LongVector<float, SIZE> all = impl::fromCaller<float>(gradient);
    LongVector<float, INPUT_SIZE> result = first.inputGradient(impl::slice<FIRST_SIZE>(all, 0), input);
    impl::addScaled(result, second.inputGradient(impl::slice<SECOND_SIZE>(all, FIRST_SIZE), input), 1.0f);
    return result;
  }

  template <typename Gradient, typename Input>
  LongVector<float, INPUT_SIZE> backward(MININN_IN(Gradient) gradient, MININN_IN(Input) input) MININN_CONST {
    LongVector<float, SIZE> all = impl::fromCaller<float>(gradient);
    LongVector<float, INPUT_SIZE> result = first.backward(impl::slice<FIRST_SIZE>(all, 0), input);
    impl::addScaled(result, second.backward(impl::slice<SECOND_SIZE>(all, FIRST_SIZE), input), 1.0f);
    return result;
  }
};

}  // namespace encodings
