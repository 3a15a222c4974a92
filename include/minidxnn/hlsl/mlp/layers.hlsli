// The layers of a network, forward and backward. A layer's logits are its z = W x + b: what the backward pass needs of the forward.

namespace impl {

// The loops over layers are unrolled, in SPIR-V by the driver, so that each index into the logits is a constant; but not
// where those are too many for the registers anyway.
#if MININN_PATH == MININN_PATH_WAVE && MINIDXNN_WAVE_ROLLED_LOOPS
#define MININN_LAYER_LOOP MININN_LOOP
#else
#define MININN_LAYER_LOOP MININN_UNROLL
#endif

// The hidden layers' logits in registers, where VectorData has them in a buffer.
template <typename T, uint HIDDEN_LAYERS, int HIDDEN>
struct LocalLogits {
#if MININN_PATH == MININN_PATH_WAVE && !MINIDXNN_WAVE_ROLLED_LOOPS && !defined(__spirv__)
  // For DXIL, DXC would leave an array of arrays of tiles in memory.
  static const int COUNT = Values<T, MININN_MAX(HIDDEN, 1)>::COUNT;
  Tile<typename Held<T>::Type, kSums> m_tiles[MININN_MAX(HIDDEN_LAYERS, 1) * COUNT];

  template <typename X, int N>
  void store(uint layer, MININN_IN(Values<X, N>) z) {
    const Values<T, N> kept = convert<T>(z);
    MININN_EACH_TILE(i, COUNT, m_tiles[layer * COUNT + i] = kept.m_tiles[i]);
  }

  template <typename X, int N>
  Values<X, N> load(uint layer) MININN_CONST {
    Values<X, N> z;
    MININN_EACH_TILE(i, COUNT, z.m_tiles[i] = m_tiles[layer * COUNT + i]);
    return z;
  }
#else
  Values<T, MININN_MAX(HIDDEN, 1)> m_layers[MININN_MAX(HIDDEN_LAYERS, 1)];

  template <typename X, int N>
  void store(uint layer, MININN_IN(Values<X, N>) z) {
    m_layers[layer] = convert<T>(z);
  }

  template <typename X, int N>
  Values<X, N> load(uint layer) MININN_CONST {
    return m_layers[layer];
  }
#endif
};

template <int ROWS, bool LAST, typename Data, typename Value, int COLUMNS>
Values<typename Data::Sum, ROWS> logitsOf(MININN_IN(Data) data, uint layer, MININN_IN(Values<Value, COLUMNS>) x) {
  return Path::multiply<typename Data::Sum>(data.m_weight.template at<ROWS, COLUMNS, LAST>(layer), x,
                                            data.m_bias.at(layer));
}

// Function, which is ActivationValue or ActivationSlope, of a hidden layer's logits.
template <typename Function, typename Data, typename Value, int N>
Values<Value, N> applyHidden(MININN_INOUT(Data) data, uint layer, MININN_IN(Values<Value, N>) z) {
  LayerNotice<typename Data::HiddenActivation>::give(data.m_activationHidden, layer);
  return apply<Function>(data.m_activationHidden, z);
}

template <typename Data, typename Logits, typename Sum, int N>
Values<typename Data::Value, N> finishHidden(MININN_INOUT(Data) data, MININN_INOUT(Logits) logits, uint layer,
                                             MININN_IN(Values<Sum, N>) z) {
  logits.store(layer, z);
  return applyHidden<ActivationValue>(data, layer, convert<typename Data::Value>(z));
}

// The type in which the backward pass multiplies values. Wave matrices take halves, whatever the values are kept in.
template <typename Weight, typename Value>
struct Operand {
  using Type = Value;
};

#if MININN_PATH == MININN_PATH_WAVE
template <typename Value>
struct Operand<half, Value> {
  using Type = half;
};
#endif

// Given delta = dLoss/dz and the layer's input x, adds to the layer's gradients.
template <bool LAST, typename Data, typename Value, int ROWS, int COLUMNS>
void addGradients(MININN_IN(Data) data, uint layer, MININN_IN(Values<Value, ROWS>) delta,
                  MININN_IN(Values<Value, COLUMNS>) x) {
  using Factor = typename Operand<typename Data::Weight, Value>::Type;
  data.m_weightGradCache.template addGradients<ROWS, COLUMNS, LAST>(data.m_biasGradCache, layer, false, 0, 0,
                                                                    convert<Factor>(delta), convert<Factor>(x));
}

// dLoss/dx.
template <int COLUMNS, bool LAST, typename Data, typename Value, int ROWS>
Values<Value, COLUMNS> carryBack(MININN_IN(Data) data, uint layer, MININN_IN(Values<Value, ROWS>) delta) {
  using Factor = typename Operand<typename Data::Weight, Value>::Type;
  return convert<Value>(Path::multiply<typename Data::Sum>(
      transposed(data.m_weight.template at<ROWS, COLUMNS, LAST>(layer)), convert<Factor>(delta), MININN_EMPTY(NoBias)));
}

// The columns of layer LAYER that read the input: they add to its logits, and to the input's gradient.
template <uint LAYER>
struct Skip {
  template <typename Data, typename Value, typename Sum, int INPUTS, int ROWS>
  static void forward(MININN_IN(Data) data, uint layer, MININN_IN(Values<Value, INPUTS>) input,
                      MININN_INOUT(Values<Sum, ROWS>) z) {
    if (layer != LAYER) return;
    z = total(z, Path::multiply<Sum>(data.m_weight.template at<ROWS, INPUTS, false>(0, true), input, MININN_EMPTY(NoBias)));
  }

