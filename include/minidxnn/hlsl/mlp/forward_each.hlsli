// Inference on several samples in each thread.

namespace impl {

template <bool TOGETHER>
struct EachSample {
  template <typename Output, typename Input, int SAMPLES, typename Data>
  static void run(MININN_INOUT(LongVector<Output, SAMPLES>) outputs, MININN_IN(LongVector<Input, SAMPLES>) inputs,
                  MININN_INOUT(Data) data) {
    MININN_EACH(s, SAMPLES) {
      Output output;  // From a part of an inout parameter DXC would deduce another type.
      forward(output, inputs.m_elements[s], data);
      outputs.m_elements[s] = output;
    }
  }
};

#ifdef MININN_HAS_SEVERAL
template <>
struct EachSample<true> {
  template <int ROWS, bool LAST, typename Data, typename Value, int COLUMNS, int SAMPLES>
  static Several<typename Data::Sum, ROWS, SAMPLES> logits(MININN_IN(Data) data, uint layer,
                                                           MININN_IN(Several<Value, COLUMNS, SAMPLES>) x) {
    return multiplyEach<typename Data::Sum>(data.m_weight.template at<ROWS, COLUMNS, LAST>(layer), x,
                                            data.m_bias.at(layer));
  }

  template <typename Data, typename Value, int COLUMNS, int SAMPLES>
  static Several<Value, Data::HIDDEN, SAMPLES> hidden(MININN_INOUT(Data) data, uint layer,
                                                      MININN_IN(Several<Value, COLUMNS, SAMPLES>) x) {
    LayerNotice<typename Data::HiddenActivation>::give(data.m_activationHidden, layer);
    return activateEach<Value>(data.m_activationHidden, logits<Data::HIDDEN, false>(data, layer, x));
  }

  template <typename Output, typename Input, int SAMPLES, typename Data>
  static void run(MININN_INOUT(LongVector<Output, SAMPLES>) outputs, MININN_IN(LongVector<Input, SAMPLES>) inputs,
                  MININN_INOUT(Data) data) {
    const int OUTPUTS = VectorTraits<Output>::SIZE;
    using Value = typename Data::Value;
    LongVector<LongVector<Value, VectorTraits<Input>::SIZE>, SAMPLES> samples;
    MININN_EACH(s, SAMPLES) samples.m_elements[s] = fromCaller<Value>(inputs.m_elements[s]);

    Several<Value, Data::HIDDEN, SAMPLES> x = hidden(data, 0, toSeveral(samples));
    // DXC leaves this loop rolled, as each layer's code is already SAMPLES times as long. A driver that unrolls it for
    // wave matrices saves 6% on an H100.
#if MININN_PATH == MININN_PATH_WAVE && defined(__spirv__)
    MININN_UNROLL
#else
    MININN_LOOP
#endif
    for (uint layer = 1; layer < Data::NUM_BACKBONE_LAYERS; ++layer) x = hidden(data, layer, x);
    Several<typename Data::Sum, OUTPUTS, SAMPLES> z = logits<OUTPUTS, true>(data, Data::NUM_BACKBONE_LAYERS, x);

    MININN_EACH(each, SAMPLES) {
      outputs.m_elements[each] =
          toCaller<Output>(applyToElements<ActivationValue>(data.m_activationLast, convert<Value>(sampleOf(z, each))));
    }
  }
};
#endif

template <typename Data, int SAMPLES>
struct Sharing {
  MININN_REQUIRE(SAMPLES >= 1 && SAMPLES <= 4, "mlp.hlsl: forwardEach takes one to four samples");
  MININN_REQUIRE(!Data::HAS_LOGITS, "mlp.hlsl: forwardEach needs an inference descriptor, as it stores no logits");
#ifdef MININN_HAS_SEVERAL
  static const bool TOGETHER =
      SAMPLES > 1 && Data::NUM_BACKBONE_LAYERS > 0 && Data::SKIP == 0 && Data::HIDDEN <= kWidestInRegisters &&
      CanShare<typename Data::Weight>::VALUE;
#else
  static const bool TOGETHER = false;
#endif
};

}  // namespace impl

// `forward` on up to four samples, which share each load of the weights on the plain and wave paths. The hidden
// activation must work element by element.
template <typename Output, typename Input, int SAMPLES, typename Data>
void forwardEach(MININN_OUT(LongVector<Output, SAMPLES>) outputs, MININN_IN(LongVector<Input, SAMPLES>) inputs,
                 MININN_INOUT(Data) layerData) {
  impl::EachSample<impl::Sharing<Data, SAMPLES>::TOGETHER>::run(outputs, inputs, layerData);
}
