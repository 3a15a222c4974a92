#pragma once

// For an engine that runs mlp.hlsl on its own Direct3D 12 device. docs/d3d12.md has the set-up steps and an example.
//
// These need none of the preview headers. They are in the library if it was built with its d3d12 back end.

#include <cstdint>
#include <memory>
#include <string>

#include "minidxnn/error.hpp"
#include "minidxnn/packing.hpp"

struct ID3D12Device;
struct ID3D12GraphicsCommandList;
struct ID3D12Resource;

namespace minidxnn::d3d12 {

/// Enables the experimental shader models that LinAlg needs. Returns an empty string, or why it cannot and what to do.
///
/// Call it before the process creates a device: Direct3D removes the devices that exist when the set of experimental
/// features changes. Only the first call acts, and the d3d12 back end makes one when devices are listed.
[[nodiscard]] std::string enableLinAlg();

/// Which of mlp.hlsl's LinAlg paths a device can run with fp16 weights.
struct Support {
  bool inference = false;       ///< `forward` on the thread path.
  bool training = false;        ///< `backward` too, with fp16 gradients.
  bool floatGradients = false;  ///< And with fp32 gradients.
  std::string whyNoThreadPath;  ///< What is missing for inference, or else for training, and what to do.

  std::uint32_t waveSize = 0;      ///< For MINIDXNN_WAVE_SIZE and [WaveSize]; 0 if there is no wave path.
  std::uint32_t waveTileSize = 0;  ///< For MINIDXNN_WAVE_TILE_SIZE.
  std::string whyNoWavePath;

  /// The same two for a shader compiled with MINIDXNN_WAVE_FLOAT_SUMS_ONLY=1, which needs no fp16 sums of the driver.
  std::uint32_t floatSumsWaveSize = 0;
  std::uint32_t floatSumsWaveTileSize = 0;
};

/// Asks for the shader model, the tier and each operation. Throws DeviceError if the device has been removed.
Support querySupport(ID3D12Device& device);

/// A model in a device's memory. Copies share the buffers, each of which holds one COM reference.
struct UploadedModel {
  BufferLayout layout;
  /// For the shader's descriptor: the layout asked for, or row-major if the driver cannot convert to that.
  MatrixLayout matrixLayout = MatrixLayout::RowMajor;
  std::string fallbackReason;  ///< Why it cannot; empty if it can.

  std::shared_ptr<ID3D12Resource> weights;
  std::shared_ptr<ID3D12Resource> biases;    ///< Null in a model without biases.
  std::shared_ptr<ID3D12Resource> encoding;  ///< Null unless the encoding is a grid.
  std::shared_ptr<ID3D12Resource> staging;   ///< Keep it, like the others, until the list has run. Then it may go.
};

/// Packs a model, creates its buffers, and records the commands that fill them and convert the weights to
/// `options.layout`. `options.converter` is not used.
///
/// `list` is an open direct or compute list of `device`, and keeps its bindings. It leaves the buffers in the state
/// NON_PIXEL_SHADER_RESOURCE, and a direct list in PIXEL_SHADER_RESOURCE too. Throws ArgumentError as `pack` does, and
/// DeviceError; nothing has been recorded then.
[[nodiscard]] UploadedModel upload(ID3D12Device& device, ID3D12GraphicsCommandList& list, const Model& model,
                                   const PackingOptions& options = {});

/// The driver's optimal layouts for PackingOptions::converter, to size gradient buffers and to unpack what a shader has
/// trained; or null if it has none. Each conversion waits for a queue of its own. Use it from one thread at a time.
std::unique_ptr<MatrixConverter> createConverter(ID3D12Device& device);

}  // namespace minidxnn::d3d12
