#pragma once

#include <cstddef>
#include <vector>

#include "backends/cpu/layers.hpp"
#include "backends/cpu/thread_pool.hpp"
#include "backends/cpu/tile_encoder.hpp"

namespace minidxnn::cpu {

/// A direction among a model's parameters. An encoding is affine in its tables, so its derivative along them is what
/// it yields for `tables` less what it yields for `zeros`.
struct ParameterDirections {
  const Layers* layers = nullptr;
  Tables tables;
  Tables zeros;
};

/// What Network::doubleBackward adds to a backward pass, beside the batch's directions. Each may be null.
struct SecondOrder {
  const ParameterDirections* parameterDirections = nullptr;
  const float* valueGradients = nullptr;
  float* outputDirections = nullptr;
};

/// What a backward pass starts from, and what it should yield.
struct BackwardPass {
  Batch batch;
  Tables tables;
  const float* given = nullptr;  ///< dL/d(outputs); or, with a `loss`, the targets.
  const LossTerms* loss = nullptr;
  float* layerGradients = nullptr;  ///< Ordered like the model's parameters. Null if none are wanted, of tables either.
  float* inputGradients = nullptr;  ///< Null if not wanted.
  SecondOrder secondOrder;          ///< Only if the batch has directions.
};

struct BackwardResult {
  double loss = 0;
  bool finite = true;  ///< Whether the loss and all the parameters' gradients are.
};

/// Spreads a model's batches over the threads. The order of every sum depends on the model and the batch alone.
class BatchRunner {
 public:
  /// The pool and the kernels must outlive it.
  BatchRunner(ThreadPool& pool, const Kernels& kernels, ModelLayout layout);
  BatchRunner(const BatchRunner&) = delete;
  BatchRunner& operator=(const BatchRunner&) = delete;

  const ModelLayout& layout() const { return layout_; }
  Layers& layers() { return layers_; }
  const TileEncoder& encoder() const { return encoder_; }
  const std::vector<TableSegment>& segments() const { return encoder_.segments(); }

  /// Takes the weights and biases from the model's parameters.
  void loadLayers(const float* parameters);

  void infer(const Batch& batch, Tables tables, float* outputs);
  BackwardResult backward(const BackwardPass& pass);

  /// The gradients of a segment, after a backward pass that yielded the layers'. For a task of the pool: they last
  /// until that thread's next call.
  const float* tableGradients(const Batch& batch, const TableSegment& segment, int thread);

 private:
  struct ChunkTotals {
    double loss = 0;
    float tableGradientBound = 0;
  };

  void prepare(std::vector<Workspace>& workspaces, bool forTraining) const;
  Samples forward(const Batch& batch, std::size_t tile, Tables tables, const float* paired, Workspace& workspace,
                  bool forScatter);
  ChunkTotals backwardChunk(const BackwardPass& pass, std::size_t firstTile, std::size_t endTile, float* sums,
                            Workspace& workspace);
  void secondOrderTile(const BackwardPass& pass, std::size_t tile, float* sums, bool add, int thread);
  void encodeAlongTables(const BackwardPass& pass, std::size_t tile, Workspace& values, Workspace& tangents);
  void addInputGradientsAlongTables(const BackwardPass& pass, std::size_t tile, int thread, float* results);
  bool reduceLayerGradients(Rows sums, std::size_t chunks, float* gradients);

  ThreadPool& pool_;
  const Kernels& kernels_;
  ModelLayout layout_;
  Layers layers_;
  TileEncoder encoder_;

  // One for each thread, made when first needed.
  std::vector<Workspace> inferenceWorkspaces_;
  std::vector<Workspace> trainingWorkspaces_;
  std::vector<Workspace> tangentWorkspaces_;
  std::vector<PaddedFloats> segmentSums_;
  // One for each chunk.
  PaddedFloats layerSums_;
  std::vector<ChunkTotals> totals_;
};

}  // namespace minidxnn::cpu
