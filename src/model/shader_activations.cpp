#include "model/shader_activations.hpp"

#include <fmt/core.h>

#include <array>

#include "model/formulas.hpp"

namespace minidxnn {
namespace {

/// The structs of mininn::activations, in the order of the enum.
constexpr std::array kStructs{"Identity", "Relu", "LeakyRelu", "Sigmoid",   "Tanh",      "Sine", "Softplus",
                              "Exp",      "Silu", "Gelu",      "CubicGelu", "ExactGelu", "Elu",  "Squareplus"};
static_assert(kStructs.size() == formulas::kLastActivation + 1, "every activation has its struct");

std::string assignment(std::string_view member, std::string_view field, float value) {
  return fmt::format("network.{}.{} = {:.8e}f;", member, field, value);
}

ShaderActivation describe(std::string_view member, Activation activation, float frequency,
                          std::optional<float> parameter) {
  const int kind = formulas::kindOf(activation);
  std::string type = fmt::format("mininn::activations::{}", kStructs.at(kind));
  if (activation == Activation::Sine) return {type, {assignment(member, "frequency", frequency)}};
  const auto usual = formulas::defaultParameter<float>(kind);
  const bool alwaysHasOne = activation == Activation::Elu || activation == Activation::Squareplus;
  if (!alwaysHasOne && parameter.value_or(usual) == usual) return {type, {}};
  if (activation == Activation::LeakyRelu) type += "WithSlope";
  if (activation == Activation::Softplus) type += "WithSharpness";
  return {type, {assignment(member, "parameter", parameter.value_or(usual))}};
}

}  // namespace

ShaderActivation hiddenShaderActivation(const ModelConfig& config) {
  constexpr std::string_view kMember = "m_activationHidden";
  const std::vector<float>& frequencies = config.hiddenFrequencies;
  if (frequencies.empty()) {
    return describe(kMember, config.hiddenActivation, config.hiddenFrequency, config.hiddenParameter);
  }
  ShaderActivation sines{fmt::format("mininn::activations::SineByLayer<{}>", frequencies.size()), {}};
  for (std::size_t layer = 0; layer < frequencies.size(); ++layer) {
    sines.statements.push_back(assignment(kMember, fmt::format("frequencies[{}]", layer), frequencies[layer]));
  }
  return sines;
}

ShaderActivation outputShaderActivation(const ModelConfig& config) {
  return describe("m_activationLast", config.outputActivation, config.outputFrequency, config.outputParameter);
}

}  // namespace minidxnn
