// The forward and backward passes. A layer's logits are its z = W x + b: what the backward pass needs of the forward.

namespace impl {

// The loops over layers are unrolled, so that each index into the logits is a constant; but not where those are too
// many for the registers anyway.
#if MININN_PATH == MININN_PATH_WAVE && MINIDXNN_WAVE_ROLLED_LOOPS
#define MININN_LAYER_LOOP MININN_LOOP
#else
#define MININN_LAYER_LOOP MININN_UNROLL
#endif

// The hidden layers' logits in registers, where VectorData has them in a buffer.
template <typename T, uint HIDDEN_LAYERS, int HIDDEN>
struct LocalLogits {
  Values<T, MININN_MAX(HIDDEN, 1)> m_layers[MININN_MAX(HIDDEN_LAYERS, 1)];

  template <typename X, int N>
  void store(uint layer, MININN_IN(Values<X, N>) z) {
    m_layers[layer] = convert<T>(z);
  }

  template <typename X, int N>
  Values<X, N> load(uint layer) MININN_CONST {
    return m_layers[layer];
  }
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

// Given delta = dLoss/dz and the layer's input x, adds to the layer's gradients and returns dLoss/dx.
template <bool LAST, typename Data, typename Value, int ROWS, int COLUMNS>
Values<Value, COLUMNS> backwardLayer(MININN_IN(Data) data, uint layer, MININN_IN(Values<Value, ROWS>) delta,
                                     MININN_IN(Values<Value, COLUMNS>) x) {
  using Factor = typename Operand<typename Data::Weight, Value>::Type;
  Values<Factor, ROWS> left = convert<Factor>(delta);
  data.m_weightGradCache.template addOuterProduct<LAST>(layer, left, convert<Factor>(x));
  data.m_biasGradCache.add(layer, left);
  return convert<Value>(Path::multiply<typename Data::Sum>(
      transposed(data.m_weight.template at<ROWS, COLUMNS, LAST>(layer)), left, MININN_EMPTY(NoBias)));
}

// The columns of layer LAYER that read the input: they add to its logits, and to the input's gradient.
template <uint LAYER>
struct Skip {
  template <typename Data, typename Value, typename Sum, int INPUTS, int ROWS>
  static void forward(MININN_IN(Data) data, uint layer, MININN_IN(Values<Value, INPUTS>) input,
                      MININN_INOUT(Values<Sum, ROWS>) z) {
    if (layer != LAYER) return;
    z = total(z, Path::multiply<Sum>(data.m_weight.template skip<ROWS, INPUTS>(), input, MININN_EMPTY(NoBias)));
  }

  template <typename Data, typename Value, int INPUTS, int ROWS>
  static void backward(MININN_IN(Data) data, MININN_IN(Values<Value, ROWS>) delta,
                       MININN_IN(Values<Value, INPUTS>) input, MININN_INOUT(Values<Value, INPUTS>) byInput) {
    using Factor = typename Operand<typename Data::Weight, Value>::Type;
    data.m_weightGradCache.addSkipOuterProduct(convert<Factor>(delta), convert<Factor>(input));
    byInput = total(byInput, convert<Value>(Path::multiply<typename Data::Sum>(
                                 transposed(data.m_weight.template skip<ROWS, INPUTS>()), delta, MININN_EMPTY(NoBias))));
  }
};

template <>
struct Skip<0> {
  template <typename Data, typename Input, typename Logits>
  static void forward(MININN_IN(Data), uint, MININN_IN(Input), MININN_IN(Logits)) {}

  template <typename Data, typename Delta, typename Input>
  static void backward(MININN_IN(Data), MININN_IN(Delta), MININN_IN(Input), MININN_IN(Input)) {}
};

// All the layers, less the last activation: from the input to the last logits, and from their delta back.
template <uint HIDDEN_LAYERS>
struct Layers {
  template <int OUTPUTS, typename Data, typename Logits, typename Value, int INPUTS>
  static Values<typename Data::Sum, OUTPUTS> forward(MININN_INOUT(Data) data, MININN_INOUT(Logits) logits,
                                                     MININN_IN(Values<Value, INPUTS>) input) {
    Values<Value, Data::HIDDEN> x = finishHidden(data, logits, 0, logitsOf<Data::HIDDEN, false>(data, 0, input));
    MININN_LAYER_LOOP for (uint layer = 1; layer < HIDDEN_LAYERS; ++layer) {
      Values<typename Data::Sum, Data::HIDDEN> z = logitsOf<Data::HIDDEN, false>(data, layer, x);
      Skip<Data::SKIP>::forward(data, layer, input, z);
      x = finishHidden(data, logits, layer, z);
    }
    return logitsOf<OUTPUTS, true>(data, HIDDEN_LAYERS, x);
  }

