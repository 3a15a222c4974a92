// Trains a network that the NET_ macros describe, so that the validator sees the calls that mlp.hlsl makes.

#include <minidxnn/hlsl/mlp.hlsl>

ByteAddressBuffer parameters;
RWByteAddressBuffer gradients, samples;

[numthreads(32, 1, 1)]
void main(uint sample : SV_DispatchThreadID) {
  const dx::linalg::ComponentEnum kType = dx::linalg::ComponentType::NET_TYPE;
  mininn::TrainingLayerDataRef<2, NET_HIDDEN, kType, dx::linalg::MatrixLayout::NET_LAYOUT, kType, kType, kType, kType,
                               kType, mininn::ReluActivation>
      network;
  network.setWeightData(parameters, uint2(16384, 131072));
  network.setBiasData(parameters, 262144);
  network.setWeightGradientCache(gradients, uint2(16384, 131072));
  network.setBiasGradientCache(gradients, 262144);
  network.setLogitsCache(samples, 4096 * sample);

  const vector<half, NET_INPUTS> input = samples.Load<vector<half, NET_INPUTS> >(4096 * sample + 2048);
  vector<half, NET_OUTPUTS> output;
  mininn::forward(output, input, network);
  samples.Store(4096 * sample + 2048, mininn::backward(output, input, network));
}
