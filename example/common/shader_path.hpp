#pragma once

// --cpp-fallback: the host's side of the kernels in example/kernel/, in the form of minidxnn::Network and
// minidxnn::Trainer.

#include <span>

#include "common/kernels.hpp"
#include "common/options.hpp"
#include "minidxnn/trainer.hpp"

namespace ex {

/// Whether the kernels were compiled for a shape that holds this model, and its encoding and activations.
bool hasKernelsFor(const minidxnn::Model& model);

class ShaderNetwork {
 public:
  /// The model must have kernels.
  ShaderNetwork(const Options& options, minidxnn::Model model);

  const minidxnn::ModelConfig& config() const { return model_.config(); }
  void infer(std::span<const float> inputs, std::span<float> outputs) const;

 private:
  friend class ShaderTrainer;

  /// Packs the model, which must be done whenever it changes.
  void upload();
  /// The network's inputs for each (u, v).
  std::vector<float> encode(std::span<const float> coordinates) const;

  minidxnn::Model model_;
  CompiledKernels kernels_;
  minidxnn::Model padded_;  ///< Its layers, in the kernels' shape.
  minidxnn::PackingOptions packing_;
  minidxnn::PackedModel packed_;
};

/// For the L2 loss with one weight for all outputs, and a constant learning rate.
class ShaderTrainer {
 public:
  ShaderTrainer(const Options& options, minidxnn::Model model, minidxnn::TrainingConfig config);

  void step(std::span<const float> inputs, std::span<const float> targets);
  minidxnn::TrainingStatus status() const { return status_; }
  minidxnn::Model model() const { return network_.model_; }

 private:
  void update(minidxnn::Model& gradients);

  ShaderNetwork network_;
  minidxnn::TrainingConfig config_;
  std::vector<float> moments_;  ///< Two for each parameter.
  minidxnn::TrainingStatus status_;
};

}  // namespace ex
