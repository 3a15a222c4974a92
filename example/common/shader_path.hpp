#pragma once

// --cpp-fallback: stand-ins for minidxnn::Network and minidxnn::Trainer that run the shader library as C++.

#include <memory>
#include <span>

#include "common/options.hpp"
#include "minidxnn/trainer.hpp"

namespace ex {

class ShaderLayers;

class ShaderNetwork {
 public:
  /// Throws ArgumentError, with a list of what it can run, for any other model.
  ShaderNetwork(const Options& options, const minidxnn::Model& model);

  const minidxnn::ModelConfig& config() const;
  void infer(std::span<const float> inputs, std::span<float> outputs) const;

 private:
  std::shared_ptr<const ShaderLayers> layers_;
};

/// For the L2 loss with one weight for all outputs, and a constant learning rate.
class ShaderTrainer {
 public:
  ShaderTrainer(const Options& options, minidxnn::Model model, minidxnn::TrainingConfig config);

  void step(std::span<const float> inputs, std::span<const float> targets);
  minidxnn::TrainingStatus status() const { return status_; }
  minidxnn::Model model() const { return model_; }

 private:
  void update(std::span<const float> gradients);

  bool plain_;
  minidxnn::Model model_;
  minidxnn::TrainingConfig config_;
  std::vector<float> moments_;  ///< Two for each parameter.
  minidxnn::TrainingStatus status_;
};

}  // namespace ex
