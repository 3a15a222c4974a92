// Layers, for hidden layers that are too wide for the registers. Their values lie in a few arrays, and loops take them a
// part at a time through the path's products, so that the code does not grow with the width.
//
// No such array is ever copied. A driver gives each copy memory of its own, and NVIDIA's refuses a shader with much.

namespace impl {

static const int kWidestInRegisters = 128;

// Training takes smaller parts: on an H100's wave path it then compiles and runs twice as fast, while inference would take
// twice as long. The thread path's matrices must start at multiples of 128 bytes.
static const int kInferencePart = 64;
static const int kTrainingPart = MININN_PICK(MININN_PATH == MININN_PATH_WAVE || MININN_PATH == MININN_PATH_PLAIN, 32, 64);

// Runs a statement for each part of Data's hidden layer: SIZE values from `first` on.
// NOLINTBEGIN(bugprone-macro-parentheses): `first` and `SIZE` are names.
#define MININN_EACH_PART(first, SIZE, ...)                                                  \
  MININN_LOOP for (uint first = 0; first + PART <= (uint)Data::HIDDEN; first += PART) {   \
    const int SIZE = PART;                                                                 \
    __VA_ARGS__;                                                                            \
  }                                                                                         \
  if (Data::HIDDEN % PART != 0) {                                                          \
    const int SIZE = (Data::HIDDEN - 1) % PART + 1;                                        \
    const uint first = Data::HIDDEN - SIZE;                                                 \
    __VA_ARGS__;                                                                            \
  }
// NOLINTEND(bugprone-macro-parentheses)

// The values of some hidden layers.
template <typename T, uint LAYERS, int HIDDEN>
struct WideValues {
  T m_values[LAYERS * HIDDEN];

  template <typename X, int N>
  void storePart(uint layer, uint first, MININN_IN(Values<X, N>) values) {
    const LongVector<X, N> part = fromValues(values);
    const uint start = layer * HIDDEN + first;
    MININN_EACH_VALUE(i, N, m_values[start + i] = (T)part.m_elements[i]);
  }

  template <typename X, int N>
  Values<X, N> loadPart(uint layer, uint first) MININN_CONST {
    LongVector<X, N> part;
    const uint start = layer * HIDDEN + first;
    MININN_EACH_VALUE(i, N, part.m_elements[i] = m_values[start + i]);
    return toValues(part);
  }
};

// Every matrix of such a network is row- or column-major: see Storage.
template <uint HIDDEN_LAYERS, typename Value, int HIDDEN, int PART>
struct WideLayers {
  // Those of even and of odd layers: activations on the way forward, and deltas on the way back.
  WideValues<Value, 2, HIDDEN> m_passed;

  // ROWS logits, from `row` on, of a layer of ALL that reads a hidden one.
  template <int ROWS, int ALL, bool LAST, typename Data>
  Values<typename Data::Sum, ROWS> logitsAt(MININN_IN(Data) data, uint layer, uint row) {
    using Sum = typename Data::Sum;
    Values<Sum, ROWS> z = data.m_bias.at(layer).from(row).template values<Sum, ROWS>();
    MININN_EACH_PART(column, SIZE, {
      z = total(z, Path::multiply<Sum>(partOf<ROWS, SIZE>(data.m_weight.template at<ALL, HIDDEN, LAST>(layer), row, column),
                                       m_passed.template loadPart<Value, SIZE>((layer - 1) % 2, column),
                                       MININN_EMPTY(NoBias)));
    })
    return z;
  }

  template <int ROWS, typename Data, typename Logits, int INPUTS>
  void forwardPart(MININN_INOUT(Data) data, MININN_INOUT(Logits) logits, uint layer, uint row,
                   MININN_IN(Values<Value, INPUTS>) input) {
    using Sum = typename Data::Sum;
    Values<Sum, ROWS> z;
    if (layer == 0) {
      z = Path::multiply<Sum>(partOf<ROWS, INPUTS>(data.m_weight.template at<HIDDEN, INPUTS, false>(0), row, 0), input,
                              data.m_bias.at(0).from(row));
    } else {
      z = logitsAt<ROWS, HIDDEN, false>(data, layer, row);
    }
    if (Data::SKIP != 0 && layer == Data::SKIP) {
      z = total(z, Path::multiply<Sum>(partOf<ROWS, INPUTS>(data.m_weight.template at<HIDDEN, INPUTS, false>(0, true), row, 0), input,
                                       MININN_EMPTY(NoBias)));
    }
    logits.storePart(layer, row, z);
    m_passed.storePart(layer % 2, row, applyHidden<ActivationValue>(data, layer, convert<Value>(z)));
  }

  template <int OUTPUTS, typename Data, typename Logits, int INPUTS>
  Values<typename Data::Sum, OUTPUTS> forward(MININN_INOUT(Data) data, MININN_INOUT(Logits) logits,
                                              MININN_IN(Values<Value, INPUTS>) input) {
    MININN_LOOP for (uint layer = 0; layer < HIDDEN_LAYERS; ++layer) {
      MININN_EACH_PART(row, SIZE, forwardPart<SIZE>(data, logits, layer, row, input))
    }
    return logitsAt<OUTPUTS, OUTPUTS, true>(data, HIDDEN_LAYERS, 0);
  }

