#include "decoder/kernels.hpp"

namespace minidxnn::decoder {
namespace {

struct InstructionSet {
  const char* name;
  const Kernels* (*kernels)();
};

/// In the order of the enum, in which the faster of two sets for one processor is the later.
constexpr InstructionSet kInstructionSets[MDXN_INSTRUCTIONS_COUNT] = {
    {"best", plainKernels}, {"plain", plainKernels},      {"sse4", sse4Kernels},
    {"avx2", avx2Kernels},  {"avx-vnni", avxVnniKernels}, {"avx512-vnni", avx512VnniKernels},
    {"neon", neonKernels},  {"neon-dot", neonDotKernels}, {"wasm-simd", wasmSimdKernels}};

bool isInstructionSet(mdxn_instructions value) { return static_cast<unsigned>(value) < MDXN_INSTRUCTIONS_COUNT; }

}  // namespace

const Kernels* kernelsFor(mdxn_instructions& instructions) {
  if (!isInstructionSet(instructions)) return nullptr;
  if (instructions != MDXN_INSTRUCTIONS_BEST) return kInstructionSets[instructions].kernels();
  for (int index = MDXN_INSTRUCTIONS_COUNT - 1;; --index) {
    instructions = static_cast<mdxn_instructions>(index);
    if (const Kernels* kernels = kInstructionSets[index].kernels()) return kernels;
  }
}

}  // namespace minidxnn::decoder

int mdxn_instructions_available(mdxn_instructions instructions) {
  return minidxnn::decoder::kernelsFor(instructions) != nullptr ? 1 : 0;
}

const char* mdxn_instructions_name(mdxn_instructions instructions) {
  using namespace minidxnn::decoder;
  return isInstructionSet(instructions) ? kInstructionSets[instructions].name : nullptr;
}