  template <typename Data, typename Logits, typename Value, int INPUTS, int OUTPUTS>
  static Values<Value, INPUTS> backward(MININN_INOUT(Data) data, MININN_INOUT(Logits) logits,
                                        MININN_IN(Values<Value, INPUTS>) input,
                                        MININN_IN(Values<Value, OUTPUTS>) lastDelta) {
    using Hidden = Values<Value, Data::HIDDEN>;
    Hidden z = logits.template load<Value, Data::HIDDEN>(HIDDEN_LAYERS - 1);
    Hidden gradient =
        backwardLayer<true>(data, HIDDEN_LAYERS, lastDelta, applyHidden<ActivationValue>(data, HIDDEN_LAYERS - 1, z));
    Hidden skipDelta = gradient;  // Any value will do until the skip layer's.
    MININN_LAYER_LOOP for (uint layer = HIDDEN_LAYERS - 1; layer > 0; --layer) {
      Hidden delta = product(gradient, applyHidden<ActivationSlope>(data, layer, z));
      if (layer == Data::SKIP) skipDelta = delta;
      z = logits.template load<Value, Data::HIDDEN>(layer - 1);
      gradient = backwardLayer<false>(data, layer, delta, applyHidden<ActivationValue>(data, layer - 1, z));
    }
    Values<Value, INPUTS> byInput =
        backwardLayer<false>(data, 0, product(gradient, applyHidden<ActivationSlope>(data, 0, z)), input);
    Skip<Data::SKIP>::backward(data, skipDelta, input, byInput);
    return byInput;
  }
};

template <>
struct Layers<0> {
  template <int OUTPUTS, typename Data, typename Logits, typename Value, int INPUTS>
  static Values<typename Data::Sum, OUTPUTS> forward(MININN_INOUT(Data) data, MININN_INOUT(Logits),
                                                     MININN_IN(Values<Value, INPUTS>) input) {
    return logitsOf<OUTPUTS, true>(data, 0, input);
  }