  template <typename Data, typename Value, int INPUTS, int ROWS>
  static void addGradients(MININN_IN(Data) data, MININN_IN(Values<Value, ROWS>) delta,
                           MININN_IN(Values<Value, INPUTS>) input) {
    using Factor = typename Operand<typename Data::Weight, Value>::Type;
    data.m_weightGradCache.template addGradients<ROWS, INPUTS, false>(data.m_biasGradCache, 0, true, 0, 0,
                                                                      convert<Factor>(delta), convert<Factor>(input));
  }

  template <typename Data, typename Value, int INPUTS, int ROWS>
  static Values<Value, INPUTS> carryBack(MININN_IN(Data) data, MININN_IN(Values<Value, ROWS>) delta,
                                         MININN_IN(Values<Value, INPUTS>) byInput) {
    return total(byInput, convert<Value>(Path::multiply<typename Data::Sum>(
                              transposed(data.m_weight.template at<ROWS, INPUTS, false>(0, true)), delta, MININN_EMPTY(NoBias))));
  }
};

template <>
struct Skip<0> {
  template <typename Data, typename Input, typename Logits>
  static void forward(MININN_IN(Data), uint, MININN_IN(Input), MININN_IN(Logits)) {}

  template <typename Data, typename Delta, typename Input>
  static void addGradients(MININN_IN(Data), MININN_IN(Delta), MININN_IN(Input)) {}

  template <typename Data, typename Delta, typename Input>
  static Input carryBack(MININN_IN(Data), MININN_IN(Delta), MININN_IN(Input) byInput) {
    return byInput;
  }
};

// All the layers, less the last activation: from the input to the last logits, and from their delta back.
template <uint HIDDEN_LAYERS>
struct Layers {
  template <typename Data, typename Logits, typename Input, typename Hidden>
  static void forwardHidden(MININN_INOUT(Data) data, MININN_INOUT(Logits) logits, uint layer, MININN_IN(Input) input,
                            MININN_INOUT(Hidden) x) {
    Values<typename Data::Sum, Data::HIDDEN> z = logitsOf<Data::HIDDEN, false>(data, layer, x);
    Skip<Data::SKIP>::forward(data, layer, input, z);
    x = finishHidden(data, logits, layer, z);
  }

