#pragma once

#include <span>
#include <vector>

#include "common/layer_kernels.hpp"

namespace ex {

/// A model packed for the compiled layer kernels, with its encoding.
class ShaderLayers {
 public:
  /// The buffers of one thread's samples.
  struct Pass {
    std::size_t count = 0;
    /// The input of each layer, then the last one's output, each padded to its kernel's size.
    std::vector<std::vector<float>> values;
    std::vector<std::vector<float>> logits;

    std::span<float> output(std::size_t sample) {
      const std::size_t size = values.back().size() / count;
      return std::span(values.back()).subspan(sample * size, size);
    }
  };

  /// `plain` chooses plain arithmetic over dx::linalg. Throws ArgumentError if the kernels cannot run the model.
  ShaderLayers(minidxnn::Model model, bool plain);

  const minidxnn::ModelConfig& config() const { return model_.config(); }

  Pass forward(std::span<const float> inputs) const;
  /// Takes a pass whose outputs were replaced by their gradients. Returns the gradients of the layers' parameters.
  std::vector<float> backward(Pass& pass) const;
  /// After `backward`, adds to the gradients of a grid: one plane for each feature.
  void addGridGradients(const Pass& pass, std::span<const float> inputs, std::span<float> planes) const;

 private:
  struct Layer {
    CompiledLayer kernels;
    minidxnn::PackedMatrix matrix;
    std::vector<std::byte> weights;
    std::vector<float> biases;
  };

  void encode(float2 uv, std::span<float> values) const;
  LayerArguments argumentsOf(std::size_t index, Pass& pass) const;

  minidxnn::Model model_;
  std::vector<Layer> layers_;
  /// A grid's features, one plane after another, so that one kernel serves any number of them.
  std::vector<float> planes_;
};

/// Swaps the rows and columns of a matrix that has `columns` of them.
std::vector<float> transposed(std::span<const float> values, std::size_t columns);

}  // namespace ex
