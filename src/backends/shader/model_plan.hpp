#pragma once

// Where a model lies in a device's buffers. Offsets and sizes are in bytes.
//
//   packed      The matrices, row-major in fp16; the biases in fp16; the table in fp32.
//   gradients   The same all in fp32, with the loss after the biases.
//   a replica   The gradients of the matrices, in the layout that the backward pass adds to; the biases'; the loss.
//
// On the thread path the driver converts the matrices from the first into its optimal layout, and back into the second.

#include <cstdint>
#include <vector>

#include "backends/shader/context.hpp"
#include "model/layout.hpp"

namespace minidxnn::shader {

/// All of a network's matrices, end to end.
struct Matrices {
  std::vector<PackedMatrix> each;
  std::uint32_t bytes = 0;

  bool empty() const { return each.empty(); }
  void append(PackedMatrix matrix);
};

std::vector<compute::MatrixConversion> conversionsBetween(const Matrices& from, const Matrices& to);

struct ModelPlan {
  /// Throws ArgumentError if mlp.hlsl cannot express the model.
  ModelPlan(Context& context, ModelLayout modelLayout);

  ModelLayout layout;
  BufferLayout halves;  ///< For what does not depend on the matrices' layout.
  BufferLayout floats;

  Matrices weights;
  Matrices weightGradients;
  Matrices optimalWeights;    ///< Empty if inference reads the row-major ones.
  Matrices optimalGradients;  ///< Empty if the backward pass does, and then adds to row-major ones.

  std::uint32_t tableOffset() const { return weights.bytes + halves.vectorBytes; }
  std::size_t packedBytes() const { return std::size_t{tableOffset()} + halves.encodingBytes; }

  const Matrices& replicaMatrices() const { return optimalGradients.empty() ? weightGradients : optimalGradients; }
  std::uint32_t replicaBytes() const { return replicaMatrices().bytes + vectorGradientBytes(); }
  std::uint32_t replicaCount() const;

  std::uint32_t lossOffset() const { return weightGradients.bytes + floats.vectorBytes; }
  std::uint32_t tableGradientOffset() const { return weightGradients.bytes + vectorGradientBytes(); }
  std::size_t gradientBytes() const { return std::size_t{tableGradientOffset()} + floats.encodingBytes; }

  /// For each parameter of the layers: its offset in `packed`, and in `gradients`.
  std::vector<std::uint32_t> slots() const;

 private:
  /// The loss takes a whole block, so that the next replica's matrices are aligned.
  std::uint32_t vectorGradientBytes() const { return floats.vectorBytes + 128; }
};

}  // namespace minidxnn::shader
