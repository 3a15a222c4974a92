#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "minidxnn/encoding.hpp"
#include "minidxnn/error.hpp"
#include "minidxnn/output.hpp"

namespace minidxnn {

/// The most values that an encoding or a layer yields.
inline constexpr int kMaxWidth = 256;

/// Below, p is the activation's parameter: ModelConfig::hiddenParameter or outputParameter.
enum class Activation {
  Identity,
  Relu,       ///< Its slope at 0 is 0.
  LeakyRelu,  ///< max(p z, z). The slope p is from 0 to 1, and 0.01 by default.
  Sigmoid,
  Tanh,
  Sine,      ///< sin(frequency z).
  Softplus,  ///< log(1 + exp(p z)) / p. The sharpness p is from 0.01 to 10^4, and 1 by default.
  Exp,
  Silu,
  Gelu,        ///< The tanh form.
  CubicGelu,   ///< z smoothstep(-2, 2, z): within 0.06 of GELU, with no transcendental function.
  ExactGelu,   ///< z (1 + erf(z / sqrt(2))) / 2.
  Elu,         ///< z above 0, and p (exp(z) - 1) below. p is from 0 to 100, and 1 by default.
  Squareplus,  ///< (p z + sqrt(p^2 z^2 + 4)) / (2 p). The sharpness p is as for Softplus.
};

struct ModelConfig {
  int inputs = 0;  ///< Before the encoding.
  Encoding encoding;
  std::vector<int> hidden;  ///< The width of each hidden layer; may be empty.
  int outputs = 0;
  Activation hiddenActivation = Activation::Relu;
  Activation outputActivation = Activation::Identity;
  float hiddenFrequency = 1;  ///< Read by Activation::Sine alone.
  float outputFrequency = 1;  ///< Likewise.
  bool bias = true;
  std::optional<float> hiddenParameter;  ///< Only for an activation that has one. Unset, it is that one's default.
  std::optional<float> outputParameter;  ///< Likewise.
  /// Only for Activation::Sine: a frequency for each hidden layer, in place of hiddenFrequency. May be empty.
  std::vector<float> hiddenFrequencies;
  /// The hidden layer that reads the encoded input again, in the columns that follow those for the layer before it.
  /// Layers count from 0, which reads nothing else, so 0 means that there is no skip connection.
  int skipLayer = 0;

  bool operator==(const ModelConfig&) const = default;
};

/// A layer computes activation(W x + b), where W has a row for each output and a column for each input.
struct LayerShape {
  int rows = 0;
  int columns = 0;
};

/// A configuration and its fp32 parameters: a plain value that belongs to no device.
///
/// The parameters are one array, of fewer than 2^31 values: each layer's row-major weights followed by its biases, and
/// after the last layer the encoding's. Gradients have the same order.
class Model {
 public:
  /// Random weights that suit the activations. Biases are zero, except before a sine. A seed gives the same values on
  /// every platform. Throws ArgumentError if the configuration breaks a limit.
  explicit Model(ModelConfig config, std::uint64_t seed = 0);
  /// Takes the given parameters, whose number must be the configuration's.
  Model(ModelConfig config, std::vector<float> parameters);

  /// Reads a .mdxn model, the model within a checkpoint, or a MiniDXNN .bin model. Throws FileError.
  static Model load(const std::filesystem::path& path);
  /// Writes a .mdxn file. If that fails, with FileError, a file already at `path` is left whole.
  /// A name that ends in .bin gets MiniDXNN's format instead, or ArgumentError if that cannot hold the model.
  void save(const std::filesystem::path& path, const OutputOptions& output = {}) const;

  const ModelConfig& config() const { return config_; }
  int layerCount() const { return static_cast<int>(config_.hidden.size()) + 1; }
  LayerShape layerShape(int layer) const;

  std::span<float> parameters() { return parameters_; }
  std::span<const float> parameters() const { return parameters_; }
  std::span<float> weights(int layer);
  std::span<const float> weights(int layer) const;
  /// Empty in a model without biases.
  std::span<float> biases(int layer);
  std::span<const float> biases(int layer) const;
  std::span<float> encodingParameters();
  std::span<const float> encodingParameters() const;

  bool operator==(const Model&) const = default;

 private:
  ModelConfig config_;
  std::vector<float> parameters_;
};

}  // namespace minidxnn
