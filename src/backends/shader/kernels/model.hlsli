// A model's network, encoding and arrays, from the macros of kernel_source.cpp.

#include <minidxnn/hlsl/mlp.hlsl>

#include "numbers.hlsli"

CONSTANTS(PassArguments, g_pass);
READ_BUFFER(g_packed, 1);  // For its biases and its table.
// Cooperative vectors need byte addresses.
#if defined(__spirv__) && MININN_PATH != MININN_PATH_COOPERATIVE_VECTOR
using ParameterBuffer = StructuredBuffer<uint4>;
READ_FOURS(g_matrices, 0);
READ_FOURS(g_biases, 1);
#else
using ParameterBuffer = ByteAddressBuffer;
READ_BUFFER(g_matrices, 0);
#define g_biases g_packed
#endif

// Both writable, because they may be parts of one buffer.
#if defined(__spirv__) && INPUT_ALIGNMENT >= 8
RWStructuredBuffer<vector<uint, INPUT_ALIGNMENT / 4> > g_inputs : register(u0);
#else
WRITE_BUFFER(g_inputs, 0);
#endif
#if defined(__spirv__) && OUTPUT_ALIGNMENT >= 8
RWStructuredBuffer<vector<uint, OUTPUT_ALIGNMENT / 4> > g_outputs : register(u1);
#else
WRITE_BUFFER(g_outputs, 1);
#endif

static const dx::linalg::ComponentEnum F16 = dx::linalg::ComponentType::F16;
static const dx::linalg::ComponentEnum F32 = dx::linalg::ComponentType::F32;

// A batch of samples of N numbers. The mask tells the driver their alignment, so that it may join loads and stores.
template <typename T, int N, uint BYTES, uint ALIGNMENT, bool IN_VECTORS = (ALIGNMENT >= 8)>
struct Samples {
  using Sample = mininn::LongVector<T, N>;

  static uint offsetOf(uint start, uint index) { return (start & ~(ALIGNMENT - 1)) + index * N * BYTES; }

  static Sample load(RWByteAddressBuffer buffer, uint start, uint index) {
    if (ALIGNMENT >= 4) return mininn::loadVector<T, N>(buffer, offsetOf(start, index));
    Sample values;
    MININN_EACH_VALUE(i, N, values.set(i, (T)loadHalf(buffer, offsetOf(start, index) + 2 * i)));
    return values;
  }

  static void store(RWByteAddressBuffer buffer, uint start, uint index, Sample values) {
    if (ALIGNMENT >= 4) {
      mininn::storeVector(buffer, offsetOf(start, index), values);
    } else {
      for (int i = 0; i < N; ++i) storeHalf(buffer, offsetOf(start, index) + 2 * i, (half)values.get(i));
    }
  }
};

#ifdef __spirv__
// NVIDIA's driver joins none, so a buffer whose samples allow it is an array of vectors.
template <typename T, int N, uint BYTES, uint ALIGNMENT>
struct Samples<T, N, BYTES, ALIGNMENT, true> {
  using Sample = mininn::LongVector<T, N>;
  using Traits = mininn::impl::TypeTraits<T>;
  static const int WORDS = ALIGNMENT / 4;
  static const int VECTORS = N * BYTES / ALIGNMENT;
  using Vector = vector<uint, WORDS>;

  static T numberAt(Vector words, int i) { return Traits::fromWord(words[i / Traits::PER_WORD % WORDS], i % Traits::PER_WORD); }

  static Sample load(RWStructuredBuffer<Vector> buffer, uint start, uint index) {
    Vector vectors[VECTORS];
    MININN_EACH_VALUE(v, VECTORS, vectors[v] = buffer[start / ALIGNMENT + index * VECTORS + v]);
    Sample values;
    MININN_EACH_VALUE(i, N, values.m_elements[i] = numberAt(vectors[i * BYTES / ALIGNMENT], i));
    return values;
  }

  static void store(RWStructuredBuffer<Vector> buffer, uint start, uint index, Sample values) {
    const mininn::LongVector<uint, VECTORS * WORDS> words = mininn::impl::wordsOf(values);
    MININN_EACH_VALUE(v, VECTORS,
                      buffer[start / ALIGNMENT + index * VECTORS + v] = mininn::impl::unwrap(mininn::impl::slice<WORDS>(words, v * WORDS)));
  }
};
#endif

using Inputs = Samples<INPUT_TYPE, INPUT_COUNT, INPUT_BYTES, INPUT_ALIGNMENT>;
using Outputs = Samples<OUTPUT_TYPE, OUTPUT_COUNT, OUTPUT_BYTES, OUTPUT_ALIGNMENT>;
using Floats = mininn::LongVector<float, OUTPUT_COUNT>;

#ifdef ENCODING
using Encoding = ENCODING;
#else
struct Encoding {
  static const int SIZE = INPUT_COUNT;

  Inputs::Sample forward(Inputs::Sample input) { return input; }
  mininn::LongVector<float, INPUT_COUNT> backward(mininn::LongVector<float, INPUT_COUNT> gradient, Inputs::Sample) {
    return gradient;
  }
};
#endif

Encoding makeEncoding() {
  Encoding encoder;
#ifdef ENCODING
  SET_UP_ENCODER
#endif
#ifdef SET_TABLES
  SET_TABLES
#endif
  return encoder;
}

// A network ends at the last layer's logits: the kernels apply the output activation, and the loss, in fp32.
#define NETWORK_SHAPE LAYER_COUNT, HIDDEN_WIDTH, ParameterBuffer, F16, dx::linalg::MatrixLayout::WEIGHT_LAYOUT
#define NETWORK_TAIL HIDDEN_ACTIVATION, mininn::activations::Identity, VALUE_TYPE, 128, 16, 128, SKIP_TO_LAYER

template <typename Network>
Network makeNetwork() {
  Network network;
  network.setWeightData(g_matrices, uint2(MATRIX_SIZES));
  network.setBiasData(g_biases, BIAS_OFFSET);
  SET_UP_HIDDEN_ACTIVATION
  return network;
}

float outputOf(float logit) {
  return formulas::activate<float, OUTPUT_ACTIVATION>(OUTPUT_ACTIVATION, logit, OUTPUT_PARAMETER);
}
