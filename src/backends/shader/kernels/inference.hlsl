// SAMPLES_PER_THREAD samples to a thread. Those past the end repeat the last, because the wave path needs the whole group.

#include "model.hlsli"

using Network =
    mininn::InferenceLayerDataRefImpl<NETWORK_SHAPE, BIASED, ParameterBuffer, F16, SUM_TYPE, NETWORK_TAIL>;

Inputs::Sample inputAt(uint index) { return Inputs::load(g_inputs, g_pass.inputOffset, min(index, g_pass.samples - 1)); }

void finish(uint index, Floats logits) {
  Outputs::Sample output;
  MININN_EACH_VALUE(i, OUTPUT_COUNT, output.set(i, (OUTPUT_TYPE)outputOf(logits.get(i))));
  if (index < g_pass.samples) Outputs::store(g_outputs, g_pass.outputOffset, index, output);
}

#if SAMPLES_PER_THREAD > 1

// The model has no encoding.
KERNEL(GROUP_SIZE) {
  const uint first = group * SAMPLES_PER_THREAD * GROUP_SIZE + thread;
  mininn::LongVector<Inputs::Sample, SAMPLES_PER_THREAD> inputs;
  UNROLL for (int s = 0; s < SAMPLES_PER_THREAD; ++s) inputs.set(s, inputAt(first + s * GROUP_SIZE));
  Network network = makeNetwork<Network>();
  mininn::LongVector<Floats, SAMPLES_PER_THREAD> logits;
  mininn::forwardEach(logits, inputs, network);
  UNROLL for (int each = 0; each < SAMPLES_PER_THREAD; ++each) finish(first + each * GROUP_SIZE, logits.get(each));
}

#else

void infer(uint index, Inputs::Sample input) {
  Encoding encoding = makeEncoding();
  Network network = makeNetwork<Network>();
  Floats logits;
  mininn::forward(logits, encoding.forward(input), network);
  finish(index, logits);
}

KERNEL(GROUP_SIZE) {
  Inputs::Sample input = inputAt(group * GROUP_SIZE + thread);
#ifdef TAKES_TURNS
  // Few threads are resident, so each loads its next sample while it works on this one.
  for (uint first = group * GROUP_SIZE; first < g_pass.samples; first += g_pass.samplesPerTurn) {
    const Inputs::Sample next = inputAt(first + g_pass.samplesPerTurn + thread);
    infer(first + thread, input);
    input = next;
  }
#else
  infer(group * GROUP_SIZE + thread, input);
#endif
}

#endif
