#pragma once

#include <filesystem>
#include <vector>

#include "minidxnn/model.hpp"
#include "minidxnn/training_config.hpp"

namespace minidxnn {

/// What a device with fp16 gradients has learnt about their size. Other devices carry it along unchanged.
struct LossScaling {
  float peakGradient = 0;  ///< The largest recent gradient at the last layer; 0 before the first step.
  float backOff = 0;       ///< Powers of two of extra room, gained by overflowing and slowly given up.

  bool operator==(const LossScaling&) const = default;
};

/// Everything that training changes.
struct TrainerState {
  std::vector<float> parameters;
  std::vector<float> moment1;  ///< One for each parameter; 0 where the optimizer has no use for it.
  std::vector<float> moment2;
  TrainingStatus status;
  LossScaling scaling;
};

/// The state before the first step.
TrainerState initialState(const Model& model);

struct Checkpoint {
  ModelConfig model;
  TrainingConfig training;
  TrainerState state;
};

/// Both throw FileError.
void writeCheckpoint(const std::filesystem::path& path, const Checkpoint& checkpoint, const OutputOptions& output = {});
Checkpoint readCheckpoint(const std::filesystem::path& path);

}  // namespace minidxnn
