// Writes models into a folder, each with inputs and what the float64 reference gives for them: the outputs, and
// the input gradient of their sum, in which output i has the factor 1 / (i + 1).

#include <fmt/core.h>

#include <cmath>
#include <map>

#include "minidxnn/network.hpp"
#include "model/formulas.hpp"
#include "support/files.hpp"

using namespace minidxnn;

namespace {

std::map<std::string, ModelConfig> configs() {
  const std::vector<LatentGrid> grids{
      {2, 1, 4, Taps::Block2x2}, {4, 5, 4, Taps::Bilinear, 2}, {1, 2, 4, Taps::Nearest, 4}, {8, 1, 4, Taps::Block3x3}};
  using enum Interpolation;
  const CompositeEncoding formulas{{{SphericalHarmonicsEncoding{5}, 1, 3},
                                    {PositionalEncoding{2, WaveOrder::ByInput}, 0, 2},
                                    {TriangleWaveEncoding{5}, 0, 1},
                                    {OneBlobEncoding{3}, 2, 2},
                                    {IdentityEncoding{-2, 0.5F}, 3, 1},
                                    {ConstantEncoding{2}}}};
  const CompositeEncoding staggered{{{StaggeredGridEncoding{2, 2, 7, 3, 1.7F}, 0, 4},
                                     {StaggeredGridEncoding{3, 1, 1, 3, 30, GridStorage::Tiled, Nearest}, 1, 3},
                                     {StaggeredGridEncoding{2, 3, 1, 3, 2, GridStorage::Dense, Smoothstep}, 0, 2},
                                     {DenseGridEncoding{5, 2, Edge::Wrap, Nearest}, 2, 2}}};
  std::map<std::string, ModelConfig> all{
      {"formulas", {4, formulas, {8}, 3, Activation::Tanh}},
      {"staggered", {4, staggered, {8}, 3}},
      {"linear", {.inputs = 5, .outputs = 6, .bias = false}},
      {"wide", {.inputs = 7, .hidden = {130, 67}, .outputs = 9}},
      {"siren", {2, PositionalEncoding{5}, {9}, 1, Activation::Sine, Activation::Sine, 3, 0.5F}},
      {"line", {1, DenseGridEncoding{7, 1}, {4}, 2}},
      {"dense", {2, DenseGridEncoding{5, 7, Edge::Wrap}, {12, 5, 7}, 3}},
      {"hashed", {3, HashGridEncoding{3, 2, 6, 3, 1.7}, {8}, 4}},
      {"tiling", {2, HashGridEncoding{4, 3, 5, 4, 2, Edge::Wrap}, {8}, 4}},
      {"latents", {3, QuantizedGridEncoding{21, 10, 5, grids, Edge::Wrap}, {8}, 3}},
      {"clamped", {2, QuantizedGridEncoding{9, 14, 1, grids}, {8}, 3}}};
  all["skip"] = {3, PositionalEncoding{1}, {7, 9, 6}, 1, Activation::Sine, Activation::Softplus};
  all["skip"].outputParameter = 3.0F;
  all["skip"].hiddenFrequencies = {3, 0.5F, 2};
  all["skip"].skipLayer = 2;
  for (int kind = 0; kind <= formulas::kLastActivation; ++kind) {
    const auto activation = static_cast<Activation>(kind);
    all[fmt::format("activation{}", kind)] = {2, {}, {5}, 3, activation, activation};
  }
  return all;
}

void fill(std::span<float> values, unsigned key, float middle, float range) {
  for (unsigned i = 0; i < values.size(); ++i) {
    values[i] = middle + range * formulas::centredUniform(formulas::randomBits(key, i));
  }
}

}  // namespace

int main(int /*count*/, char** arguments) {
  constexpr std::size_t kSamples = 64;
  const Device device("reference");
  for (const auto& [name, config] : configs()) {
    Model model(config);
    for (int layer = 0; layer < model.layerCount(); ++layer) fill(model.biases(layer), layer, 0, 1);
    fill(model.encodingParameters(), 100, 0, 2);

    std::vector<float> inputs(kSamples * config.inputs);
    fill(inputs, 200, 0.5F, 2);
    for (std::size_t i = 0; i < kSamples && name == "latents"; ++i) inputs[3 * i + 2] *= 4;
    // Edges, and values that saturate an activation.
    std::fill_n(inputs.begin(), config.inputs, 0.0F);
    std::fill_n(inputs.begin() + config.inputs, config.inputs, 1.0F);
    if (name.starts_with("activation") && config.hiddenActivation != Activation::Exp) inputs[4] = 200;
    std::vector<float> outputs(kSamples * config.outputs);
    Network(device, model).infer(std::span<const float>(inputs), std::span(outputs));
    std::vector<float> factors(outputs.size());
    for (std::size_t i = 0; i < factors.size(); ++i) factors[i] = 1 / static_cast<float>(i % config.outputs + 1);
    std::vector<float> gradients(inputs.size());
    Network(device, model).backward(inputs, factors, {}, gradients);

    const std::filesystem::path folder = arguments[1];
    model.save(folder / (name + ".mdxn"));
    writeFileAtomically(folder / (name + ".inputs"), std::as_bytes(std::span(inputs)));
    writeFileAtomically(folder / (name + ".outputs"), std::as_bytes(std::span(outputs)));
    writeFileAtomically(folder / (name + ".gradients"), std::as_bytes(std::span(gradients)));
  }
}