  // From a layer's delta to that of the layer below.
  template <typename Data, typename Logits, typename Hidden>
  static void backwardHidden(MININN_INOUT(Data) data, MININN_INOUT(Logits) logits, uint layer,
                             MININN_INOUT(Hidden) delta, MININN_INOUT(Hidden) skipDelta) {
    if (Data::SKIP != 0 && layer == Data::SKIP) skipDelta = delta;
    const Values<typename Data::Value, Data::HIDDEN> z = logits.template load<typename Data::Value, Data::HIDDEN>(layer - 1);
    addGradients<false>(data, layer, delta, applyHidden<ActivationValue>(data, layer - 1, z));
    delta = product(carryBack<Data::HIDDEN, false>(data, layer, delta),
                                applyHidden<ActivationSlope>(data, layer - 1, z));
  }

  template <int OUTPUTS, typename Data, typename Logits, typename Value, int INPUTS>
  Values<typename Data::Sum, OUTPUTS> forward(MININN_INOUT(Data) data, MININN_INOUT(Logits) logits,
                                              MININN_IN(Values<Value, INPUTS>) input) {
    Values<Value, Data::HIDDEN> x = finishHidden(data, logits, 0, logitsOf<Data::HIDDEN, false>(data, 0, input));
    MININN_LAYER_LOOP for (int i = 0; i < (int)HIDDEN_LAYERS - 1; ++i) forwardHidden(data, logits, i + 1, input, x);
    return logitsOf<OUTPUTS, true>(data, HIDDEN_LAYERS, x);
  }

  // Returns dLoss/d(input), or without `toInput` zeros.
  template <typename Data, typename Logits, typename Value, int INPUTS, int OUTPUTS>
  LongVector<Value, INPUTS> backward(MININN_INOUT(Data) data, MININN_INOUT(Logits) logits,
                                     MININN_IN(Values<Value, INPUTS>) input,
                                     MININN_IN(Values<Value, OUTPUTS>) lastDelta, bool toInput) {
    using Hidden = Values<Value, Data::HIDDEN>;
    Hidden z = logits.template load<Value, Data::HIDDEN>(HIDDEN_LAYERS - 1);
    addGradients<true>(data, HIDDEN_LAYERS, lastDelta, applyHidden<ActivationValue>(data, HIDDEN_LAYERS - 1, z));
    Hidden delta = product(carryBack<Data::HIDDEN, true>(data, HIDDEN_LAYERS, lastDelta),
                           applyHidden<ActivationSlope>(data, HIDDEN_LAYERS - 1, z));
    Hidden skipDelta = delta;  // Any value will do until the skip layer's.
    MININN_LAYER_LOOP for (int done = 0; done < (int)HIDDEN_LAYERS - 1; ++done) {
      backwardHidden(data, logits, HIDDEN_LAYERS - 1 - done, delta, skipDelta);
    }
    addGradients<false>(data, 0, delta, input);
    Skip<Data::SKIP>::addGradients(data, skipDelta, input);
    if (!toInput) return zero<Value, INPUTS>();
    return fromValues(Skip<Data::SKIP>::carryBack(data, skipDelta, carryBack<INPUTS, false>(data, 0, delta)));
  }
};

template <>
struct Layers<0> {
  template <int OUTPUTS, typename Data, typename Logits, typename Value, int INPUTS>
  Values<typename Data::Sum, OUTPUTS> forward(MININN_INOUT(Data) data, MININN_INOUT(Logits),
                                              MININN_IN(Values<Value, INPUTS>) input) {
    return logitsOf<OUTPUTS, true>(data, 0, input);
  }

  template <typename Data, typename Logits, typename Value, int INPUTS, int OUTPUTS>
  LongVector<Value, INPUTS> backward(MININN_INOUT(Data) data, MININN_IN(Logits),
                                     MININN_IN(Values<Value, INPUTS>) input,
                                     MININN_IN(Values<Value, OUTPUTS>) lastDelta, bool toInput) {
    addGradients<true>(data, 0, lastDelta, input);
    if (!toInput) return zero<Value, INPUTS>();
    return fromValues(carryBack<INPUTS, true>(data, 0, lastDelta));
  }
};

}  // namespace impl
