// CMakeLists.txt compiles this once for each value of MINIDXNN_USE_SOFTWARE_LINALG_IMPL.
//
// A GPU's kernel is compiled for the very network, with its shape in macros. C++ cannot do that once the command line
// is known, so here the macros name a template's parameters, and the activations are chosen as the kernel runs.

#include "common/kernels.hpp"

#include "minidxnn/cpp/hlsl_compat.hpp"

#if MINIDXNN_USE_SOFTWARE_LINALG_IMPL
#define KERNELS plainKernels
#define HOST_LAYOUT RowMajor
#else
#define KERNELS linalgKernels
#define HOST_LAYOUT OuterProductOptimal
#endif

#define MINIDXNN_NUM_LAYERS (HiddenLayers + 1)
#define MINIDXNN_HIDDEN_LAYER_DIMENSIONS HiddenWidth
#define MINIDXNN_INPUT_DIMENSION Inputs
#define MINIDXNN_OUTPUT_DIMENSION kKernelOutputs
#define MINIDXNN_ACTIVATION_HIDDEN_TYPE ChosenActivation<0>
#define MINIDXNN_ACTIVATION_LAST_TYPE ChosenActivation<1>
#define MINIDXNN_WEIGHT_MATRIX_LAYOUT dx::linalg::MatrixLayout::HOST_LAYOUT
#define MINIDXNN_NUM_TASKS tasks
#include "kernel/common.hlsli"

namespace mininn {
namespace {

thread_local minidxnn::Activation chosenActivations[2];

template <int Which>
struct ChosenActivation {
  template <typename Call>
  static void choose(const Call& call) {
    switch (chosenActivations[Which]) {
      case minidxnn::Activation::Relu: return call(activations::Relu());
      case minidxnn::Activation::LeakyRelu: return call(activations::LeakyRelu());
      case minidxnn::Activation::Sigmoid: return call(activations::Sigmoid());
      case minidxnn::Activation::Tanh: return call(activations::Tanh());
      default: return call(activations::Identity());
    }
  }

  template <typename Vector>
  void forward(Vector& y, const Vector& z) {
    choose([&](auto activation) { activation.forward(y, z); });
  }

  template <typename Vector>
  void backward(Vector& slope, const Vector& z) {
    choose([&](auto activation) { activation.backward(slope, z); });
  }
};

}  // namespace
}  // namespace mininn

namespace ex {
namespace {

template <int Inputs, int HiddenLayers, int HiddenWidth>
struct Shape {
  struct Inference {
    uint tasks;
#include "kernel/01_texture_inference.comp"
  };

  struct Training {
    uint tasks;
#include "kernel/02_texture_training.comp"
  };

  template <typename Kernel>
  static Kernel bound(const Bindings& to) {
    mininn::chosenActivations[0] = to.config.hiddenActivation;
    mininn::chosenActivations[1] = to.config.outputActivation;
    Kernel kernel{static_cast<uint>(to.inputs.size() / Inputs)};
    kernel.g_constants.matrixSize = {to.model.layout.matrixSize[0], to.model.layout.matrixSize[1]};
    kernel.g_weights = to.model.weights;
    kernel.g_biases = to.model.biases;
    kernel.g_inputs = to.inputs;
    return kernel;
  }

  static void infer(const Bindings& to) {
    auto kernel = bound<Inference>(to);
    kernel.g_outputs = to.outputs;
    for (uint task = 0; task < kernel.tasks; ++task) kernel.inferenceF32Kernel(task);
  }

  static void train(const Bindings& to) {
    auto kernel = bound<Training>(to);
    kernel.g_constants.lossScale = to.lossScale;
    kernel.g_targets = to.targets;
    kernel.g_weightGradients = to.weightGradients;
    kernel.g_biasGradients = to.biasGradients;
    kernel.g_logits = to.logits;
    kernel.g_inputGradients = to.inputGradients;
    kernel.g_losses = to.losses;
    for (uint task = 0; task < kernel.tasks; ++task) kernel.trainingF32Kernel(task);
  }

  static constexpr CompiledKernels kCompiled{Inputs, HiddenLayers, HiddenWidth, minidxnn::MatrixLayout::HOST_LAYOUT,
                                             infer,  train};
};

template <int... Depths>
constexpr std::array kShapes{Shape<8, Depths, 64>::kCompiled..., Shape<64, Depths, 64>::kCompiled...,
                             Shape<64, Depths, 128>::kCompiled..., Shape<64, Depths, 256>::kCompiled...};

}  // namespace

std::span<const CompiledKernels> KERNELS() { return kShapes<1, 2, 3, 4, 5, 6, 7, 8>; }

}  // namespace ex
