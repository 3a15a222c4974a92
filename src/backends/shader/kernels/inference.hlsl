// A thread for each sample. Those past the end repeat the last, because the wave path needs the whole group.

#include "model.hlsli"

using Network =
    mininn::InferenceLayerDataRefImpl<NETWORK_SHAPE, BIASED, ByteAddressBuffer, F16, SUM_TYPE, NETWORK_TAIL>;

Inputs::Sample inputAt(uint index) { return Inputs::load(g_inputs, g_pass.inputOffset, min(index, g_pass.samples - 1)); }

void infer(uint index, Inputs::Sample input) {
  Encoding encoding = makeEncoding();
  Network network = makeNetwork<Network>();
  Floats logits;
  mininn::forward(logits, encoding.forward(input), network);

  Outputs::Sample output;
  UNROLL for (int i = 0; i < OUTPUT_COUNT; ++i) output.set(i, (OUTPUT_TYPE)outputOf(logits.get(i)));
  if (index < g_pass.samples) Outputs::store(g_outputs, g_pass.outputOffset, index, output);
}

KERNEL(GROUP_SIZE) {
  Inputs::Sample input = inputAt(group * GROUP_SIZE + thread);
#ifdef TAKES_TURNS
  // Few threads are resident, so each loads its next sample while it works on this one.
  for (uint first = group * GROUP_SIZE; first < g_pass.samples; first += g_pass.threads) {
    const Inputs::Sample next = inputAt(first + g_pass.threads + thread);
    infer(first + thread, input);
    input = next;
  }
#else
  infer(group * GROUP_SIZE + thread, input);
#endif
}