  template <typename Data, typename Logits, typename Value, int INPUTS, int OUTPUTS>
  static Values<Value, INPUTS> backward(MININN_INOUT(Data) data, MININN_IN(Logits),
                                        MININN_IN(Values<Value, INPUTS>) input,
                                        MININN_IN(Values<Value, OUTPUTS>) lastDelta) {
    return backwardLayer<true>(data, 0, lastDelta, input);
  }
};

// A struct, because DXC's SPIR-V back end takes a static assertion nowhere else.
template <typename Data>
struct WithLogitsCache {
  MININN_REQUIRE(Data::HAS_LOGITS, "mlp.hlsl: backward needs a training descriptor, which has a logits cache");
  using Value = typename Data::Value;
};

template <typename T, typename Vector>
Values<T, VectorTraits<Vector>::SIZE> valuesOf(MININN_IN(Vector) values) {
  return toValues(fromCaller<T>(values));
}

// dLoss/dz of the last layer. Its few values are each lane's own business on every path.
template <typename Gradient, typename Data, typename Value, int OUTPUTS>
Values<Value, OUTPUTS> lastDelta(MININN_INOUT(Data) data, MININN_IN(Gradient) lossGrad,
                                 MININN_IN(LongVector<Value, OUTPUTS>) z) {
  return toValues(product(fromCaller<Value>(lossGrad), applyToElements<ActivationSlope>(data.m_activationLast, z)));
}

// A loss whose target is its gradient.
struct GivenGradient {
  template <int N>
  LongVector<float, N> gradient(MININN_IN(LongVector<float, N>), MININN_IN(LongVector<float, N>) given) MININN_CONST {
    return given;
  }
};

}  // namespace impl

// Below, each vector argument is a vector<T, N> or a LongVector<T, N> of half or float, and their sizes are the
// network's numbers of inputs and outputs.

// Runs the network on one sample. A training descriptor also stores the sample's logits.
template <typename Output, typename Input, typename Data>
void forward(MININN_OUT(Output) output, MININN_IN(Input) input, MININN_INOUT(Data) layerData) {
  const int OUTPUTS = impl::VectorTraits<Output>::SIZE;
  using Value = typename Data::Value;
  using Layers = impl::Layers<Data::NUM_BACKBONE_LAYERS>;
  LongVector<typename Data::Sum, OUTPUTS> z = impl::fromValues(
      Layers::template forward<OUTPUTS>(layerData, layerData.m_logitsCache, impl::valuesOf<Value>(input)));
  layerData.m_logitsCache.storeElements(Data::NUM_BACKBONE_LAYERS, z);
  output = impl::toCaller<Output>(
      impl::applyToElements<impl::ActivationValue>(layerData.m_activationLast, impl::convert<Value>(z)));
}

// Given dLoss/d(output) and the logits that `forward` stored, adds the sample's gradients to the gradient buffers.
// Returns dLoss/d(input).
template <typename Output, typename Input, typename Data>
typename impl::WithElementsOf<Input, Output>::Type backward(MININN_IN(Output) lossGrad, MININN_IN(Input) input,
                                                            MININN_INOUT(Data) layerData) {
  const int OUTPUTS = impl::VectorTraits<Output>::SIZE;
  using Value = typename impl::WithLogitsCache<Data>::Value;
  impl::Values<Value, OUTPUTS> delta = impl::lastDelta(
      layerData, lossGrad, layerData.m_logitsCache.at(Data::NUM_BACKBONE_LAYERS).template elements<Value, OUTPUTS>());
  return impl::toCaller<typename impl::WithElementsOf<Input, Output>::Type>(
      impl::fromValues(impl::Layers<Data::NUM_BACKBONE_LAYERS>::backward(layerData, layerData.m_logitsCache,
                                                                         impl::valuesOf<Value>(input), delta)));
}

// `forward`, then `backward` with loss.gradient(output, target), which takes and returns LongVectors of float. The
// logits stay in registers, so the logits cache need not be set.
template <typename Output, typename Input, typename Target, typename Loss, typename Data>
typename impl::WithElementsOf<Input, Output>::Type forwardBackward(MININN_OUT(Output) output, MININN_IN(Input) input,
                                                                   MININN_IN(Target) target, Loss loss,
                                                                   MININN_INOUT(Data) layerData) {
  const int OUTPUTS = impl::VectorTraits<Output>::SIZE;
  using Value = typename Data::Value;
  using Layers = impl::Layers<Data::NUM_BACKBONE_LAYERS>;
  impl::LocalLogits<Value, Data::NUM_BACKBONE_LAYERS, Data::HIDDEN> logits;
  impl::Values<Value, impl::VectorTraits<Input>::SIZE> x = impl::valuesOf<Value>(input);
  LongVector<Value, OUTPUTS> z =
      impl::convert<Value>(impl::fromValues(Layers::template forward<OUTPUTS>(layerData, logits, x)));
  LongVector<Value, OUTPUTS> y = impl::applyToElements<impl::ActivationValue>(layerData.m_activationLast, z);
  output = impl::toCaller<Output>(y);

  LongVector<float, OUTPUTS> lossGrad = loss.gradient(impl::convert<float>(y), impl::fromCaller<float>(target));
  impl::Values<Value, OUTPUTS> delta = impl::lastDelta(layerData, lossGrad, z);
  return impl::toCaller<typename impl::WithElementsOf<Input, Output>::Type>(
      impl::fromValues(Layers::backward(layerData, logits, x, delta)));
}

// `forward`, which also returns the gradient of dot(factors, output) with respect to the input: for a signed distance,
// the normal. It needs only an inference descriptor.
template <typename Output, typename Input, typename Factors, typename Data>
typename impl::WithElementsOf<Input, Output>::Type forwardWithGradient(MININN_OUT(Output) output, MININN_IN(Input) input,
                                                                       MININN_IN(Factors) factors,
                                                                       MININN_INOUT(Data) layerData) {
  impl::GivenGradient loss;
  return forwardBackward(output, input, factors, loss, layerData);
}

// The same through an encoding and then the network.
template <typename Output, typename Input, typename Factors, typename Encoding, typename Data>
Input forwardWithGradient(MININN_OUT(Output) output, MININN_IN(Input) input, MININN_IN(Factors) factors,
                          MININN_IN(Encoding) encoding, MININN_INOUT(Data) layerData) {
  return impl::toCaller<Input>(
      encoding.inputGradient(forwardWithGradient(output, encoding.forward(input), factors, layerData), input));
}
