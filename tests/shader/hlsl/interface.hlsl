// What shaders written for MiniDXNN rely on, in their own style. It runs as C++, and DXC compiles it.

#include <minidxnn/hlsl/mlp.hlsl>

#ifdef __cplusplus
#define RESULT(...) __VA_ARGS__&
#define SAME_TYPE(name, ...) static_assert(std::is_same_v<__VA_ARGS__>, #name)
#else
#define RESULT(...) out __VA_ARGS__
template <typename A, typename B>
struct SameType {
  static const bool VALUE = false;
};
template <typename A>
struct SameType<A, A> {
  static const bool VALUE = true;
};
#define SAME_TYPE(name, ...) \
  struct name { _Static_assert(SameType<__VA_ARGS__>::VALUE, #name); }
#endif

namespace user {

using namespace mininn;

// A name that the library leaves free, with state, and with no `backward`.
struct TanhActivation {
  float gain;

  template <typename OutT, typename InT, int N>
  void forward(RESULT(vector<OutT, N>) y, vector<InT, N> z) {
    for (int i = 0; i < N; ++i) y[i] = (OutT)(gain * tanh((float)z[i]));
  }
};

// Not element by element, so it needs to see exactly the outputs.
struct Softmax {
  template <typename OutT, typename InT, int N>
  void forward(RESULT(vector<OutT, N>) y, vector<InT, N> z) {
    y = (vector<OutT, N>)(exp(z) / dot(exp(z), (vector<InT, N>)(InT)1.0f));
  }
};

static const dx::linalg::ComponentEnum kHalf = dx::linalg::DATA_TYPE_FLOAT16;
static const dx::linalg::ComponentEnum kFloat = dx::linalg::DATA_TYPE_FLOAT32;
static const dx::linalg::MatrixLayoutEnum kRows = dx::linalg::MATRIX_LAYOUT_ROW_MAJOR;
using ReadOnly = ByteAddressBuffer;
using Writable = RWByteAddressBuffer;

// Each alias, with neighbouring types different, and then with its defaults.
#define TAIL ReluActivation, SigmoidActivation, kFloat, 256, 32, 64
#define DEFAULT_TAIL IdentityActivation, IdentityActivation, kHalf, 128, 16, 128
SAME_TYPE(inference, InferenceLayerDataRef<3, 8, kHalf, kRows, kFloat, kHalf, TAIL>,
          LayerDataRefImpl<3, 8, CACHE, ReadOnly, kHalf, kRows, NO_CACHE, ReadOnly, kHalf, CACHE, ReadOnly, kFloat,
                           NO_CACHE, ReadOnly, kFloat, kHalf, NO_CACHE, ReadOnly, kHalf, TAIL>);
SAME_TYPE(inferenceNoBias, InferenceLayerDataRefNoBias<3, 8, kHalf, kRows, kFloat, TAIL>,
          InferenceLayerDataRefImpl<3, 8, ReadOnly, kHalf, kRows, false, ReadOnly, kHalf, kFloat, TAIL>);
SAME_TYPE(writable, RWInferenceLayerDataRef<3, 8, kHalf, kRows, kFloat, kHalf, TAIL>,
          InferenceLayerDataRefImpl<3, 8, Writable, kHalf, kRows, true, Writable, kFloat, kHalf, TAIL>);
SAME_TYPE(writableNoBias, RWInferenceLayerDataRefNoBias<3, 8, kHalf, kRows, kFloat, TAIL>,
          InferenceLayerDataRefImpl<3, 8, Writable, kHalf, kRows, false, Writable, kHalf, kFloat, TAIL>);
SAME_TYPE(training, TrainingLayerDataRef<3, 8, kHalf, kRows, kFloat, kHalf, kFloat, kHalf, kFloat, TAIL>,
          LayerDataRefImpl<3, 8, CACHE, ReadOnly, kHalf, kRows, CACHE, Writable, kFloat, CACHE, ReadOnly, kHalf, CACHE,
                           Writable, kFloat, kHalf, CACHE, Writable, kFloat, TAIL>);
SAME_TYPE(trainingNoBias, TrainingLayerDataRefNoBias<3, 8, kHalf, kRows, kFloat, kHalf, kFloat, TAIL>,
          TrainingLayerDataRefImpl<3, 8, ReadOnly, kHalf, kRows, kFloat, false, ReadOnly, kHalf, kHalf, kHalf, kFloat,
                                   TAIL>);
SAME_TYPE(inferenceDefaults, InferenceLayerDataRef<3, 8, kHalf, kRows>,
          InferenceLayerDataRef<3, 8, kHalf, kRows, kHalf, kHalf, DEFAULT_TAIL>);
SAME_TYPE(trainingDefaults, TrainingLayerDataRef<3, 8, kHalf, kRows, kFloat, kFloat>,
          TrainingLayerDataRef<3, 8, kHalf, kRows, kFloat, kFloat, kFloat, kHalf, kHalf, DEFAULT_TAIL>);
SAME_TYPE(structDefaults, LayerDataRefImpl<3, 8, CACHE, ReadOnly, kHalf, kRows>,
          InferenceLayerDataRefNoBias<3, 8, kHalf, kRows>);
#undef TAIL
#undef DEFAULT_TAIL

// 2 -> 64 -> 64 -> 64 -> 64 -> 2, unless a test that only compiles it asks for less.
#ifndef TEXTURE_LAYERS
#define TEXTURE_LAYERS 5
#define TEXTURE_WIDTH 64
#endif
inline vector<half, 2> inferTexture(vector<half, 2> uv, ReadOnly weights, ReadOnly biases) {
  InferenceLayerDataRef<TEXTURE_LAYERS, TEXTURE_WIDTH, dx::linalg::DATA_TYPE_FLOAT16,
                        dx::linalg::MATRIX_LAYOUT_ROW_MAJOR, dx::linalg::DATA_TYPE_FLOAT16,
                        dx::linalg::DATA_TYPE_FLOAT16, LeakyReluActivation, SigmoidActivation>
      layerData;
  layerData.setWeightData(weights, uint2(1024, 8192));
  layerData.setBiasData(biases);
  vector<half, 2> output;
  mininn::forward(output, uv, layerData);
  return output;
}

// 2 -> 6 -> 3, from writable buffers, through the activations above.
inline vector<float, 3> classify(vector<half, 2> point2, Writable weights, Writable unused) {
  RWInferenceLayerDataRefNoBias<2, 6, (dx::linalg::ComponentEnum)8, (dx::linalg::MatrixLayoutEnum)1, kFloat,
                                TanhActivation, Softmax, kFloat>
      layerData;
  layerData.setWeightData(weights, uint2(128, 0));
  layerData.setBiasData(unused);
  layerData.setWeightGradientCache(unused, uint2(0, 0));
  layerData.setBiasGradientCache(unused);
  layerData.setLogitsCache(unused, 4);
  layerData.m_activationHidden.gain = 2.0f;
  vector<float, 3> output;
  mininn::forward(output, point2, layerData);
  return output;
}

// 2 -> 144 -> 1, with a softmax over the hidden layer.
inline vector<float, 1> blend(vector<half, 2> point2, ReadOnly weights) {
  InferenceLayerDataRefNoBias<2, 144, kHalf, kRows, kFloat, Softmax, IdentityActivation, kFloat> layerData;
  layerData.setWeightData(weights, uint2(144 * 16, 0));
  vector<float, 1> output;
  mininn::forward(output, point2, layerData);
  return output;
}

// One layer of 3 -> 1 with a ReLU. `samples` holds the input, and gets its gradient in its place.
inline void trainOneLayer(Writable samples, ReadOnly weights, Writable gradients, Writable logits) {
  using Accessor = mininn::impl::VectorBufferAccessor<half>;
  TrainingLayerDataRefNoBias<1, 0, mininn::impl::TypeTraits<half>::COMPONENT_TYPE, kRows, kHalf, kHalf, kHalf,
                             IdentityActivation, ReluActivation>
      layerData;
  layerData.setWeightData(weights, uint2(0, 0));
  layerData.setWeightGradientCache(gradients, uint2(0, 0));
  layerData.setLogitsCache(logits);
  const vector<half, 3> input = Accessor::load<3>(samples, 0);
  vector<half, 1> output;
  mininn::forward(output, input, layerData);
  const vector<half, 1> lossGrad = output + (half)2.0f;
  Accessor::store<3>(samples, 0, mininn::backward(lossGrad, input, layerData));
  mininn::impl::atomicFetchAdd<half>(samples, 10, (half)1.0f);
  mininn::impl::atomicFetchAdd<float>(samples, 12, 1.0f);
}

}  // namespace user

#ifndef __cplusplus
struct TanhActivation {};
using namespace mininn;
static TanhActivation g_unambiguous;

ByteAddressBuffer g_weights, g_biases;
RWByteAddressBuffer g_samples, g_gradients, g_logits;

[shader("compute")]
[numthreads(32, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) {
  const half2 uv = user::inferTexture((half2)id.xy, g_weights, g_biases);
  g_samples.Store<float3>(16 * id.x, user::classify(uv.yx, g_gradients, g_logits));
  user::trainOneLayer(g_samples, g_weights, g_gradients, g_logits);
}

float4 pixel(float2 uv : TEXCOORD) : SV_Target {
  if (uv.x > 0.5) return 0;
  InferenceLayerDataRefNoBias<2, 8, user::kHalf, user::kRows> layerData;
  layerData.setWeightData(g_weights, uint2(128, 0));
  float4 colour;
  forward(colour, uv.yx, layerData);
  return colour * user::inferTexture((half2)uv, g_weights, g_biases).x;
}

#if __SHADER_TARGET_STAGE == __SHADER_STAGE_LIBRARY
struct [raypayload] Payload {
  float2 colour : read(caller) : write(closesthit);
};

[shader("closesthit")]
void closestHit(inout Payload payload, BuiltInTriangleIntersectionAttributes hit) {
  payload.colour = user::inferTexture((half2)hit.barycentrics, g_weights, g_biases);
}
#endif
#endif
