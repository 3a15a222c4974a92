// What the example kernels share. They take MiniDXNN's macros:
//
//   MINIDXNN_NUM_LAYERS                  The hidden layers, plus one.
//   MINIDXNN_HIDDEN_LAYER_DIMENSIONS, MINIDXNN_INPUT_DIMENSION, MINIDXNN_OUTPUT_DIMENSION
//   MINIDXNN_ACTIVATION_HIDDEN_TYPE      A struct of the namespace mininn, such as LeakyReluActivation.
//   MINIDXNN_ACTIVATION_LAST_TYPE        Likewise.
//   MINIDXNN_NUM_TASKS                   The samples of a dispatch, or an optimizer's parameters.
//
// and those below, which have defaults. Each kernel comes in fp16 and in fp32, and every number in its buffers has that
// type. They are also C++: example/common/kernels.cpp includes each as the members of a struct.

#ifndef MINIDXNN_EXAMPLE_KERNEL_COMMON_HLSLI
#define MINIDXNN_EXAMPLE_KERNEL_COMMON_HLSLI

#include <minidxnn/hlsl/mlp.hlsl>

#ifndef MINIDXNN_HAS_BIAS
#define MINIDXNN_HAS_BIAS 1
#endif
#ifndef MINIDXNN_WEIGHT_MATRIX_LAYOUT
#define MINIDXNN_WEIGHT_MATRIX_LAYOUT 0  // A value of dx::linalg::MatrixLayout: row-major.
#endif
#ifndef MINIDXNN_WEIGHT_MATRIX_ALIGNMENT
#define MINIDXNN_WEIGHT_MATRIX_ALIGNMENT 128
#endif
#ifndef MINIDXNN_WEIGHT_MATRIX_VECTOR_STRIDE_ALIGNMENT
#define MINIDXNN_WEIGHT_MATRIX_VECTOR_STRIDE_ALIGNMENT 16
#endif
#ifndef MINIDXNN_BIAS_VECTOR_ALIGNMENT
#define MINIDXNN_BIAS_VECTOR_ALIGNMENT 128
#endif
#ifndef MINIDXNN_NUM_THREADS_X
#define MINIDXNN_NUM_THREADS_X 32
#endif

// A kernel's resources and its entry points, in each language. An entry point has a thread for each task.
#ifdef __cplusplus
#define BUFFER(Type, name, slot) Type name
#define CONSTANTS(Type, name, slot) Type name
#define ENTRY_POINT(name) void name(uint task)
#else
#define BUFFER(Type, name, slot) Type name : register(slot)
#define CONSTANTS(Type, name, slot) ConstantBuffer<Type> name : register(slot)
#define ENTRY_POINT(name) [numthreads(MINIDXNN_NUM_THREADS_X, 1, 1)] void name(uint task : SV_DispatchThreadID)
#endif

// How each descriptor starts and ends, given the type of its numbers.
#define COMPONENT(T) mininn::impl::TypeTraits<T>::COMPONENT_TYPE
#define SHAPE_AND_WEIGHTS(T)                                                              \
  MINIDXNN_NUM_LAYERS, MINIDXNN_HIDDEN_LAYER_DIMENSIONS, ByteAddressBuffer, COMPONENT(T), \
      (dx::linalg::MatrixLayoutEnum)MINIDXNN_WEIGHT_MATRIX_LAYOUT
#define ACTIVATIONS_AND_ALIGNMENTS(T)                                                            \
  mininn::MINIDXNN_ACTIVATION_HIDDEN_TYPE, mininn::MINIDXNN_ACTIVATION_LAST_TYPE, COMPONENT(T), \
      MINIDXNN_WEIGHT_MATRIX_ALIGNMENT, MINIDXNN_WEIGHT_MATRIX_VECTOR_STRIDE_ALIGNMENT, MINIDXNN_BIAS_VECTOR_ALIGNMENT

// The bytes that `count` numbers take, rounded up to a power of two. A sample starts at a multiple of 4.
template <typename T>
uint bytesOf(uint count, uint alignment = 4) {
  return (count * (uint)sizeof(T) + alignment - 1) & ~(alignment - 1);
}

struct InferenceConstants {
  uint2 matrixSize;  // The bytes of the first matrix, and of a hidden one.
};

struct TrainingConstants {
  uint2 matrixSize;
  float lossScale;  // Of each squared error. For their mean, 1 / (outputs * samples); times about 512 in fp16.
};

struct OptimizerConstants {
  float learningRate;
  float beta1;
  float beta2;
  float epsilon;
  float weightDecay;
  float gradientScale;  // Undoes any extra factor in lossScale.
  uint step;            // From 1.
  uint sparse;          // If not 0, a parameter with no gradient stays as it is, as suits a grid's features.
};

#endif
