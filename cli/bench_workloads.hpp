#pragma once

// What `minidxnn bench` measures. bench/workloads.py describes the same networks to other libraries.

#include <cstddef>
#include <string>
#include <vector>

#include "minidxnn/minidxnn.hpp"

namespace minidxnn::cli::bench {

enum class Work {
  Infer,        ///< On random inputs.
  InferRaster,  ///< On the centres of a square's texels, row by row.
  Train,        ///< One Adam step on random inputs and targets.
};

struct Workload {
  std::string name;
  Work work = Work::Infer;
  ModelConfig model;
  std::size_t batch = 0;
  DataType inputType = DataType::Float32;
  DataType outputType = DataType::Float32;  ///< In training, that of the targets.
  LossKind loss = LossKind::L2;

  bool trains() const { return work == Work::Train; }
};

/// A CPU gets fp32 arrays and smaller batches. `bias` gives biases to the networks that have none.
std::vector<Workload> workloads(bool forCpu, bool bias);

/// Inference and a training step, on fp32 arrays.
std::vector<Workload> workloadsOf(const ModelConfig& model, std::size_t batch);

/// The time that a call needs for the layers' arithmetic alone, or for moving its batch alone, whichever is longer.
double floorSeconds(const Workload& workload, const Ceilings& ceilings);

}  // namespace minidxnn::cli::bench
