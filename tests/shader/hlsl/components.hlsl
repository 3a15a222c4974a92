// Each encoding, loss and optimizer, for DXC.

#include "mlp.hlsl"

ByteAddressBuffer g_table;
RWByteAddressBuffer g_gradients, g_data;

template <typename Grid, typename Input>
float throughGrid(Input input, int levels) {
  Grid grid;
  grid.setTable(g_table);
  grid.setGradientCache(g_gradients);
  [unroll] for (int level = 0; level < levels; ++level) grid.setResolution(4u << level, level);
  return grid.backward(grid.forward(input), input).get(0);
}

[numthreads(32, 1, 1)]
void main(uint index : SV_DispatchThreadID) {
  const float3 position = g_data.Load<float3>(16 * index);
  const half3 target = (half3)position.zxy;
  mininn::encodings::Positional<3, 2> waves;
  float sum = waves.backward(waves.forward(position), position).get(2);
  sum += throughGrid<mininn::encodings::DenseGrid<2, 5, true> >(position.xy, 1);
  sum += throughGrid<mininn::encodings::HashGrid<3, 2, 2, 7> >(position, 2);

  sum += mininn::losses::l2(1).value(position, target) + mininn::losses::l1(1).gradient(target, position).z;
  sum += mininn::losses::relativeL2(1).gradient(position, target).x + mininn::losses::huber(1).value(position, target);

  float2 moments = position.xy;
  sum = mininn::optimizers::sgd(0.1).update(sum, position.x, moments);
  sum = mininn::optimizers::adam(index, 0.1).update(sum, position.y, moments);
  sum = mininn::optimizers::lion(0.1).update(sum, position.z, moments);
  g_data.Store<float3>(16 * index, float3(sum, moments));
}
