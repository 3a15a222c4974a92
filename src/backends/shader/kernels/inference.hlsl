// A thread for each sample. Those past the end repeat the last, because the wave path needs the whole group.

#include "model.hlsli"

using Network =
    mininn::InferenceLayerDataRefImpl<NETWORK_SHAPE, BIASED, ByteAddressBuffer, F16, SUM_TYPE, NETWORK_ACTIVATIONS>;

KERNEL(GROUP_SIZE) {
  const uint index = group * GROUP_SIZE + thread;
  Encoding encoding = makeEncoding();
  Network network = makeNetwork<Network>();
  Floats logits;
  mininn::forward(logits, encoding.forward(Inputs::load(g_inputs, g_pass.inputOffset, min(index, g_pass.samples - 1))),
                  network);

  Outputs::Sample output;
  UNROLL for (int i = 0; i < OUTPUT_COUNT; ++i) output.set(i, (OUTPUT_TYPE)outputOf(logits.get(i)));
  if (index < g_pass.samples) Outputs::store(g_outputs, g_pass.outputOffset, index, output);
}
