#pragma once

// Where a model lies in a device's buffers. Offsets and sizes are in bytes.
//
//   packed      The matrices, row-major in fp16; the biases in fp16; the table in fp32.
//   a replica   The matrices' gradients, as the backward pass adds to them; the biases'; the loss, in fp32.
//   gradients   The sum of the replicas, number for number in fp32; the table's gradients.
//
// On the thread path the driver converts the packed matrices into its optimal layout, and a replica's are in another.

#include <cstdint>
#include <vector>

#include "backends/shader/context.hpp"
#include "model/layout.hpp"
#include "support/data_type.hpp"

namespace minidxnn::shader {

enum class Pass { Inference, Backward };

/// All of a network's matrices, end to end.
struct Matrices {
  std::vector<PackedMatrix> each;
  std::uint32_t bytes = 0;

  bool empty() const { return each.empty(); }
  void append(PackedMatrix matrix);
};

/// The same shapes and types, row-major.
Matrices rowMajorLike(const std::vector<PackedMatrix>& matrices);
std::vector<compute::MatrixConversion> conversionsBetween(const Matrices& from, const Matrices& to);

struct ModelPlan {
  /// Throws ArgumentError if mlp.hlsl cannot express the model.
  ModelPlan(Context& context, ModelLayout modelLayout);

  /// Lays the gradients out anew, for the wave or the plain path.
  void trainOn(compute::MatrixPath path);

  ModelLayout layout;
  BufferLayout buffers;  ///< For what does not depend on the matrices' layout.
  Matrices weights;
  Matrices optimalWeights;  ///< Empty if every pass reads the row-major ones.

  compute::MatrixPath inferencePath;
  compute::MatrixPath backwardPath = compute::MatrixPath::Plain;
  DataType gradientType = DataType::Float32;  ///< In a replica.
  Matrices gradients;
  std::uint32_t biasGradientStride = 0;
  std::uint32_t replicaLossOffset = 0;

  compute::MatrixPath pathOf(Pass pass) const { return pass == Pass::Inference ? inferencePath : backwardPath; }
  bool readsOptimalWeights(Pass pass) const {
    return pathOf(pass) == compute::MatrixPath::Thread && !optimalWeights.empty();
  }

  std::uint32_t tableOffset() const { return weights.bytes + buffers.vectorBytes; }
  std::size_t packedBytes() const { return std::size_t{tableOffset()} + buffers.encodingBytes; }

  /// The loss takes a whole block, so that the next replica's matrices are aligned.
  std::uint32_t replicaBytes() const { return replicaLossOffset + 128; }
  /// If so, a dispatch of the backward pass has no more groups than there are replicas.
  bool groupsOwnReplicas() const;
  std::uint32_t replicaCount() const;
  /// The most that one pass may add before the replicas are gathered.
  std::size_t samplesPerPass() const;
  /// A further factor on the loss scale, which leaves room for the sums of a replica.
  float sumHeadroom() const;

  /// Where the sum of the number at this offset in a replica lies.
  std::uint32_t gradientOffset(std::uint32_t inReplica) const { return byType(gradientType, inReplica, 2 * inReplica); }
  std::uint32_t lossOffset() const { return gradientOffset(replicaLossOffset); }
  std::uint32_t tableGradientOffset() const { return lossOffset() + 16; }
  std::size_t gradientBytes() const { return std::size_t{tableGradientOffset()} + buffers.encodingBytes; }

 private:
  void placeGradients();
};

}  // namespace minidxnn::shader
