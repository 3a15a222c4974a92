#include "backends/shader/model_plan.hpp"

#include <algorithm>

#include "backends/shader/paths.hpp"
#include "model/packed_matrix.hpp"
#include "support/data_type.hpp"
#include "support/rounding.hpp"

namespace minidxnn::shader {
namespace {

constexpr std::uint32_t kMostFloatReplicas = 32;
/// An fp16 sum stops growing at 2048 times its terms, so there are more of those, and each takes few samples.
constexpr std::uint32_t kMostHalfReplicas = 256;
static_assert(Pace::kGrain % kMostHalfReplicas == 0, "a pass that is cut must still share its samples out evenly");
constexpr std::size_t kSamplesPerHalfReplica = 1024;
/// The peak gradient is then under 1, and the sum of such a replica overflows only if an input's mean passes 64.
constexpr float kHalfSumHeadroom = 1.0F / 16;
/// Keeps the rounding of the fp32 replicas small.
constexpr std::size_t kMostSamplesPerPass = 1 << 19;
/// Replicas should stay in a GPU's cache.
constexpr std::uint32_t kReplicaBudget = 8 << 20;
/// A group that owns a replica needs no atomics. So many groups are two for each multiprocessor of a large GPU; and a
/// model whose replicas are too large for the fewest would leave most of one idle.
constexpr std::uint32_t kMostOwnReplicas = 256;
constexpr std::uint32_t kFewestOwnReplicas = 128;
constexpr std::uint32_t kOwnReplicaBudget = 128 << 20;

/// Empty unless every matrix can take that layout.
Matrices optimalMatrices(Context& context, const ModelConfig& config, DataType type, MatrixLayout layout) {
  // Only the sizes differ between drivers.
  const BufferLayout shapes(
      config,
      {.weightType = type, .layout = MatrixLayout::OuterProductOptimal, .converter = &MatrixConverter::emulated()});
  Matrices matrices;
  for (PackedMatrix matrix : shapes.matrices) {
    if (matrix.layout == MatrixLayout::RowMajor) return {};
    matrix.layout = layout;
    matrix.size = static_cast<std::uint32_t>(roundUp(context.device()->optimalSize(matrix), 128));
    if (matrix.size == 0) return {};
    matrices.append(matrix);
  }
  return matrices;
}

}  // namespace

void Matrices::append(PackedMatrix matrix) {
  matrix.offset = bytes;
  bytes += matrix.size;
  each.push_back(matrix);
}

Matrices rowMajorLike(const std::vector<PackedMatrix>& matrices) {
  Matrices result;
  for (const PackedMatrix& matrix : matrices) result.append(rowMajorOf(matrix));
  return result;
}

std::vector<compute::MatrixConversion> conversionsBetween(const Matrices& from, const Matrices& to) {
  std::vector<compute::MatrixConversion> conversions;
  for (std::size_t i = 0; i < std::min(from.each.size(), to.each.size()); ++i) {
    conversions.push_back({from.each[i], to.each[i]});
  }
  return conversions;
}

ModelPlan::ModelPlan(Context& context, ModelLayout modelLayout)
    : layout(std::move(modelLayout)), buffers(layout.config), inferencePath(context.path()) {
  const compute::Features& features = context.features();
  if (context.path() == compute::MatrixPath::Thread) {
    optimalWeights = optimalMatrices(context, layout.config, DataType::Float16, MatrixLayout::MulOptimal);
  }
  // An optimal matrix may be padded, and a conversion keeps the shape.
  weights = rowMajorLike(optimalWeights.empty() ? buffers.matrices : optimalWeights.each);

  const bool trainsOnThreads = features.thread.training && (context.pathWasChosen() || !prefersWaveTraining(features));
  if (!optimalWeights.empty() && trainsOnThreads) {
    const DataType type = features.thread.floatGradients ? DataType::Float32 : DataType::Float16;
    gradients = optimalMatrices(context, layout.config, type, MatrixLayout::OuterProductOptimal);
    if (!gradients.empty()) gradientType = type;
  }
  backwardPath = trainingPath(features, context.path(), !gradients.empty());
  placeGradients();
}

void ModelPlan::trainOn(compute::MatrixPath path) {
  backwardPath = path;
  gradientType = DataType::Float32;
  gradients = {};
  placeGradients();
}

void ModelPlan::placeGradients() {
  const BufferLayout linear(layout.config, {.weightType = gradientType, .biasType = gradientType});
  if (gradients.empty()) gradients = rowMajorLike(linear.matrices);
  biasGradientStride = linear.vectorStride;
  replicaLossOffset = gradients.bytes + linear.vectorBytes;
}

bool ModelPlan::groupsOwnReplicas() const {
  return backwardPath == compute::MatrixPath::Wave && kOwnReplicaBudget / replicaBytes() >= kFewestOwnReplicas;
}

std::uint32_t ModelPlan::replicaCount() const {
  if (groupsOwnReplicas()) return std::min(kOwnReplicaBudget / replicaBytes(), kMostOwnReplicas);
  return std::clamp(kReplicaBudget / replicaBytes(), 1U, byType(gradientType, kMostFloatReplicas, kMostHalfReplicas));
}

std::size_t ModelPlan::samplesPerPass() const {
  return byType(gradientType, kMostSamplesPerPass, replicaCount() * kSamplesPerHalfReplica);
}

float ModelPlan::sumHeadroom() const { return byType(gradientType, 1.0F, kHalfSumHeadroom); }

}  // namespace minidxnn::shader
