// Prints what the exported shader gives at 0.25, 0.5 and 0.75, running it as C++.

#include <cstdio>
#include <fstream>
#include <iterator>
#include <minidxnn/cpp/hlsl_compat.hpp>
#include <vector>

#include "shaders/wave.hlsl"

static std::vector<char> contentsOf(const char* path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

int main() {
  const std::vector<char> weights = contentsOf("shaders/wave.weights");
  const std::vector<char> biases = contentsOf("shaders/wave.biases");
  for (const float x : {0.25F, 0.5F, 0.75F}) std::printf("%g\n", wave_model::evaluate({x}, weights, biases)[0]);
}
