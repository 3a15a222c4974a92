// One sample of a network, in each way that it can be run. Inputs, outputs and their gradients are fp32.

#ifdef __cplusplus
#define INOUT(type) type&
#else
#define INOUT(type) inout type
#endif

// Only Sine has a frequency.
template <typename Activation>
struct Frequency {
  static void set(INOUT(Activation), float) {}
};

template <>
struct Frequency<mininn::activations::Sine> {
  static void set(INOUT(mininn::activations::Sine) activation, float frequency) { activation.frequency = frequency; }
};

template <uint LAYERS, int INPUTS, int HIDDEN, int OUTPUTS, dx::linalg::ComponentEnum TYPE,
          dx::linalg::ComponentEnum GRADIENT_TYPE, dx::linalg::MatrixLayoutEnum LAYOUT, bool BIAS, typename Hidden,
          typename Last, uint MATRIX_ALIGNMENT, uint STRIDE_ALIGNMENT, uint VECTOR_ALIGNMENT>
struct Kernels {
  using Network = mininn::TrainingLayerDataRefImpl<LAYERS, HIDDEN, ByteAddressBuffer, TYPE, LAYOUT, GRADIENT_TYPE, BIAS,
                                                   ByteAddressBuffer, TYPE, GRADIENT_TYPE, TYPE, TYPE, Hidden, Last,
                                                   TYPE, MATRIX_ALIGNMENT, STRIDE_ALIGNMENT, VECTOR_ALIGNMENT>;
  using Inference = mininn::InferenceLayerDataRefImpl<LAYERS, HIDDEN, ByteAddressBuffer, TYPE, LAYOUT, BIAS,
                                                      ByteAddressBuffer, TYPE, TYPE, Hidden, Last, TYPE,
                                                      MATRIX_ALIGNMENT, STRIDE_ALIGNMENT, VECTOR_ALIGNMENT>;
  using Input = mininn::LongVector<float, INPUTS>;
  using Output = mininn::LongVector<float, OUTPUTS>;

  template <typename Descriptor>
  static void describe(INOUT(Descriptor) network, NetworkBuffers buffers) {
    network.setWeightData(buffers.weights, buffers.matrixSize, buffers.startOffset);
    network.setBiasData(buffers.biases, buffers.startOffset);
    network.setWeightGradientCache(buffers.weightGradients, buffers.gradientMatrixSize, buffers.startOffset);
    network.setBiasGradientCache(buffers.biasGradients, buffers.startOffset);
    Frequency<Hidden>::set(network.m_activationHidden, kHiddenFrequency);
    Frequency<Last>::set(network.m_activationLast, kOutputFrequency);
  }

  static Input inputOf(NetworkBuffers buffers, uint index) {
    return mininn::loadVector<float, INPUTS>(buffers.inputs, index * INPUTS * 4);
  }

  static void forward(NetworkBuffers buffers, uint index) {
    Network network;
    describe(network, buffers);
    network.setLogitsCache(buffers.logits, index * buffers.logitsBytes);
    Output output;
    mininn::forward(output, inputOf(buffers, index), network);
    mininn::storeVector(buffers.outputs, index * OUTPUTS * 4, output);
  }

  // The sample takes one of three places, and the others hold its neighbour.
  static void forwardEach(NetworkBuffers buffers, uint index) {
    Inference network;
    describe(network, buffers);
    mininn::LongVector<Input, 3> inputs;
    for (int s = 0; s < 3; ++s) inputs.set(s, inputOf(buffers, s == (int)(index % 3) ? index : max(index, 1u) - 1));
    mininn::LongVector<Output, 3> outputs;
    mininn::forwardEach(outputs, inputs, network);
    mininn::storeVector(buffers.outputs, index * OUTPUTS * 4, outputs.get((int)(index % 3)));
  }

  // `targets` holds dLoss/d(output) here.
  static void backward(NetworkBuffers buffers, uint index) {
    Network network;
    describe(network, buffers);
    network.setLogitsCache(buffers.logits, index * buffers.logitsBytes);
    Output lossGrad = mininn::loadVector<float, OUTPUTS>(buffers.targets, index * OUTPUTS * 4);
    mininn::storeVector(buffers.inputGradients, index * INPUTS * 4,
                        mininn::backward(lossGrad, inputOf(buffers, index), network));
  }

  // The loss is half the squared error.
  static void forwardBackward(NetworkBuffers buffers, uint index) {
    Network network;
    describe(network, buffers);
    Output target = mininn::loadVector<float, OUTPUTS>(buffers.targets, index * OUTPUTS * 4);
    Output output;
    Input gradient = mininn::forwardBackward(output, inputOf(buffers, index), target, mininn::losses::l2(0.5f), network);
    mininn::storeVector(buffers.outputs, index * OUTPUTS * 4, output);
    mininn::storeVector(buffers.inputGradients, index * INPUTS * 4, gradient);
  }
};

#if WITH_OPTIMAL_LAYOUTS
#define CHOSEN_LAYOUT(layout, linearLayout) dx::linalg::MatrixLayout::layout
#else
#define CHOSEN_LAYOUT(layout, linearLayout) dx::linalg::MatrixLayout::linearLayout
#endif

// The Kernels of a row of shapes.hlsli.
#define KERNELS_OF(layers, inputs, hidden, outputs, type, gradientType, layout, linearLayout, bias, hiddenActivation, \
                   lastActivation, matrixAlignment, strideAlignment, vectorAlignment)                                 \
  Kernels<layers, inputs, hidden, outputs, dx::linalg::ComponentType::type, dx::linalg::ComponentType::gradientType,  \
          CHOSEN_LAYOUT(layout, linearLayout), bias, mininn::activations::hiddenActivation,                           \
          mininn::activations::lastActivation, matrixAlignment, strideAlignment, vectorAlignment>
