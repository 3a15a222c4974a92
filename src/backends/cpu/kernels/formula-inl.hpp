// The encodings that are formulas, column by column with a lane for each sample. Included by kernels.cpp.

/// The columns of one component for a tile.
class FormulaColumns {
 public:
  FormulaColumns(const FormulaComponent& component, Samples samples)
      : formula_(std::bit_cast<Formula>(component.formula)), firstInput_(component.firstInput), samples_(samples) {}

  /// Chooses a column, and returns which of the model's inputs it reads.
  FormulaReads moveTo(int column) {
    const FormulaReads reads = formulaReads(formula_, column);
    const int first = firstInput_ + reads.first;
    for (int i = 0; i < reads.count && first != reads_.first; ++i) {
      samples_.gather(samples_.inputs, first + i, inputs_[i]);
      if (samples_.directions != nullptr) samples_.gather(samples_.directions, first + i, directions_[i]);
    }
    column_ = column;
    return reads_ = {first, reads.count};
  }

  /// Stores its derivative by read number i, or for -1 its value; and differentiates that along the directions, if the
  /// samples have any.
  void evaluate(int i, float* result) const {
    if (samples_.directions == nullptr) return differentiate(i, -1, result);
    std::fill_n(result, kTile, 0.0F);
    for (int j = 0; j < reads_.count; ++j) {
      float part[kTile];
      differentiate(i, j, part);
      for (int s = 0; s < samples_.count; ++s) result[s] += directions_[j][s] * part[s];
    }
  }

 private:
  HWY_NOINLINE void differentiate(int i, int j, float* HWY_RESTRICT result) const {
    const Formula formula = formula_;
    for (int s = 0, column = column_, count = samples_.count; s < count; s += kLanes) {
      formulaDerivative(formula, column, Floats::load(inputs_[0] + s), Floats::load(inputs_[1] + s),
                        Floats::load(inputs_[2] + s), i, j)
          .store(result + s);
    }
  }

  Formula formula_;
  int firstInput_;
  Samples samples_;
  int column_ = 0;
  FormulaReads reads_{-1, 0};
  float inputs_[kMostReads][kTile]{};
  float directions_[kMostReads][kTile]{};
};

/// A sine and its cosine share their angle, and are stored together.
inline void encodePositions(const FormulaComponent& component, Samples samples, Rows encoded) {
  const auto formula = std::bit_cast<Formula>(component.formula);
  for (int input = 0; input < component.inputs; ++input) {
    float x[kTile]{};
    samples.gather(samples.inputs, component.firstInput + input, x);

    for (int octave = 0; octave < formula.size; ++octave) {
      float pairs[kTile][2];
      for (int s = 0; s < samples.count; s += kLanes) {
        const Floats angle = positionalAngle(Floats::load(x + s), octave);
        hn::StoreInterleaved2(sin(angle).raw, cos(angle).raw, Floats::Tag(), &pairs[0][0] + 2 * s);
      }
      const int column = 2 * (formula.byInput != 0 ? input * formula.size + octave : octave * formula.inputs + input);
      for (int s = 0; s < samples.count; ++s) std::memcpy(encoded[s] + column, pairs[s], sizeof pairs[s]);
    }
  }
}

/// The harmonics up to degree 4, which is the usual one. With constant columns their branches fold, and they share
/// terms.
inline constexpr int kFoldedHarmonics = 16;

template <int... kColumns>
HWY_INLINE void encodeFewHarmonics(const FormulaComponent& component, Samples samples, Rows encoded,
                                   std::integer_sequence<int, kColumns...> /*columns*/) {
  float inputs[3][kTile]{};
  for (int i = 0; i < 3; ++i) samples.gather(samples.inputs, component.firstInput + i, inputs[i]);
  float values[sizeof...(kColumns)][kTile];
  for (int s = 0; s < samples.count; s += kLanes) {
    const Floats u = Floats::load(inputs[0] + s), v = Floats::load(inputs[1] + s), w = Floats::load(inputs[2] + s);
    (sphericalHarmonic(u, v, w, kColumns, 0, 0, 0).store(values[kColumns] + s), ...);
  }
  for (int column = 0; column < component.columns; ++column) {
    for (int s = 0; s < samples.count; ++s) encoded[s][column] = values[column][s];
  }
}

inline void encodeFormula(const FormulaComponent& component, Samples samples, Rows encoded) {
  const Rows own = encoded.from(0, component.firstColumn);
  if (component.formula.kind == kPositionalFormula && samples.directions == nullptr) {
    return encodePositions(component, samples, own);
  }
  if (component.formula.kind == kHarmonicsFormula && samples.directions == nullptr &&
      component.columns <= kFoldedHarmonics) {
    return encodeFewHarmonics(component, samples, own, std::make_integer_sequence<int, kFoldedHarmonics>());
  }
  FormulaColumns columns(component, samples);
  for (int column = 0; column < component.columns; ++column) {
    float values[kTile];
    columns.moveTo(column);
    columns.evaluate(-1, values);
    for (int s = 0; s < samples.count; ++s) own[s][column] = values[s];
  }
}

inline void addFormulaInputGradients(const FormulaComponent& component, Samples samples, ConstRows gradients,
                                     float* inputGradients) {
  FormulaColumns columns(component, samples);
  for (int column = 0; column < component.columns; ++column) {
    const FormulaReads reads = columns.moveTo(column);
    const ConstRows pulls = gradients.from(0, component.firstColumn + column);
    for (int i = 0; i < reads.count; ++i) {
      float slopes[kTile];
      columns.evaluate(i, slopes);
      float* const sums = inputGradients + reads.first + i;
      for (int s = 0; s < samples.count; ++s) sums[s * samples.width] += *pulls[s] * slopes[s];
    }
  }
}