  // Adds to the gradients of a part of a layer's matrix, and returns what that part gives to dLoss/dx.
  template <int ALL, bool LAST, typename Data, int ROWS, int COLUMNS>
  static Values<typename Data::Sum, COLUMNS> backwardBlock(MININN_IN(Data) data, uint layer, uint row, uint column,
                                                           MININN_IN(Values<Value, ROWS>) delta,
                                                           MININN_IN(Values<Value, COLUMNS>) x) {
    using Factor = typename Operand<typename Data::Weight, Value>::Type;
    const Values<Factor, ROWS> left = convert<Factor>(delta);
    data.m_weightGradCache.template addGradients<ALL, HIDDEN, LAST>(data.m_biasGradCache, layer, false, row, column, left,
                                                                    convert<Factor>(x));
    return Path::multiply<typename Data::Sum>(
        transposed(partOf<ROWS, COLUMNS>(data.m_weight.template at<ALL, HIDDEN, LAST>(layer), row, column)), left,
        MININN_EMPTY(NoBias));
  }

  // A part of the delta of the layer below.
  template <int COLUMNS, typename Data, typename Logits, int OUTPUTS>
  void backwardPart(MININN_INOUT(Data) data, MININN_INOUT(Logits) logits, uint layer, uint column,
                    MININN_IN(Values<Value, OUTPUTS>) lastDelta) {
    const Values<Value, COLUMNS> z = logits.template loadPart<Value, COLUMNS>(layer - 1, column);
    const Values<Value, COLUMNS> x = applyHidden<ActivationValue>(data, layer - 1, z);
    Values<typename Data::Sum, COLUMNS> gradient = zeroValues<typename Data::Sum, COLUMNS>();
    if (layer == HIDDEN_LAYERS) {
      gradient = backwardBlock<OUTPUTS, true>(data, layer, 0, column, lastDelta, x);
    } else {
      MININN_EACH_PART(row, SIZE, {
        gradient = total(gradient, backwardBlock<HIDDEN, false>(data, layer, row, column,
                                                                m_passed.template loadPart<Value, SIZE>(layer % 2, row), x));
      })
    }
    m_passed.storePart((layer - 1) % 2, column,
                       product(convert<Value>(gradient), applyHidden<ActivationSlope>(data, layer - 1, z)));
  }

  // Some rows of the columns that read the input, in the first layer or the skip layer. Returns `byInput` with their share.
  template <int ROWS, typename Data, typename Sum, int INPUTS>
  Values<Sum, INPUTS> backwardToInput(MININN_IN(Data) data, uint layer, uint row, MININN_IN(Values<Value, INPUTS>) input,
                                      Values<Sum, INPUTS> byInput, bool toInput) {
    using Factor = typename Operand<typename Data::Weight, Value>::Type;
    const Values<Factor, ROWS> left = convert<Factor>(m_passed.template loadPart<Value, ROWS>(layer % 2, row));
    data.m_weightGradCache.template addGradients<HIDDEN, INPUTS, false>(data.m_biasGradCache, 0, layer != 0, row, 0, left,
                                                                        convert<Factor>(input));
    if (toInput) {
      byInput = total(byInput, Path::multiply<Sum>(
          transposed(partOf<ROWS, INPUTS>(data.m_weight.template at<HIDDEN, INPUTS, false>(0, layer != 0), row, 0)), left,
          MININN_EMPTY(NoBias)));
    }
    return byInput;
  }

  template <typename Data, typename Logits, int INPUTS, int OUTPUTS>
  LongVector<Value, INPUTS> backward(MININN_INOUT(Data) data, MININN_INOUT(Logits) logits,
                                     MININN_IN(Values<Value, INPUTS>) input, MININN_IN(Values<Value, OUTPUTS>) lastDelta,
                                     bool toInput) {
    Values<typename Data::Sum, INPUTS> byInput = zeroValues<typename Data::Sum, INPUTS>();
    MININN_LOOP for (uint layer = HIDDEN_LAYERS; layer > 0; --layer) {
      MININN_EACH_PART(column, SIZE, backwardPart<SIZE>(data, logits, layer, column, lastDelta))
      if (layer == 1 || layer - 1 == Data::SKIP) {
        MININN_EACH_PART(row, SIZE, byInput = backwardToInput<SIZE>(data, layer - 1, row, input, byInput, toInput))
      }
    }
    return convert<Value>(fromValues(byInput));
  }
};

#undef MININN_EACH_PART

// The layers of a descriptor, and where they keep logits from one pass to the next.
template <typename Data, int PART,
          bool WIDE = (Data::HIDDEN > kWidestInRegisters && Data::NUM_BACKBONE_LAYERS > 0 &&
                       TakesParts<typename Data::HiddenActivation>::VALUE)>
struct LayersOf {
  using Type = Layers<Data::NUM_BACKBONE_LAYERS>;
  using Logits = LocalLogits<typename Data::Value, Data::NUM_BACKBONE_LAYERS, Data::HIDDEN>;
};

template <typename Data, int PART>
struct LayersOf<Data, PART, true> {
  using Type = WideLayers<Data::NUM_BACKBONE_LAYERS, typename Data::Value, Data::HIDDEN, PART>;
  using Logits = WideValues<typename Data::Value, Data::NUM_BACKBONE_LAYERS, Data::HIDDEN>;
};

}  // namespace impl
