#pragma once

// One tile of samples through all the layers, forwards and backwards, without leaving the cache.

#include <cstddef>
#include <vector>

#include "backends/cpu/kernels.hpp"

namespace minidxnn::cpu {

/// The tiles that one thread works in. All have the same shape.
class alignas(kLine * sizeof(float)) Workspace {
 public:
  /// One that is not `forTraining` keeps no layer's values beyond the next layer.
  Workspace(const ModelLayout& layout, bool forTraining);

  bool forTraining() const { return forTraining_; }

  /// The input of a layer; after the last, the outputs.
  Rows values(std::size_t layer) const {
    if (forTraining_) return tile(kGradientTiles + 2 * layer);
    return tile(layer == 0 && skips_ ? 2 : layer % 2);
  }
  /// The slopes of a layer's activation.
  Rows slopes(std::size_t layer) const { return tile(kGradientTiles + 2 * layer + 1); }
  /// dL/d(values(layer)), which lasts until that of two layers further down is written.
  Rows gradients(std::size_t layer) const { return tile(layer % 2); }
  /// The skip layer's share of gradients(0).
  Rows skipGradients() const { return tile(2); }

  Lookahead lookahead;

 private:
  static constexpr std::size_t kGradientTiles = 3;

  Rows tile(std::size_t index) const { return {memory_.data() + index * kTile * stride_, stride_}; }

  bool forTraining_;
  bool skips_;
  std::size_t stride_;
  PaddedFloats memory_;
};

/// Successive parameters of a model.
struct ParameterRun {
  std::size_t first = 0;
  std::size_t count = 0;
};

/// A few rows of one layer: the unit in which threads share the work on the layers' parameters.
struct Strip {
  std::size_t layer = 0;
  int firstRow = 0;
  int rows = 0;
  ParameterRun weights;
  ParameterRun biases;  ///< Empty in a model without any.
};

/// A model's layers, laid out for the kernels.
class Layers {
 public:
  /// Both arguments must outlive it.
  Layers(const Kernels& kernels, const ModelLayout& layout);

  const std::vector<Strip>& strips() const { return strips_; }
  /// Takes a strip's weights and biases from the model's parameters.
  void load(const Strip& strip, const float* parameters);

  /// From values(0) to the outputs.
  void forward(Workspace& workspace, int samples) const;

  /// From the gradients of the outputs to the first `encodedColumns` of gradients(0). Unless `sums` is null, it also
  /// stores the gradients of the weights and biases there, or adds them.
  void backward(Workspace& workspace, int samples, int encodedColumns, float* sums, bool add) const;

  // The steps of those passes, for one layer.

  /// Completes values(index), if the layer reads the encoded input again.
  void joinSkip(Workspace& workspace, std::size_t index, int samples) const;
  /// W x + b, for the caller to adjust and multiply.
  Product forwardProduct(std::size_t index, ConstRows inputs, Rows outputs, int samples) const;
  /// From deltas to the workspace's gradients(index). Finish::Add adds them to the operand, which must be that tile.
  void multiplyBack(std::size_t index, ConstRows deltas, Workspace& workspace, int samples, int encodedColumns,
                    Finish finish, ConstRows operand) const;
  /// Store or add the gradients that follow from the workspace's deltas, which are its gradients(index + 1).
  void sumWeightGradients(Workspace& workspace, std::size_t index, int samples, float* sums, bool add) const;
  void sumBiasGradients(Workspace& workspace, std::size_t index, int samples, float* sums, bool add) const;

  /// The floats in backward()'s `sums`: whole cache lines.
  std::size_t sumsSize() const { return sumsSize_; }
  /// Adds up a strip's part of `count` such sums, in order, into an array ordered like the model's parameters. It
  /// overwrites that part of the first.
  void reduce(const Strip& strip, Rows sums, int count, float* gradients) const;

 private:
  struct Layer {
    Rows weights;     ///< A row for each output.
    Rows transposed;  ///< A row for each input.
    float* biases = nullptr;
    std::size_t weightSums = 0;  ///< Where its gradients lie in `sums`.
    std::size_t biasSums = 0;
    std::size_t sumsStride = 0;
  };

  const Kernels& kernels_;
  const ModelLayout& layout_;
  std::vector<PaddedFloats> memory_;
  std::vector<Layer> layers_;
  std::vector<Strip> strips_;
  std::size_t sumsSize_ = 0;
};

}  // namespace minidxnn::cpu
