#pragma once

#include <cstdint>
#include <vector>

namespace minidxnn {

/// With e = output - target:
enum class LossKind {
  L2,          ///< e^2.
  L1,          ///< |e|.
  RelativeL2,  ///< e^2 / (output^2 + epsilon). The gradient takes the divisor as a constant, which keeps it unbiased.
  Huber,       ///< e^2 / 2 up to |e| = delta, and linear beyond.
};

/// The loss of a batch is the mean over its samples and outputs.
struct Loss {
  LossKind kind = LossKind::L2;
  float epsilon = 0.01F;
  float delta = 1;
  std::vector<float> weights;  ///< A factor for each output; empty means 1 for all.

  bool operator==(const Loss&) const = default;
};

enum class OptimizerKind { Sgd, Adam, Lion };

/// Every optimizer keeps parameters within fp16's range, +-65504.
struct Optimizer {
  OptimizerKind kind = OptimizerKind::Adam;
  float learningRate = 1e-3F;
  float beta1 = 0.9F;
  float beta2 = 0.99F;
  float epsilon = 1e-8F;  ///< Adam adds it to its divisor; Lion does not move on a momentum this small.
  float weightDecay = 0;  ///< Decoupled, as in AdamW. Quantised latents do not decay.
  /// The encoding's parameters learn at this multiple of the rate.
  float encodingRateFactor = 1;
  /// Whether an encoding parameter whose gradient is exactly zero keeps its value and moments in that step.
  bool sparseEncoding = false;

  bool operator==(const Optimizer&) const = default;
};

enum class ScheduleKind { Constant, Linear, Cosine, Exponential };

/// A factor on the learning rate. It rises linearly to 1 over `warmupSteps`, falls along its curve to `finalFactor`
/// at step `totalSteps`, and stays there. Steps count from 0.
struct Schedule {
  ScheduleKind kind = ScheduleKind::Constant;
  std::int64_t warmupSteps = 0;
  std::int64_t totalSteps = 0;
  float finalFactor = 0;  ///< Exponential needs more than 0.

  bool operator==(const Schedule&) const = default;
};

/// How the latents of a QuantizedGridEncoding reach their levels.
///
/// A free latent is seen through uniform noise, which stands for its rounding error. From step `settleStart` on, a
/// latent close enough to a level is fixed there, and the free ones learn to make up for it. "Close enough" widens
/// until, at step `settleEnd`, all are fixed and only the layers still learn.
struct Quantization {
  float noise = 1;  ///< The width of the noise, in level spacings.
  std::int64_t settleStart = 0;
  std::int64_t settleEnd = 0;  ///< 0 means that latents never settle.

  bool operator==(const Quantization&) const = default;
};

struct TrainingConfig {
  Loss loss;
  Optimizer optimizer;
  Schedule schedule;
  Quantization quantization;
  std::uint64_t seed = 0;  ///< Of the quantisation noise, and of the texels drawn from a TrainingImage.

  bool operator==(const TrainingConfig&) const = default;
};

struct TrainingStatus {
  std::int64_t steps = 0;  ///< Skipped ones included: the schedule and Adam's bias correction count them too.
  /// Steps that changed nothing, because the loss or a gradient was infinite or NaN.
  std::int64_t skippedSteps = 0;
  double loss = 0;  ///< Of the latest batch, before its update.
};

}  // namespace minidxnn
