// The forward and backward passes.

namespace impl {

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

// `forwardBackward`, for a loss that may change. On the wave path `toInput` is the same in the whole group.
template <typename Output, typename Input, typename Target, typename Loss, typename Data>
LongVector<typename Data::Value, VectorTraits<Input>::SIZE> bothPasses(MININN_OUT(Output) output, MININN_IN(Input) input,
                                                                       MININN_IN(Target) target, MININN_INOUT(Loss) loss,
                                                                       MININN_INOUT(Data) data, bool toInput) {
  const int OUTPUTS = VectorTraits<Output>::SIZE;
  using Value = typename Data::Value;
  typename LayersOf<Data, kTrainingPart>::Type layers;
  typename LayersOf<Data, kTrainingPart>::Logits logits;
  Values<Value, VectorTraits<Input>::SIZE> x = valuesOf<Value>(input);
  LongVector<Value, OUTPUTS> z = convert<Value>(fromValues(layers.template forward<OUTPUTS>(data, logits, x)));
  LongVector<Value, OUTPUTS> y = applyToElements<ActivationValue>(data.m_activationLast, z);
  output = toCaller<Output>(y);

  LongVector<float, OUTPUTS> lossGrad = loss.gradient(convert<float>(y), fromCaller<float>(target));
  return layers.backward(data, logits, x, lastDelta(data, lossGrad, z), toInput);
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
  typename impl::LayersOf<Data, impl::kInferencePart>::Type layers;
  LongVector<typename Data::Sum, OUTPUTS> z = impl::fromValues(
      layers.template forward<OUTPUTS>(layerData, layerData.m_logitsCache, impl::valuesOf<Value>(input)));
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
  typename impl::LayersOf<Data, impl::kTrainingPart>::Type layers;
  impl::Values<Value, OUTPUTS> delta = impl::lastDelta(
      layerData, lossGrad, layerData.m_logitsCache.at(Data::NUM_BACKBONE_LAYERS).template elements<Value, OUTPUTS>());
  return impl::toCaller<typename impl::WithElementsOf<Input, Output>::Type>(
      layers.backward(layerData, layerData.m_logitsCache, impl::valuesOf<Value>(input), delta, true));
}

// `forward`, then `backward` with loss.gradient(output, target), which takes and returns LongVectors of float. The
// logits stay in registers, so the logits cache need not be set.
template <typename Output, typename Input, typename Target, typename Loss, typename Data>
typename impl::WithElementsOf<Input, Output>::Type forwardBackward(MININN_OUT(Output) output, MININN_IN(Input) input,
                                                                   MININN_IN(Target) target, Loss loss,
                                                                   MININN_INOUT(Data) layerData) {
  return impl::toCaller<typename impl::WithElementsOf<Input, Output>::Type>(
      impl::bothPasses<Output>(output, input, target, loss, layerData, true));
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
