#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <vector>

#include "minidxnn/device.hpp"
#include "minidxnn/model.hpp"
#include "minidxnn/training_config.hpp"

namespace minidxnn {

/// An image, with or without mips, as 16-bit codes. Code q of channel c stands for offset[c] + scale[c] * q.
struct TexelData {
  int width = 0;   ///< Of mip 0: 1 to 32768. Mip m is max(1, width >> m) wide.
  int height = 0;  ///< Likewise.
  int mips = 1;
  int channels = 0;
  std::vector<std::uint16_t> codes;  ///< Mip by mip, row by row, texel by texel.
  std::vector<float> scale;
  std::vector<float> offset;
};

/// An image held on a device, from which a Trainer draws its batches. Copies share it.
class TrainingImage {
 public:
  TrainingImage(const Device& device, TexelData texels);

 private:
  friend class Trainer;
  struct State;
  std::shared_ptr<const State> state_;
};

/// Trains a model on a device. The same model, configuration and batches give the same bytes on the same kind of
/// device and path, at any thread count; but not on vulkan and d3d12, whose atomic sums come in any order. Arrays
/// follow the rules of Network.
class Trainer {
 public:
  Trainer(const Device& device, const Model& model, const TrainingConfig& config = {});
  Trainer(Trainer&&) noexcept;
  Trainer& operator=(Trainer&&) noexcept;
  ~Trainer();

  /// Continues from a checkpoint, to the same bytes as an unbroken run. Throws FileError.
  static Trainer resume(const Device& device, const std::filesystem::path& checkpoint);

  /// Forward pass, loss, backward pass and update. An empty batch does nothing, and is not counted.
  void step(ConstArray inputs, ConstArray targets, Stream stream = {});

  /// The same on `batch` texels of `image`: one at random from each of `batch` equal runs of its codes. The inputs are
  /// the (u, v) of the texel's centre, and its mip if the image has several; the targets are its channels.
  void step(const TrainingImage& image, std::size_t batch, Stream stream = {});

  /// The live fp32 parameters in the device's memory, for Network::setParameters. It does not wait, and the view lasts
  /// as long as the trainer.
  ConstArray parameters() const;

  // These wait for the steps queued on `stream`.
  TrainingStatus status(Stream stream = {}) const;
  Model model(Stream stream = {}) const;
  void saveCheckpoint(const std::filesystem::path& path, Stream stream = {}, const OutputOptions& output = {}) const;

 private:
  struct State;
  explicit Trainer(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace minidxnn
