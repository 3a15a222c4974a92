// One layer of the examples' networks, for one sample.
//
// A real shader describes its whole network in one descriptor. The examples choose their depth and activation on the
// command line, and C++ cannot compile a shader then; so they chain one-layer networks.

#include <minidxnn/hlsl/mlp.hlsl>

#include "layer_arguments.hlsli"

#ifdef __cplusplus
#define RESULT(...) __VA_ARGS__&
#else
#define RESULT(...) out __VA_ARGS__
#endif

// Calls `function` of the activation that `kind`, a minidxnn::Activation, names.
#define CALL_CHOSEN(function)                                                \
  mininn::activations::Identity identity;                                    \
  mininn::activations::Relu relu;                                            \
  mininn::activations::LeakyRelu leakyRelu;                                  \
  mininn::activations::Sigmoid sigmoid;                                      \
  mininn::activations::Tanh hyperbolicTangent;                               \
  switch (kind) {                                                            \
    case 1: relu.function(result, z); break;                                 \
    case 2: leakyRelu.function(result, z); break;                            \
    case 3: sigmoid.function(result, z); break;                              \
    case 4: hyperbolicTangent.function(result, z); break;                    \
    default: identity.function(result, z); break;                            \
  }

// An activation may carry state.
struct ChosenActivation {
  int kind;

  template <typename OutT, typename InT, int N>
  void forward(RESULT(vector<OutT, N>) result, vector<InT, N> z) {
    CALL_CHOSEN(forward)
  }

  template <typename OutT, typename InT, int N>
  void backward(RESULT(vector<OutT, N>) result, vector<InT, N> z) {
    CALL_CHOSEN(backward)
  }
};

template <int ROWS, int COLUMNS, dx::linalg::MatrixLayoutEnum LAYOUT>
struct LayerKernels {
  static const dx::linalg::ComponentEnum F32 = dx::linalg::ComponentType::F32;
  // All in fp32, which a CPU is faster at, and which keeps sharp edges where PyTorch has them.
  using Layer = mininn::TrainingLayerDataRef<1, 0, F32, LAYOUT, F32, F32, F32, F32, F32, mininn::IdentityActivation,
                                             ChosenActivation, F32>;

  static Layer describe(LayerArguments arguments, uint index) {
    Layer layer;
    layer.setWeightData(arguments.weights, uint2(0, 0));
    layer.setBiasData(arguments.biases);
    layer.setWeightGradientCache(arguments.weightGradients, uint2(0, 0));
    layer.setBiasGradientCache(arguments.biasGradients);
    layer.setLogitsCache(arguments.logits, index * ROWS * 4);
    layer.m_activationLast.kind = arguments.activation;
    return layer;
  }

  static void forward(LayerArguments arguments, uint index) {
    Layer layer = describe(arguments, index);
    mininn::LongVector<float, ROWS> output;
    mininn::forward(output, mininn::loadVector<float, COLUMNS>(arguments.inputs, index * COLUMNS * 4), layer);
    mininn::storeVector(arguments.outputs, index * ROWS * 4, output);
  }

  static void backward(LayerArguments arguments, uint index) {
    Layer layer = describe(arguments, index);
    mininn::LongVector<float, ROWS> lossGrad = mininn::loadVector<float, ROWS>(arguments.outputs, index * ROWS * 4);
    mininn::LongVector<float, COLUMNS> input = mininn::loadVector<float, COLUMNS>(arguments.inputs, index * COLUMNS * 4);
    mininn::storeVector(arguments.inputs, index * COLUMNS * 4, mininn::backward(lossGrad, input, layer));
  }
};
